// Which parts of a plan to leave out. Undoing a cause can leave another fault in its place, so advice is audited too.

import type { Attribution } from '../../model/findings/cause.js';
import { isNews } from '../../model/findings/change.js';
import type { Finding, Fix } from '../../model/findings/types.js';
import { groupBy, uniqueBy } from '../../util/collections.js';
import { capitalise } from '../../util/text.js';
import { smallestCause, type Test, Trials, withinBudget } from '../cause-search.js';
import { type Difference, unknownKey } from '../compare/compare.js';
import type { SourcedEdit } from './attribute.js';
import type { Deed } from './proposal.js';

const MAX_OPTIONS = 3;
const MAX_NAMED = 8;

function orderFor(deeds: readonly Deed[]): string {
  const all = deeds.map(({ address }) => address);
  const names = all.length > MAX_NAMED ? [...all.slice(0, MAX_NAMED), `${all.length - MAX_NAMED} more`] : all;
  const addresses = names.length > 1 ? `${names.slice(0, -1).join(', ')} and ${names.at(-1)}` : names.join('');
  if (deeds[0]?.action === 'delete') return `keep ${addresses}, which this plan deletes`;
  return deeds[0]?.action === 'create'
    ? `correct or leave out ${addresses}, which this plan creates`
    : `revise this plan's change to ${addresses}`;
}

/** A route is no use without its gateway, nor that without its address. */
function withSupports(edits: readonly SourcedEdit[]): Deed[] {
  return uniqueBy([...edits, ...edits.flatMap(({ reliesOn = [] }) => reliesOn)], ({ address }) => address);
}

function fixOf(options: readonly SourcedEdit[][], verified: boolean): Fix {
  const orders = options.map((option) => {
    const byAction = groupBy(withSupports(option), ({ action }) => (action === 'replace' ? 'update' : action));
    return Array.from(byAction.values(), orderFor).join(', and ');
  });
  const note = verified
    ? `With ${options.length > 1 ? 'any one of these' : 'that'} left out of the plan, the audit predicts neither this nor another fault in its place.`
    : 'The plan was not audited without these, so preview it again.';
  return { title: capitalise([...new Set(orders)].join('; or ')), kind: 'cure', verified, note };
}

/** The options that work as they are, or else the first with what more it takes. None if the plan is not to blame. */
function working(test: Test<SourcedEdit>, options: SourcedEdit[][], edits: readonly SourcedEdit[]): SourcedEdit[][] {
  const sound = options.filter((option) => withinBudget(() => test(option)));
  const [first = []] = options;
  if (sound.length > 0) return sound;
  if (test(first)) return [first];
  const others = edits.filter((edit) => !first.includes(edit));
  if (!test(edits)) return [];
  const more = smallestCause(test, others, first);
  return [withinBudget(() => test(more)) ? more : [...first, ...more]];
}

/** Gives the function that advises on a finding. `whole` is what the change does with nothing left out. */
export function adviser(
  allEdits: readonly SourcedEdit[],
  whole: Difference,
  auditWithout: (addresses: ReadonlySet<string>) => Difference,
  auditsInAll: number,
): (finding: Finding, cause: Attribution) => Fix[] {
  const planned = allEdits.filter(({ source }) => source === 'plan');
  const news = new Set(whole.findings.filter(isNews).map(({ id, state }) => `${id} ${state}`));
  const unknowns = new Set(whole.newUnknowns.map(unknownKey));
  const addressesOf = (edits: readonly SourcedEdit[]): Set<string> =>
    new Set(withSupports(edits).map(({ address }) => address));
  const trials = new Trials((undone: readonly SourcedEdit[]) => auditWithout(addressesOf(undone)), { auditsInAll });
  const isEverything = (undone: readonly SourcedEdit[]): boolean => {
    const addresses = addressesOf(undone);
    return allEdits.every(({ address }) => addresses.has(address));
  };

  return (finding, { edits, needs }) => {
    const blamed = planned.filter((edit) => edits.some(({ address }) => address === edit.address));
    if (blamed.length === 0) return [];
    const options = needs === 'each' ? blamed.slice(0, MAX_OPTIONS).map((edit) => [edit]) : [blamed];
    const audited = trials.testOf({
      isGoneIn: ({ findings, newUnknowns }) =>
        findings.filter(isNews).every(({ id, state }) => id !== finding.id && news.has(`${id} ${state}`)) &&
        newUnknowns.every((each) => unknowns.has(unknownKey(each))),
    });
    const sound = withinBudget(() => working((undone) => isEverything(undone) || audited(undone), options, planned));
    if (!sound) return [fixOf(options, false)];
    return sound.length > 0 ? [fixOf(sound, true)] : [];
  };
}
