// What the text and the Markdown both say.

import { isUnread, NOTES } from '../../analysis/diff/causes.js';
import type { ClusterDiff, DiffReport, VerdictChange } from '../../analysis/diff/types.js';
import type { Cause } from '../../model/findings/cause.js';
import { subjectLabel } from '../../model/findings/identity.js';
import { groupBy } from '../../util/collections.js';
import { capitalise, firstOf, plural } from '../../util/text.js';
import { clusterLabel } from '../overview.js';
import { tallyLine, unknownTally } from '../unknown-checks.js';
import { suppressionLine } from '../wording.js';

/** One changed verdict, or the rules that one unread part leaves unknown. */
export interface Entry {
  change: VerdictChange;
  label: string;
  title: string;
  lines: string[];
}

/** The verdicts that have one cause. */
export interface Story {
  cause: Cause;
  entries: Entry[];
}

const LABELS: Record<VerdictChange['status'], string> = {
  new: 'new',
  worsened: 'worsened',
  eased: 'eased',
  cured: 'resolved',
  unjudged: 'now unknown',
  judged: 'now known',
};

/** An id or a name that comes first keeps its spelling. */
function sentence(text: string): string {
  return (/^[a-z]+[ ,']/.test(text) ? capitalise(text) : text).replace(/\.?$/, '.');
}

function entryOf(alike: [VerdictChange, ...VerdictChange[]]): Entry {
  const [change] = alike;
  const { status, rule, subject, before, after, summary, reasons, finding } = change;
  const label = LABELS[status];
  const rules = [...new Set(alike.map((each) => each.rule))];
  if (rules.length > 1) return { change, label, title: plural(rules.length, 'rule'), lines: [`${firstOf(rules, 6)}.`] };
  const [from, to] = [before, after].map((standing) => standing.replace('-', ' '));
  const isPast = finding ? status === 'cured' || status === 'unjudged' : status === 'judged';
  const lines = [
    `${isPast ? 'Was: ' : ''}${sentence(summary)}`,
    ...reasons
      .filter((reason) => !reason.startsWith('goes from'))
      .map((reason) => sentence(/^(also|is|rises|falls|affects) /.test(reason) ? `it ${reason}` : reason)),
    finding && suppressionLine(finding),
  ];
  const standing = from === to ? `still ${to}` : `${from} -> ${to}`;
  const title = `${finding ? `${finding.severity} ` : ''}${rule}, ${subjectLabel(subject)}: ${standing}`;
  return { change, label, title, lines: lines.flatMap((line) => line ?? []) };
}

export function storiesOf({ changes }: ClusterDiff): Story[] {
  const lacksPart = ({ finding, cause }: VerdictChange): boolean => !finding && isUnread(cause);
  const ofCluster = changes.filter((change) => lacksPart(change) && /^(Cluster|Pods)$/.test(change.subject.kind));
  const isBlindSpot = (change: VerdictChange): boolean =>
    lacksPart(change) && ofCluster.some(({ status }) => status === change.status);
  const byCause = groupBy(changes, (change) => (isBlindSpot(change) ? change.status : JSON.stringify(change.cause)));
  return Array.from(byCause.values(), (same) => {
    const all = new Map(same.flatMap(({ cause }) => cause.changes).map((each) => [each.description, each]));
    const alike = groupBy(same, (change) => isBlindSpot(change) || change);
    return { cause: { ...same[0].cause, changes: [...all.values()] }, entries: Array.from(alike.values(), entryOf) };
  });
}

/** What stands before the changes, and what after. */
export function causeWords(cause: Cause): { lead: string; verdict?: string } {
  const { confirmed, changes, note } = cause;
  if (isUnread(cause)) return { lead: 'Not compared' };
  if (!confirmed)
    return { lead: changes.length > 0 ? 'Possible cause, not confirmed' : 'No cause found', verdict: note };
  if (changes.every(({ kind }) => kind === 'time'))
    return {
      lead: 'Cause',
      verdict: 'Confirmed: judged at the earlier time, the new snapshot has the earlier verdict.',
    };
  const verdict = `Confirmed: with ${changes.length > 1 ? 'these' : 'this'} reverted, the new snapshot has the earlier verdict.`;
  return { lead: 'Cause', verdict: note ? `${note} ${verdict}` : verdict };
}

export function clusterHeading(cluster: ClusterDiff): string {
  const { from, to } = cluster;
  return `${clusterLabel(cluster)}${from && to ? `, from ${from} to ${to}` : ''}`;
}

/** The unread parts that no story names already. */
export function otherUnread({ unread, changes }: ClusterDiff): string[] {
  const named = new Set(changes.flatMap(({ cause }) => cause.changes.map(({ description }) => description)));
  return unread.map(({ description }) => description).filter((description) => !named.has(description));
}

export function isDiffIncomplete({ clusters, gaps }: DiffReport): boolean {
  return gaps.length > 0 || clusters.some(({ complete }) => !complete);
}

export function headlineOf(report: DiffReport): { title: string; caveats: string[] } {
  const { clusters } = report;
  const changes = clusters.flatMap((cluster) => cluster.changes);
  const counts = Object.entries(LABELS).flatMap(([status, label]) => {
    const count = changes.filter((change) => change.status === status).length;
    return count > 0 ? `${count} ${label}` : [];
  });
  const where = clusters.length > 1 ? ` in ${plural(clusters.length, 'cluster')}` : '';
  const unchanged = clusters.reduce((sum, cluster) => sum + cluster.unchangedFindings, 0);
  const partly = clusters.filter(({ complete }) => !complete).map(({ name }) => name);
  const cutShort = changes.filter(({ cause }) => cause.note === NOTES.limit).length;
  const unknown = unknownTally(clusters);
  const quiet =
    isDiffIncomplete(report) || unknown.checks > 0
      ? `No verdict changed in what could be compared`
      : `No verdict changed${where}`;
  return {
    title: changes.length > 0 ? `${plural(changes.length, 'verdict')} changed${where}: ${counts.join(', ')}` : quiet,
    caveats: [
      ...(cutShort > 0
        ? [`The search reached its limit, so ${plural(cutShort, 'cause')} could not be confirmed.`]
        : []),
      ...(unchanged > 0
        ? [`${plural(unchanged, 'finding')} ${unchanged === 1 ? 'is' : 'are'} in both snapshots.`]
        : []),
      ...(partly.length > 0 ? [`The new snapshot cannot check all of ${firstOf(partly, 5)}.`] : []),
      ...(unknown.checks > 0 ? [`Unknown in the new snapshot: ${tallyLine(unknown)}.`] : []),
    ],
  };
}
