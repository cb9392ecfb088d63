import { isDeepStrictEqual } from 'node:util';
import { reportOn } from '../../engine/audit.js';
import { type Cluster, type ClusterOptions, clusterAfter, createCluster } from '../../engine/cluster/cluster.js';
import { allHosts } from '../../engine/cluster/nodes/future-hosts.js';
import { coverageOf } from '../../engine/rules/coverage.js';
import { RULES, rulesFor } from '../../engine/rules/index.js';
import { runRules } from '../../engine/rules/run.js';
import { isNews } from '../../model/findings/change.js';
import type { ClusterReport, Finding } from '../../model/findings/types.js';
import type { Snapshot } from '../../model/snapshot/snapshot.js';
import { compareFindings, type Difference, goneByStatus, type Judgement, unknownKey } from '../compare/compare.js';
import { adviser } from './advice.js';
import { attribute, type SourcedEdit } from './attribute.js';
import { furtherRefusals, unknownAfterMove } from './callers.js';
import { asPrediction } from './predict.js';
import type { Projection, ProjectionOptions, Proposal } from './proposal.js';
import { type Redact, redactReport } from './redact.js';
import { withRevealed } from './revealed.js';
import { settle } from './settle/index.js';
import { madeUnknown, runAllRules } from './unknowns.js';

export interface PreviewOptions extends ClusterOptions {
  /** How many further audits may be spent on finding the edits behind the findings. */
  maxTrials?: number;
}

interface Projected extends Projection {
  edits: SourcedEdit[];
  shortfalls: string[];
  redactions: Redact[];
}

/** An audit's cost follows the number of pods, so a large cluster gets fewer. */
const TRIALS = { most: 64, least: 12, podsInAll: 100_000 };

const SIDES = { plan: ['aws', 'AWS'], manifests: ['kubernetes', 'Kubernetes'] } as const;

/** The plan comes first, so that the manifests' pods are placed on the nodes that it leaves. */
function project(today: Cluster, proposals: readonly Proposal[], options: ProjectionOptions): Projected {
  const inOrder = proposals.toSorted((a, b) => Number(a.kind !== 'plan') - Number(b.kind !== 'plan'));
  const projected: Projected = {
    snapshot: today.snapshot,
    edits: [],
    unknowns: [],
    assumptions: [],
    shortfalls: [],
    redactions: [],
  };
  for (const proposal of inOrder) {
    const next = proposal.applyTo(projected.snapshot, options);
    if (next.snapshot !== projected.snapshot) {
      const earlier = projected.snapshot === today.snapshot ? today : createCluster(projected.snapshot, options);
      projected.snapshot = settle(earlier, next, options);
    }
    projected.shortfalls.push(...(next.shortfalls ?? []));
    projected.edits.push(...next.edits.map((edit) => ({ ...edit, source: proposal.kind })));
    projected.unknowns.push(...next.unknowns);
    projected.assumptions.push(...next.assumptions);
    if (next.redact) projected.redactions.push(next.redact);
  }
  return projected;
}

function trialsFor({ parts }: Snapshot): number {
  const affordable = Math.floor(TRIALS.podsInAll / Math.max(parts.pods.items.length, 1));
  return Math.min(Math.max(affordable, TRIALS.least), TRIALS.most);
}

