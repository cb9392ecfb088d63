// How the HTML report sums a cluster up.
import { isNews } from '../model/findings/change.js';
import { type ClusterReport, SEVERITIES } from '../model/findings/types.js';
import { plural } from '../util/text.js';
import { severityTally } from './comparison.js';
import type { PageStatus } from './html-data.js';
import { checksPassed } from './overview.js';
import { newUnknowns, oldUnknowns, shortfallLines, unknownLinesIn, unreadLines } from './unchecked.js';
import { unknownTally } from './unknown-checks.js';

const TONES = [...SEVERITIES, 'incomplete', 'unknown', 'neutral', 'suppressed', 'clear'];

function isWhole({ coverage, comparison }: ClusterReport): boolean {
  return coverage.complete && comparison?.complete !== false;
}

/** What is wrong with a cluster or with its audit, the most pressing first. Green only when nothing is. */
export function statusesOf(cluster: ClusterReport): [PageStatus, ...PageStatus[]] {
  const { findings, suppressed } = cluster;
  const news = findings.filter(isNews);
  const { worst } = severityTally(news);
  const changes = news.filter(({ severity }) => severity === worst).map(({ change }) => change?.status);
  const change = (['new', 'worsened'] as const).find((status) => changes.includes(status));
  const old = severityTally(findings.filter((finding) => !isNews(finding))).worst;
  const muted = severityTally(suppressed).worst;
  const doubt = isWhole(cluster) ? unknownTally([cluster]).checks > 0 && 'unknown' : 'incomplete';
  const [first = { tone: 'clear', label: 'no findings' }, ...rest] = [
    worst && { tone: worst, label: change ? `${change} ${worst}` : worst },
    doubt && { tone: doubt, label: doubt },
    old && { tone: 'neutral', label: `${old} already there` },
    muted && { tone: 'suppressed', label: `${muted} suppressed` },
  ].flatMap((status) => status || []);
  return [first, ...rest];
}

/** In a comparison, what is new comes before what was already there. */
export function mostPressingFirst(clusters: readonly ClusterReport[]): ClusterReport[] {
  return clusters
    .map((cluster) => ({ cluster, rank: TONES.indexOf(statusesOf(cluster)[0].tone) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ cluster }) => cluster);
}

export function doubtOf(cluster: ClusterReport): string | undefined {
  return Object.entries({
    'Not read': unreadLines(cluster),
    'Not compared': shortfallLines(cluster),
    'Newly unknown': unknownLinesIn(cluster, newUnknowns(cluster)),
    Unknown: unknownLinesIn(cluster, oldUnknowns(cluster)),
  }).flatMap(([label, lines]) => lines.map((line) => `${label}: ${line}`))[0];
}

export function tallyOf(cluster: ClusterReport): string {
  const { findings, suppressed, comparison } = cluster;
  const count = (status: string): number => findings.filter(({ change }) => change?.status === status).length;
  const others = Object.entries({
    worsened: count('worsened'),
    'already there': count('existing'),
    suppressed: suppressed.length,
  });
  return [
    plural(findings.length - count('worsened') - count('existing'), comparison ? 'new finding' : 'finding'),
    ...others.filter(([, total]) => total > 0).map(([label, total]) => `${total} ${label}`),
    `${plural(checksPassed(cluster), 'check')} passed`,
    `${unknownTally([cluster]).checks} unknown`,
  ].join(', ');
}
