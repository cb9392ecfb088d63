import type { Attribution, CausingEdit } from '../../model/findings/cause.js';
import { isNews } from '../../model/findings/change.js';
import { resourcesOf } from '../../model/findings/evidence.js';
import type { Finding } from '../../model/findings/types.js';
import { uniqueBy } from '../../util/collections.js';
import { singleCauses, smallestCause, type Test, Trials, withinBudget } from '../cause-search.js';
import { type Difference, goneByStatus } from '../compare/compare.js';
import type { Edit } from './proposal.js';

export type SourcedEdit = Edit & CausingEdit;

/** Up to this many are tried one by one. More are tried by halves. */
const FEW_SUSPECTS = 6;

/** The edits that touch what the finding names. */
function suspectsOf(finding: Finding, edits: readonly SourcedEdit[]): SourcedEdit[] {
  const named = resourcesOf(finding);
  return edits.filter(({ resources }) => resources.some((resource) => named.includes(resource)));
}

/** Whether a finding that the change brings, or resolves, still comes or goes. */
function holdsIn({ findings, gone }: Difference, finding: Finding): boolean {
  return isNews(finding)
    ? findings.some((each) => each.id === finding.id && isNews(each) && each.state === finding.state)
    : goneByStatus(gone).cured.some(({ id }) => id === finding.id);
}

function attribution(edits: readonly SourcedEdit[], needs: Attribution['needs']): Attribution {
  return { edits: edits.map(({ source, address, action }) => ({ source, address, action })), needs };
}

function confirm(
  test: Test<SourcedEdit>,
  edits: readonly SourcedEdit[],
  suspects: readonly SourcedEdit[],
  found: readonly SourcedEdit[],
): Attribution {
  const others = edits.filter((edit) => !suspects.includes(edit));
  const needed = [...found, ...singleCauses(test, others)];
  if (needed.length > 0) return attribution(needed, 'each');
  const together = withinBudget(() =>
    smallestCause(test, suspects.length > 0 && test(suspects) ? suspects : [...suspects, ...others]),
  );
  return together ? attribution(together, together.length > 1 ? 'all' : 'each') : attribution(suspects, 'unconfirmed');
}

/** The edits behind each finding, by its id. All suspects are tried first, those of the earlier findings first. */
export function attribute(
  findings: readonly Finding[],
  allEdits: readonly SourcedEdit[],
  auditWithout: (addresses: ReadonlySet<string>) => Difference,
  auditsInAll: number,
): Map<string, Attribution> {
  const edits = uniqueBy(allEdits, ({ address }) => address);
  if (edits.length <= 1) return new Map(findings.map(({ id }) => [id, attribution(edits, 'each')]));
  const audit = (undone: readonly SourcedEdit[]): Difference =>
    auditWithout(new Set(undone.map(({ address }) => address)));
  const trials = new Trials(audit, { auditsInAll });
  const likely = findings.map((finding) => {
    const test = trials.testOf({ isGoneIn: (outcome) => !holdsIn(outcome, finding) });
    const suspects = suspectsOf(finding, edits);
    const batches = suspects.length > FEW_SUSPECTS ? [suspects] : suspects.map((edit) => [edit]);
    return { id: finding.id, test, suspects, found: batches.flatMap((batch) => singleCauses(test, batch)) };
  });
  return new Map(likely.map(({ id, test, suspects, found }) => [id, confirm(test, edits, suspects, found)]));
}
