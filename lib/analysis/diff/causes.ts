import { ruleOf } from '../../engine/rules/index.js';
import type { Cause, ConfigurationChange } from '../../model/findings/cause.js';
import { resourcesOf } from '../../model/findings/evidence.js';
import { derived, groupBy, sortBy } from '../../util/collections.js';
import { plural } from '../../util/text.js';
import { type Budget, poolsOf, smallestCause, type Test, type Trials, withinBudget } from '../cause-search.js';
import { DEPTHS, type Difference } from './difference.js';
import { OBSERVED_PARTS } from './differences/objects.js';
import type { Transition } from './transitions.js';
import { effectOf } from './trials.js';

export const DEFAULT_BUDGET: Budget = { auditsEach: 80, auditsInAll: 800 };

const MAX_LISTED = 12;
const MAX_SUSPECTS = 5;
const MAX_ALTERNATIVES = 3;
/** Below this many suspects, trying each by itself takes no more audits. */
const MIN_POOLED = 8;
const UNREAD_CODES: ReadonlySet<string | undefined> = new Set(['access-denied', 'part-unread', 'out-of-scope']);
export const NOTES = {
  observed: 'It rests on failed calls that were observed, which no audit of a copy can confirm or refute.',
  limit: 'The search reached its limit before it could confirm a cause.',
  unexplained: 'Reverting the differences between the snapshots did not bring the earlier verdict back.',
};

/** Whether the verdict differs only because the snapshots hold different parts. */
export function isUnread({ changes }: Cause): boolean {
  return changes.length > 0 && changes.every(({ kind }) => kind === 'unread');
}

export function changeOf(difference: Difference): ConfigurationChange {
  const { kind, resource, description, before, after, recordedAs } = difference;
  return { kind, resource, description, before, after, ...(recordedAs?.names.length && { recordedAs }) };
}

/** The differences that touch what the verdict names: its subject, the resources on its paths, its node groups. */
function suspectsOf({ subject, finding, earlier }: Transition, all: readonly Difference[]): Difference[] {
  const named = [finding ?? { subject }, ...(earlier ? [earlier] : [])].flatMap(resourcesOf);
  const touched = new Set([...named, ...named.map((name) => name.slice(0, name.indexOf('/') + 1))]);
  return all.filter(({ names }) => names.some((name) => touched.has(name)));
}

/** The likeliest first: what is at fault comes first among a finding's resources. */
function likeliest({ finding }: Transition, suspects: readonly Difference[]): Difference[] {
  const own = finding?.resources ?? [];
  const rank = ({ names }: Difference): number =>
    names.some((name) => own.includes(name)) ? own.findIndex((name) => names.includes(name)) : own.length;
  return sortBy(suspects, rank).filter(({ routine }) => !routine);
}

function isSetting({ depth, routine }: Difference): boolean {
  return depth === 'setting' && !routine;
}

function confirmed(differences: readonly Difference[]): Cause {
  // That a new node group has nodes goes without saying.
  const objects = new Set(differences.flatMap(({ depth, resource }) => (depth === 'object' ? resource : [])));
  const told = differences.filter(({ depth, names: [name = ''] }) => depth !== 'placement' || !objects.has(name));
  const changes = sortBy(told, ({ depth }) => DEPTHS.indexOf(depth)).map(changeOf);
  const more = changes.length - MAX_LISTED;
  return {
    confirmed: true,
    changes: changes.slice(0, MAX_LISTED),
    ...(more > 0 && { note: `And ${plural(more, 'more change')}.` }),
  };
}

/** Finds the differences behind each verdict, by reverting them and auditing again. */
export class CauseFinder {
  readonly #unread: Difference[];
  readonly #real: Difference[];
  readonly #found: Difference[][] = [];
  readonly #screened = new Map<Transition, Difference[]>();
  readonly #suspectsOf = derived((target: Transition) => suspectsOf(target, this.#real));

  constructor(
    differences: readonly Difference[],
    private readonly trials: Trials<Difference, Transition[]>,
    /** Those of all the verdicts that differ between the two snapshots. */
    private readonly keys: ReadonlySet<string>,
  ) {
    this.#unread = differences.filter(({ depth }) => depth === 'coverage');
    this.#real = differences.filter(({ depth }) => depth !== 'coverage');
  }

