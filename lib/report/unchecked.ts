// What an audit did not check, as lines of text for any format.

import { subjectLabel } from '../model/findings/identity.js';
import type { ClusterReport, DependencyCount, Gap, PartCoverage, Report, Unknown } from '../model/findings/types.js';
import { isNotEnabled, isUnknown } from '../model/findings/unknowns.js';
import { groupBy } from '../util/collections.js';
import { firstOf, plural } from '../util/text.js';
import { briefUnknownLines, notEnabledLines, ruleList, rulesOf, unknownLines } from './unknown-checks.js';

const MAX_PARTS_NAMED = 4;
const MAX_CLUSTERS_NAMED = 3;

type LinesOf = (cluster: ClusterReport, verbose: boolean) => string[];

/** An optional part that nobody asked for is an assumption, and is stated as one. */
function unreadParts({ coverage }: ClusterReport): [string, PartCoverage][] {
  return Object.entries(coverage.parts)
    .filter(([, { status }]) => status !== 'complete' && status !== 'out-of-scope')
    .filter(([, { status, required, notEnabled }]) => required || (status !== 'absent' && !notEnabled));
}

function partNames(parts: readonly [string, PartCoverage][], verbose = false): string {
  const names = parts.map(([name]) => name);
  return firstOf(names, verbose ? names.length : MAX_PARTS_NAMED);
}

/** One line for each reason. */
export function unreadLines(cluster: ClusterReport, verbose = false): string[] {
  const byReason = groupBy(
    unreadParts(cluster),
    ([, { status, reason }]) => reason ?? (status === 'absent' ? 'not in the snapshot' : status),
  );
  return Array.from(byReason, ([reason, parts]) => `${partNames(parts, verbose)}: ${reason}`);
}

export function newUnknowns({ comparison }: ClusterReport): Unknown[] {
  return comparison?.newUnknowns.filter(isUnknown) ?? [];
}

/** Without a comparison, that is all of them. */
export function oldUnknowns(cluster: ClusterReport): Unknown[] {
  const fresh = new Set(newUnknowns(cluster).map((unknown) => JSON.stringify(unknown)));
  return cluster.unknowns.filter((unknown) => isUnknown(unknown) && !fresh.has(JSON.stringify(unknown)));
}

export function unknownLinesIn(cluster: ClusterReport, unknowns: readonly Unknown[], verbose = false): string[] {
  return verbose ? unknownLines(unknowns) : briefUnknownLines(unknowns, partNames(unreadParts(cluster)));
}

/** Such as `dns-port-blocked (1), webhook-port-blocked (4)`. */
export function passedLine(clusters: readonly ClusterReport[]): string {
  const counts = clusters.flatMap(({ coverage }) => Object.entries(coverage.passed)).filter(([, count]) => count > 0);
  return Array.from(
    groupBy(counts, ([rule]) => rule),
    ([rule, same]) => `${rule} (${same.reduce((sum, [, count]) => sum + count, 0)})`,
  ).join(', ');
}

/** Most hosts sit in Secrets, so silence about databases means little without this. */
export function dependencyLines(clusters: readonly ClusterReport[]): string[] {
  const counts = clusters.flatMap(({ coverage }) => coverage.dependencies ?? []);
  const total = (key: keyof DependencyCount): number => counts.reduce((sum, count) => sum + count[key], 0);
  const unknown = total('unknown') > 0 ? `, ${total('unknown')} unknown` : '';
  const declared =
    total('declared') > 0
      ? `The config declares ${total('declared')}.`
      : 'Hosts in Secrets and ConfigMaps are not seen: declare them under connections in the config.';
  return counts.length > 0 ? [`${plural(total('checked'), 'connection')} checked${unknown}. ${declared}`] : [];
}

export function shortfallLines({ comparison }: ClusterReport): string[] {
  return comparison?.shortfalls ?? [];
}

