// Checks that reached no verdict, and checks that nobody enabled. Every line names or counts its rules.

import { subjectLabel } from '../model/findings/identity.js';
import type { ClusterReport, Unknown } from '../model/findings/types.js';
import { isNotEnabled, isUnknown } from '../model/findings/unknowns.js';
import { groupBy, sortBy, sortedUnique } from '../util/collections.js';
import { plural } from '../util/text.js';

type Checked = Pick<ClusterReport, 'unknowns'>;

/** The checks of a fleet that are unknown. Those that are not enabled do not count. */
export interface UnknownTally {
  checks: number;
  clusters: number;
  rules: string[];
}

const MAX_RULES_NAMED = 5;
const MAX_FAMILIES_NAMED = 3;

const HOW_TO_ENABLE: Record<string, string> = {
  'certificate-unseen': 'collect with --read-mounted-secrets or --read-secret',
  'no-handshake': 'audit the live cluster',
  'role-outdated': 'update the IAM role from member-role.template.json',
  'cluster-role-outdated': 'update the ClusterRole with eks-auditor enroll',
  'not-collected': 'make the snapshot again with eks-auditor collect',
};

export function rulesOf(unknowns: readonly Unknown[]): string[] {
  return sortedUnique(unknowns.map(({ rule }) => rule));
}

/** A few by name. Many are counted, with their largest families: `25 rules (8 webhook-*, 3 dns-* and 14 more)`. */
export function ruleList(rules: readonly string[]): string {
  if (rules.length <= MAX_RULES_NAMED) return rules.join(', ');
  const families = groupBy(rules, (rule) => rule.split('-')[0]);
  const largest = sortBy([...families], ([, { length }]) => -length).slice(0, MAX_FAMILIES_NAMED);
  const names = largest.map(([family, same]) => (same.length > 1 ? `${same.length} ${family}-*` : same[0]));
  const rest = rules.length - largest.flatMap(([, same]) => same).length;
  return `${rules.length} rules (${names.join(', ')}${rest > 0 ? ` and ${rest} more` : ''})`;
}

export function unknownTally(clusters: readonly Checked[]): UnknownTally {
  const lists = clusters.map(({ unknowns }) => unknowns.filter(isUnknown)).filter(({ length }) => length > 0);
  return { checks: lists.flat().length, clusters: lists.length, rules: rulesOf(lists.flat()) };
}

/** For where there is no room for the reasons. */
export function tallyLine({ checks, clusters, rules }: UnknownTally): string {
  return `${plural(checks, 'check')} in ${plural(clusters, 'cluster')}, of ${ruleList(rules)}`;
}

/** `Pods` stands for all the pods of the cluster. */
function isWholeCluster({ kind }: Unknown['subject']): boolean {
  return kind === 'Cluster' || kind === 'Pods';
}

function lacksPart({ code, subject }: Unknown): boolean {
  return isWholeCluster(subject) && (code === 'access-denied' || code === 'part-unread');
}

export function reasonOf({ subject, reason }: Unknown): string {
  return isWholeCluster(subject) ? reason : `${subjectLabel(subject)}: ${reason}`;
}

/** One line for each subject and reason, with all its rules. */
export function unknownLines(unknowns: readonly Unknown[]): string[] {
  return Array.from(groupBy(unknowns, reasonOf), ([reason, same]) => `${rulesOf(same).join(', ')}: ${reason}`);
}

/** The rules that only lacked a part share one line, which names what is `missing`. */
export function briefUnknownLines(unknowns: readonly Unknown[], missing: string): string[] {
  const groups = groupBy(unknowns, (unknown) =>
    missing && lacksPart(unknown) ? `not checked without ${missing}` : reasonOf(unknown),
  );
  return Array.from(groups, ([reason, same]) => `${ruleList(rulesOf(same))}: ${reason}`);
}

/** One line at most, however many clusters and subjects there are. */
export function notEnabledLines(clusters: readonly Checked[]): string[] {
  const all = clusters.flatMap(({ unknowns }) => unknowns.filter(isNotEnabled));
  const ways = Array.from(
    groupBy(all, ({ code, reason }) => HOW_TO_ENABLE[code] ?? reason),
    ([how, same]) => `${ruleList(rulesOf(same))} (${how})`,
  );
  return ways.length > 0 ? [ways.join('; ')] : [];
}
