// What every format says about a report as a whole, so that none can read as clearer than another.

import { isNews } from '../model/findings/change.js';
import { NO_CLUSTER } from '../model/findings/gaps.js';
import { compareSeverity } from '../model/findings/severity.js';
import { type ClusterReport, type Finding, type Report, SEVERITIES, type Severity } from '../model/findings/types.js';
import { isUnknown } from '../model/findings/unknowns.js';
import { locationOf } from '../util/arn.js';
import { compare } from '../util/collections.js';
import { plural } from '../util/text.js';
import {
  clusterShare,
  comparisonTallies,
  comparisonVerdict,
  type Headline,
  isComparison,
  reservedVerdict,
  severityTally,
  type Verdict,
} from './comparison.js';
import { unknownTally } from './unknown-checks.js';
import type { Caveat } from './wording.js';

export interface Placed {
  cluster: ClusterReport;
  finding: Finding;
}

export function placeOf({ arn }: Pick<ClusterReport, 'arn'>): string {
  const { region, accountId } = locationOf(arn);
  return [accountId, region].filter(Boolean).join(', ');
}

export function clusterLabel(cluster: Pick<ClusterReport, 'name' | 'arn'>): string {
  const place = placeOf(cluster);
  return place ? `${cluster.name} (${place})` : cluster.name;
}

export function checksPassed({ coverage }: ClusterReport): number {
  return Object.values(coverage.passed).reduce((sum, count) => sum + count, 0);
}

function worstSeverity({ findings }: ClusterReport): Severity | undefined {
  return SEVERITIES.find((severity) => findings.some((finding) => finding.severity === severity));
}

/** By worst finding, then those that could not be read whole, then those with an unknown, then by name. */
export function clustersWorstFirst(clusters: readonly ClusterReport[]): ClusterReport[] {
  const rank = (cluster: ClusterReport): number => {
    const worst = worstSeverity(cluster);
    if (worst) return SEVERITIES.indexOf(worst);
    return SEVERITIES.length + (cluster.coverage.complete ? 2 - Number(cluster.unknowns.some(isUnknown)) : 0);
  };
  return clusters.toSorted((a, b) => rank(a) - rank(b) || compare(a.name, b.name));
}

/** In a comparison, those that were already there come last. */
export function findingsWorstFirst(
  clusters: readonly ClusterReport[],
  list: 'findings' | 'suppressed' = 'findings',
): Placed[] {
  return clustersWorstFirst(clusters)
    .flatMap((cluster) => cluster[list].map((finding) => ({ cluster, finding })))
    .sort(
      (a, b) =>
        Number(isNews(b.finding)) - Number(isNews(a.finding)) ||
        compareSeverity(a.finding.severity, b.finding.severity),
    );
}

/** What a comparison found to be gone: the resolved, and then those that are now unknown. */
export function goneFindings(clusters: readonly ClusterReport[]): Placed[] {
  return (['cured', 'unjudged'] as const).flatMap((list) =>
    clusters.flatMap((cluster) => (cluster.comparison?.[list] ?? []).map((finding) => ({ cluster, finding }))),
  );
}

/** The open findings, then those that a comparison found gone, and the suppressed ones last. */
export function everyFinding(clusters: readonly ClusterReport[]): Placed[] {
  return [...findingsWorstFirst(clusters), ...goneFindings(clusters), ...findingsWorstFirst(clusters, 'suppressed')];
}

function unreadPlaces({ gaps }: Report): number {
  return gaps.filter(({ code }) => code !== NO_CLUSTER).length;
}

export function caveatsOf(report: Report): Caveat[] {
  const { clusters, blindRules = [] } = report;
  const unread = unreadPlaces(report);
  const incomplete = clusters.filter(({ coverage }) => !coverage.complete).length;
  const unknown = unknownTally(clusters).checks;
  const suppressed = clusters.reduce((sum, cluster) => sum + cluster.suppressed.length, 0);
  const coverage = [
    unread > 0 && `${plural(unread, 'place')} in scope could not be read at all.`,
    incomplete > 0 && `${plural(incomplete, 'cluster')} could not be read whole.`,
    unknown > 0 && `${plural(unknown, 'check')} unknown.`,
    blindRules.length > 0 && `--fail-on-unknown requires an answer from ${blindRules.join(', ')}.`,
  ].filter((text) => text !== false);
  const muted: Caveat = { findings: 'suppressed', text: `${plural(suppressed, 'finding')} suppressed.` };
  return [...comparisonTallies(report), ...coverage.map((text) => ({ text })), ...(suppressed > 0 ? [muted] : [])];
}

export function verdictOf(report: Report): Verdict {
  const { clusters } = report;
  if (clusters.length === 0) {
    const title = unreadPlaces(report) > 0 ? 'Incomplete: no cluster could be read' : 'No cluster was found';
    return { tone: 'incomplete', title };
  }
  if (isComparison(report)) return comparisonVerdict(report);
  const { worst, counts } = severityTally(clusters.flatMap(({ findings }) => findings));
  const affected = clusters.filter(({ findings }) => findings.length > 0).length;
  if (worst) return { tone: worst, title: `${counts} in ${clusterShare(affected, clusters.length)}` };
  return reservedVerdict(report) ?? { tone: 'clear', title: `No findings in ${plural(clusters.length, 'cluster')}` };
}

export function headlineOf(report: Report): Headline {
  const verdict = verdictOf(report);
  const isSaid = (caveat: string): boolean => verdict.title.startsWith(caveat.replace(/\.$/, ''));
  return { ...verdict, caveats: caveatsOf(report).flatMap(({ text }) => (isSaid(text) ? [] : text)) };
}
