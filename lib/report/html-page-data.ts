// A report as the HTML page's script takes it.
import { subjectLabel } from '../model/findings/identity.js';
import type { ClusterReport, Report } from '../model/findings/types.js';
import { isUnknown } from '../model/findings/unknowns.js';
import { sortedUnique } from '../util/collections.js';
import { plainText } from '../util/escape.js';
import { fixesToShow } from './change-wording.js';
import { comparisonBasis } from './comparison.js';
import type { PageCluster, PageData, PageFinding, PageIncident } from './html-data.js';
import { doubtOf, mostPressingFirst, statusesOf, tallyOf } from './html-status.js';
import { type Entry, entriesOf, incidentTitle } from './incidents.js';
import {
  caveatsOf,
  checksPassed,
  clustersWorstFirst,
  everyFinding,
  type Placed,
  placeOf,
  verdictOf,
} from './overview.js';
import {
  assumptionLines,
  dependencyLines,
  newUnknowns,
  oldUnknowns,
  passedLine,
  placeLine,
  shortfallLines,
  unknownLinesIn,
  unreadLines,
} from './unchecked.js';
import { notEnabledLines, unknownTally } from './unknown-checks.js';

/** Two snapshots of one cluster share their ids, and each must still have a link of its own. */
function distinctKeys(): (key: string) => string {
  const uses = new Map<string, number>();
  return (key) => {
    const use = (uses.get(key) ?? 0) + 1;
    uses.set(key, use);
    return use === 1 ? key : `${key}~${use}`;
  };
}

/** The lines about what was not checked that say more when they are not brief. */
function countedOnly(cluster: ClusterReport): string[] {
  const unknowns = cluster.unknowns.filter(isUnknown);
  const linesOf = (verbose: boolean): string[] => [
    ...unreadLines(cluster, verbose),
    ...unknownLinesIn(cluster, unknowns, verbose),
  ];
  const brief = new Set(linesOf(false));
  return linesOf(true).filter((line) => !brief.has(line));
}

function pageCluster(cluster: ClusterReport, key: string): PageCluster {
  return {
    key,
    name: cluster.name,
    place: placeOf(cluster),
    observedAt: cluster.observedAt,
    owner: cluster.owner,
    statuses: statusesOf(cluster),
    complete: cluster.coverage.complete,
    tally: tallyOf(cluster),
    passed: checksPassed(cluster),
    passedRules: passedLine([cluster]),
    unknown: unknownTally([cluster]).checks,
    doubt: doubtOf(cluster),
    unread: unreadLines(cluster),
    shortfalls: shortfallLines(cluster),
    unknowns: [
      ...unknownLinesIn(cluster, newUnknowns(cluster)).map((line) => `Newly: ${line}`),
      ...unknownLinesIn(cluster, oldUnknowns(cluster)),
    ],
    inFull: countedOnly(cluster),
    notEnabled: notEnabledLines([cluster]),
    assumptions: assumptionLines(cluster),
    reachability: cluster.reachability,
  };
}

export function pageData(report: Report): PageData {
  const clusters = mostPressingFirst(clustersWorstFirst(report.clusters));
  const indexes = new Map(clusters.map((cluster, index) => [cluster, index]));
  const findings = everyFinding(clusters);
  const distinct = distinctKeys();
  const pageFinding = ({ cluster, finding }: Placed): PageFinding => ({
    ...finding,
    id: distinct(finding.id),
    subject: subjectLabel(finding.subject),
    cluster: indexes.get(cluster) ?? 0,
    fixes: fixesToShow(finding).map(({ changes: _, ...fix }) => fix),
  });
  const shown = findings.map(pageFinding);
  const places = new Map(findings.map(({ finding }, index) => [finding, index]));
  const pageIncident = (entry: Entry): PageIncident[] => {
    if (!entry.incident) return [];
    const { id, cause, fixes } = entry.incident;
    const summary = `${incidentTitle(entry)}: ${cause}`;
    const owner = sortedUnique(entry.findings.flatMap((each) => each.owner ?? [])).join(', ') || undefined;
    const finding = { ...entry.finding, id, owner, summary, fixes, evidence: [], related: [] };
    return [
      { ...pageFinding({ ...entry, finding }), members: entry.findings.flatMap((each) => places.get(each) ?? []) },
    ];
  };
  const incidents = entriesOf(findings).flatMap(pageIncident);
  const incidentAt = new Map(incidents.flatMap(({ members }, index) => members.map((member) => [member, index])));
  return {
    generatedAt: report.generatedAt,
    ...verdictOf(report),
    caveats: caveatsOf(report),
    basis: comparisonBasis(report),
    findings: shown.map((finding, index) => ({ ...finding, incident: incidentAt.get(index) })),
    incidents,
    clusters: clusters.map((cluster) => pageCluster(cluster, distinct(plainText(cluster.arn ?? cluster.name)))),
    notEnabled: notEnabledLines(clusters),
    dependencies: dependencyLines(clusters),
    gaps: report.gaps.map(placeLine),
    excluded: report.excluded.map(placeLine),
    notices: report.notices.map(({ message }) => message),
  };
}
