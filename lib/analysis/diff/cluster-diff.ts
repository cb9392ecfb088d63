import { type Cluster, type ClusterOptions, clusterAfter, createCluster } from '../../engine/cluster/cluster.js';
import { webhookTargets } from '../../engine/cluster/workloads/webhooks.js';
import { coverageOf } from '../../engine/rules/coverage.js';
import { RULES, ruleOf, rulesFor } from '../../engine/rules/index.js';
import { runRules } from '../../engine/rules/run.js';
import type { Cause } from '../../model/findings/cause.js';
import { subjectLabel } from '../../model/findings/identity.js';
import { type Finding, SEVERITIES } from '../../model/findings/types.js';
import { isNotEnabled } from '../../model/findings/unknowns.js';
import type { Snapshot } from '../../model/snapshot/snapshot.js';
import { sortBy } from '../../util/collections.js';
import { type Budget, Trials } from '../cause-search.js';
import { CauseFinder, changeOf, DEFAULT_BUDGET, isUnread, NOTES } from './causes.js';
import type { Sides } from './difference.js';
import { differencesBetween } from './differences/index.js';
import { withFieldManagers } from './field-managers.js';
import { successorsOf, withSuccessors, withTrueIds } from './successors.js';
import { isSameStanding, type Transition, transitionsBetween } from './transitions.js';
import { trialAudit } from './trials.js';
import type { ClusterDiff, VerdictChange } from './types.js';

export interface ClusterDiffOptions extends ClusterOptions {
  /** The time by which the earlier snapshot is judged, as `now` is for the later one. */
  oldTime: Date;
  limits?: Partial<Omit<Budget, 'isOutOfTime'>>;
  /** In milliseconds. With it, the search for causes ends after a few audits' time. */
  clock?: () => number;
  /** By that clock, when the search ends at the latest. */
  deadline?: number;
  /** Called before each audit of the search, with its number and how many verdicts changed. */
  onTrial?: (trial: number, verdicts: number) => void;
  /** Looks at these findings alone, which spares the other rules' audits. */
  only?: readonly { id: string; rule: string }[];
}

/** The search may take this many times as long as auditing both snapshots did, and at least this long. */
const SEARCH = { times: 6, leastMs: 10_000 };
const STATUS_ORDER: readonly VerdictChange['status'][] = ['new', 'worsened', 'unjudged', 'eased', 'cured', 'judged'];
/** What most clusters leave unknown, and so says nothing of a webhook that comes or goes. */
const USUAL_UNKNOWN = /^(certificate-unseen|external-url)$/;

function isAbsent(cluster: Cluster, { rule, subject }: Transition): boolean {
  const label = subjectLabel(subject);
  if (ruleOf({ rule })?.findingPer !== 'webhook' || subject.kind === 'Cluster') return false;
  return !webhookTargets(cluster).some((target) => subjectLabel(target.subject) === label);
}

/** An unknown that comes or goes with a finding says nothing that the finding does not. */
function isWorthTelling(sides: Sides, transition: Transition, all: readonly Transition[]): boolean {
  const { unknown, rule, subject } = transition;
  if (!unknown) return true;
  if (isNotEnabled(unknown)) return false;
  if (USUAL_UNKNOWN.test(unknown.code) && (isAbsent(sides.before, transition) || isAbsent(sides.after, transition)))
    return false;
  return !all.some((other) => {
    if (!other.finding) return false;
    if (subject.kind === 'Service') return subjectLabel(other.subject) === subjectLabel(subject);
    return other.rule === rule && other[transition.status === 'judged' ? 'before' : 'after'] === 'unknown';
  });
}

/** A finding draws only some of its paths, and which ones changes with the pods. That alone is no worsening. */
function isRedrawn(transition: Transition, { confirmed, note }: Cause): boolean {
  return transition.status === 'worsened' && isSameStanding(transition) && !confirmed && note !== NOTES.limit;
}

/** The engine takes an optional part that is absent as empty. Between two snapshots that would pass for a change. */
function settled(sides: Sides, transition: Transition, cause: Cause): VerdictChange {
  const { key: _key, earlier: _earlier, unknown: _unknown, ...change } = transition;
  const { status, before, after } = change;
  if (isUnread(cause)) {
    if (status === 'cured' || status === 'eased') return { ...change, status: 'unjudged', after: 'unknown', cause };
    return { ...change, before: status === 'new' ? 'unknown' : before, cause };
  }
  return {
    ...change,
    before: before !== 'unknown' && isAbsent(sides.before, transition) ? 'absent' : before,
    after: after !== 'unknown' && isAbsent(sides.after, transition) ? 'absent' : after,
    cause,
  };
}

export function urgency({ status, finding }: Pick<VerdictChange, 'status' | 'finding'>): number {
  return STATUS_ORDER.indexOf(status) * 10 + (finding ? SEVERITIES.indexOf(finding.severity) : SEVERITIES.length);
}

/** Which verdicts differ between two snapshots of one cluster, and why. Without a clock, a pure function. */
export function diffCluster(old: Snapshot, current: Snapshot, options: ClusterDiffOptions): ClusterDiff {
  const { oldTime, now, settings, only, limits, clock = (): number => 0, deadline = Infinity, onTrial } = options;
  const began = clock();
  const successors = successorsOf(old, current);
  const earlier = createCluster(withSuccessors(old, successors), { now: oldTime, settings });
  const sides = { before: earlier, after: clusterAfter(earlier, current, { now, settings }) };
  const rules = only ? rulesFor(only.map(({ rule }) => rule)) : RULES;
  const [before, after] = [runRules(sides.before, rules), runRules(sides.after, rules)];
  const all = transitionsBetween(before, after);
  const told = all.filter((each) => (only ? only.some(({ id }) => id === each.key) : isWorthTelling(sides, each, all)));

  const differences = differencesBetween(sides, told.length > 0 ? 'all' : 'coverage');
  const end = Math.min(deadline, clock() + Math.max(SEARCH.leastMs, SEARCH.times * (clock() - began)));
  const audit = trialAudit(sides, before, settings);
  let trial = 0;
  const reportedAudit: typeof audit = (undone, scope) => {
    onTrial?.(++trial, told.length);
    return audit(undone, scope);
  };
  const trials = new Trials(reportedAudit, { ...DEFAULT_BUDGET, ...limits, isOutOfTime: () => clock() > end });
  const finder = new CauseFinder(differences, trials, new Set(all.map(({ key }) => key)));
  const changed = new Set(all.map(({ key }) => key));
  const inOrder = sortBy(told, urgency);
  finder.screen(inOrder);
  const found = inOrder.flatMap((transition) => {
    const cause = withFieldManagers(finder.causeOf(transition), old, current);
    if (!isRedrawn(transition, cause)) return settled(sides, transition, cause);
    changed.delete(transition.key);
    return [];
  });
  const earlierFindings = (): Finding[] => runRules(createCluster(old, { now: oldTime, settings }), rules).findings;
  const changes = withTrueIds(sortBy(found, urgency), successors, earlierFindings);
  return {
    name: current.name,
    arn: current.arn,
    from: old.collectedAt,
    to: current.collectedAt,
    changes,
    unchangedFindings: after.findings.filter(({ id }) => !changed.has(id)).length,
    unknowns: after.unknowns,
    unread: differences.filter(({ kind }) => kind === 'unread').map(changeOf),
    complete:
      coverageOf(sides.after, {}).complete && !changes.some(({ status, finding }) => status === 'unjudged' && finding),
  };
}