  /** Where many verdicts of a rule each point at a resource of their own, confirms them all together. */
  screen(targets: readonly Transition[]): void {
    const byResource = groupBy(
      this.#real.filter(({ routine }) => !routine),
      ({ resource }) => resource,
    );
    for (const ofRule of groupBy(targets, ({ rule }) => rule).values()) {
      const suspected = groupBy(ofRule, (target) => {
        const [first] = likeliest(target, this.#suspectsOf(target));
        return first && byResource.get(first.resource);
      });
      const suspects = [...suspected.keys()].filter((suspect) => suspect !== undefined);
      if (suspects.length < MIN_POOLED) continue;
      const pools = poolsOf(suspects);
      for (const suspect of suspects)
        for (const target of suspected.get(suspect) ?? []) {
          const test = this.trials.testOf(effectOf(target, this.keys));
          if (withinBudget(() => pools.every((pool) => test(pool.flat()) === pool.includes(suspect))))
            this.#screened.set(target, suspect);
        }
    }
  }

  causeOf(target: Transition): Cause {
    const suspects = this.#suspectsOf(target);
    const unconfirmed = (note: string): Cause => ({
      confirmed: false,
      changes: likeliest(target, suspects).slice(0, MAX_SUSPECTS).map(changeOf),
      note,
    });
    const unread = this.#unreadBehind(target);
    const known = unread.length > 0 ? unread : this.#screened.get(target);
    if (known) return confirmed(known);
    const test = this.trials.testOf(effectOf(target, this.keys));
    const cause = withinBudget(() => {
      if (test([])) return unconfirmed(NOTES.observed);
      const found = this.#search(test, suspects);
      if (!found) return unconfirmed(target.finding?.observedOnly ? NOTES.observed : NOTES.unexplained);
      this.#found.push(found);
      return confirmed([...found, ...alternatives(test, suspects, found)]);
    });
    return cause ?? unconfirmed(NOTES.limit);
  }

  /** Outside the budget, since without it a part that was not read could pass for a fix. */
  #unreadBehind(target: Transition): Difference[] {
    if (UNREAD_CODES.has(target.unknown?.code)) {
      const { needs = [], podNeeds = [] } = ruleOf(target) ?? {};
      return this.#unread.filter(({ resource }) => [...needs, ...podNeeds].some((name) => name === resource));
    }
    // Trials keep the earlier observations, so they cannot show that these were lost.
    const unobserved = this.#unread.filter(
      ({ resource, after }) => after !== 'complete' && OBSERVED_PARTS.some((name) => name === resource),
    );
    if (target.finding?.observedOnly && target.status === 'cured' && unobserved.length > 0) return unobserved;
    const test = this.trials.testOf({ ...effectOf(target, this.keys), isEssential: true });
    return this.#unread.length > 0 && test(this.#unread) && !test([]) ? smallestCause(test, this.#unread) : [];
  }

  /** Narrow sets first, since they take fewer audits, and settings before the pods and nodes that follow them. */
  #search(test: Test<Difference>, suspects: readonly Difference[]): Difference[] | undefined {
    const isSuspect = new Set(suspects);
    const isDeliberate = ({ depth }: Difference): boolean => DEPTHS.indexOf(depth) <= DEPTHS.indexOf('interface');
    const among = (keep: (difference: Difference) => boolean): Difference[] => this.#real.filter(keep);
    const sets = [
      ...this.#found.filter((set) => set.every(isSetting) && set.some((each) => isSuspect.has(each))).slice(-2),
      suspects.filter(isDeliberate),
      among(isDeliberate),
      among(({ depth }) => depth === 'time'),
      suspects,
      among((each) => isDeliberate(each) || isSuspect.has(each)),
      among(({ depth }) => depth !== 'time'),
      this.#real,
      [...this.#real, ...this.#unread],
      // Reverting one difference can mask another.
      ...suspects.slice(0, MAX_LISTED).map((each) => [each]),
    ];
    const enough = sets.find((set) => set.length > 0 && test(set));
    return enough && smallestCause(test, enough);
  }
}

/** Settings that only did harm, or good, together with those found. Reverting them instead works too. */
function alternatives(
  test: Test<Difference>,
  suspects: readonly Difference[],
  found: readonly Difference[],
): Difference[] {
  const others: Difference[] = [];
  for (let round = 0; round < MAX_ALTERNATIVES; round++) {
    const rest = suspects.filter((each) => isSetting(each) && !found.includes(each) && !others.includes(each));
    const more = rest.length > 0 && withinBudget(() => test(rest) && smallestCause(test, rest));
    if (!more) break;
    others.push(...more);
  }
  return others;
}