/** Leaving a side out is no gap, but the reader must know that half the rules did not run. */
export function assumptionLines({ coverage }: ClusterReport): string[] {
  const sides = [
    ['cluster', 'AWS'],
    ['pods', 'Kubernetes'],
  ] as const;
  const leftOut = sides.filter(([part]) => coverage.parts[part]?.status === 'out-of-scope');
  return [
    ...leftOut.map(([, side]) => `The ${side} side is out of scope, and was not checked.`),
    ...coverage.assumptions,
  ];
}

export function placeLine({ accountId, region, cluster, reason }: Omit<Gap, 'code'>): string {
  const place = [accountId && `account ${accountId}`, region, cluster && `cluster ${cluster}`].filter(Boolean);
  return `${place.join(', ') || 'AWS'}: ${reason}`;
}

/** Says each line once for the whole fleet, after the clusters of which it is true. */
function acrossFleet(clusters: readonly ClusterReport[], linesOf: LinesOf, verbose: boolean): string[] {
  const pairs = clusters.flatMap((cluster) => linesOf(cluster, verbose).map((line) => ({ line, name: cluster.name })));
  return Array.from(
    groupBy(pairs, ({ line }) => line),
    ([line, same]) => {
      const names = same.map(({ name }) => name);
      return clusters.length === 1 ? line : `[${firstOf(names, verbose ? names.length : MAX_CLUSTERS_NAMED)}] ${line}`;
    },
  );
}

export interface Remarks {
  label: string;
  /** Whether a fault could be hiding there. */
  isWarning: boolean;
  lines: string[];
  /** The rules that the lines name. */
  rules?: string[];
}

/** Stands for the lines that a format has no room for, and still says which checks they are about. */
export function overflowLine({ lines, rules }: Remarks, shown: number, option: string): string {
  return `${lines.length - shown} more, which ${option} lists${rules ? `. In all: ${ruleList(rules)}` : ''}`;
}

/** All that a report says besides its open findings, the most worrying first. */
export function remarksOf(report: Report, verbose = false): Remarks[] {
  const { clusters, gaps, excluded, notices } = report;
  const checks = (select: (cluster: ClusterReport) => Unknown[]): Pick<Remarks, 'lines' | 'rules'> => ({
    lines: acrossFleet(clusters, (cluster) => unknownLinesIn(cluster, select(cluster), verbose), verbose),
    rules: rulesOf(clusters.flatMap(select)),
  });
  const notEnabled = verbose ? checks(({ unknowns }) => unknowns.filter(isNotEnabled)).lines : [];
  return [
    { label: 'Not covered', isWarning: true, lines: gaps.map(placeLine) },
    { label: 'Not read', isWarning: true, lines: acrossFleet(clusters, unreadLines, verbose) },
    { label: 'Not compared', isWarning: true, lines: acrossFleet(clusters, shortfallLines, verbose) },
    { label: 'Newly unknown', isWarning: true, ...checks(newUnknowns) },
    { label: 'Unknown', isWarning: true, ...checks(oldUnknowns) },
    { label: 'Notice', isWarning: true, lines: notices.map(({ message }) => message) },
    { label: 'Suppressed', isWarning: false, lines: acrossFleet(clusters, suppressedLines, verbose) },
    { label: 'Left out', isWarning: false, lines: excluded.map(placeLine) },
    { label: 'Assumed', isWarning: false, lines: acrossFleet(clusters, assumptionLines, verbose) },
    { label: 'Dependencies', isWarning: false, lines: dependencyLines(clusters) },
    { label: 'Not enabled', isWarning: false, lines: [...notEnabledLines(clusters), ...notEnabled] },
    { label: 'Passed', isWarning: false, lines: verbose ? [passedLine(clusters)].filter(Boolean) : [] },
  ].filter(({ lines }) => lines.length > 0);
}

function suppressedLines({ suppressed }: ClusterReport): string[] {
  return suppressed.map(
    ({ severity, rule, subject, suppression }) =>
      `${severity} ${rule}, ${subjectLabel(subject)}, until ${suppression?.expires}: ${suppression?.reason}`,
  );
}