/** For a caller that compares further. The report may hold sensitive values until it has been through `redactReport`. */
export function previewUnredacted(
  unsorted: Snapshot,
  proposals: readonly Proposal[],
  options: PreviewOptions,
): { report: ClusterReport; redactions: Redact[] } {
  const { maxTrials = trialsFor(unsorted), ...given } = options;
  const startedCertificates = new Set(proposals.flatMap((proposal) => proposal.startedCertificates ?? []));
  const clusterOptions = { ...given, startedCertificates };
  const asItIs = createCluster(unsorted, clusterOptions);
  const { snapshot } = asItIs;
  const before = runAllRules(asItIs);
  const projected = project(asItIs, proposals, clusterOptions);
  const asItWillBe =
    projected.snapshot === snapshot ? asItIs : clusterAfter(asItIs, projected.snapshot, clusterOptions);
  const results = asItWillBe === asItIs ? before : runAllRules(asItWillBe);
  const after = reportOn(asItWillBe, results);
  const earlier = withRevealed(asItIs, before, asItWillBe, clusterOptions);
  const reported = new Set(before.findings.map(({ id }) => id));
  const differenceTo = ({ findings, unknowns }: Judgement, projection: Projection, changed: Cluster): Difference => {
    const furtherHarm = (finding: Finding): string[] => furtherRefusals(asItIs, changed, finding);
    const later = { findings, unknowns: [...unknowns, ...projection.unknowns] };
    const blindTo = (finding: Finding): string | undefined =>
      unknownAfterMove(asItIs, changed, finding, later.unknowns);
    const isRemoved = (name: string): boolean => !allHosts(changed).some(({ pool }) => pool === name);
    const difference = compareFindings(earlier, later, { sameMoment: true, isRemoved, furtherHarm, blindTo });
    return { ...difference, gone: difference.gone.filter(({ id }) => reported.has(id)) };
  };
  const whole = differenceTo(results, projected, asItWillBe);
  const { findings, gone, newUnknowns } = whole;
  const { cured, unjudged } = goneByStatus(gone);

  const effects = [...findings.filter(isNews), ...cured];
  const rules: typeof RULES = rulesFor(effects.map(({ rule }) => rule));
  const auditWithout = (without: ReadonlySet<string>, which = rules): Difference => {
    const partly = project(asItIs, proposals, { ...clusterOptions, without });
    const changed = clusterAfter(asItIs, partly.snapshot, clusterOptions);
    return differenceTo(runRules(changed, which), partly, changed);
  };
  const causes = attribute(effects, projected.edits, auditWithout, maxTrials);
  const adviceOn = adviser(
    projected.edits,
    whole,
    (without) => auditWithout(without, RULES),
    Math.floor(maxTrials / 4),
  );

  const shortfalls = proposals
    .filter(({ kind }) => !snapshot.scope[SIDES[kind][0]])
    .map(({ kind }) => `the ${kind} cannot be checked with the ${SIDES[kind][1]} side out of scope`)
    .concat(projected.shortfalls);
  const listed = new Set(newUnknowns.map(unknownKey));
  const further = madeUnknown(asItIs, earlier, results).filter((unknown) => !listed.has(unknownKey(unknown)));
  const unlisted = further.filter((unknown) => !after.unknowns.some((each) => isDeepStrictEqual(each, unknown)));
  const { complete, parts } = coverageOf(asItIs, before.passed);
  const failures = new Map(Array.from(results.failures, ([{ id }, failure]) => [id, failure]));
  const report: ClusterReport = {
    ...after,
    findings: findings.map((finding) => {
      const cause = causes.get(finding.id);
      return cause ? asPrediction(finding, failures.get(finding.id) ?? {}, cause, adviceOn(finding, cause)) : finding;
    }),
    unknowns: [...after.unknowns, ...unlisted, ...projected.unknowns],
    coverage: {
      ...after.coverage,
      // What a change adds to a part does not make up for what could not be read of it.
      ...(!complete && { complete, parts }),
      assumptions: [...new Set([...after.coverage.assumptions, ...projected.assumptions])],
    },
    comparison: {
      complete: shortfalls.length === 0,
      shortfalls,
      edits: projected.edits.length,
      cured: cured.map((finding) => ({ ...finding, change: { status: 'cured', cause: causes.get(finding.id) } })),
      unjudged,
      newUnknowns: [...newUnknowns, ...further],
    },
  };
  return { report, redactions: projected.redactions };
}

/** Audits a cluster as it would be after a change, and marks what the change would break and resolve. Pure. */
export function previewSnapshot(
  snapshot: Snapshot,
  proposals: readonly Proposal[],
  options: PreviewOptions,
): ClusterReport {
  const { report, redactions } = previewUnredacted(snapshot, proposals, options);
  return redactReport(report, redactions);
}
