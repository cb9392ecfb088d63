import { compareWithBaseline } from '../analysis/compare/baseline.js';
import { readBaseline } from '../analysis/compare/baseline-file.js';
import type { ManifestSource } from '../analysis/preview/manifests/files.js';
import { previewUnredacted } from '../analysis/preview/preview.js';
import type { Proposal } from '../analysis/preview/proposal.js';
import { type Redact, redactReport } from '../analysis/preview/redact.js';
import { requireAnswers } from '../analysis/preview/require-answers.js';
import type { Report, Unknown } from '../model/findings/types.js';
import { isUnknown } from '../model/findings/unknowns.js';
import { NO_ASFF_FOR_PREVIEW } from '../report/asff.js';
import { sortedUnique } from '../util/collections.js';
import { InputError } from '../util/errors.js';
import { auditSources, type Judge } from './audit-run.js';
import type { FormatFlags } from './formats.js';
import { rulesMatching } from './rule-names.js';
import type { SourceFlags } from './sources.js';

export interface GateFlags extends SourceFlags, FormatFlags {
  now?: Date;
  withManifests?: ManifestSource[];
  namespace?: string;
  withPlan?: string;
  baseline?: string;
  failOnUnknown?: string[];
  allowUnknown?: string[];
}

function checkFlags({ withManifests, withPlan, namespace, format, allowUnknown }: GateFlags): void {
  if (allowUnknown && !withManifests && withPlan === undefined)
    throw new InputError('--allow-unknown needs --with-plan or --with-manifests.');
  if (namespace !== undefined && !withManifests) throw new InputError('--namespace needs --with-manifests.');
  if (format === 'asff' && (withManifests || withPlan !== undefined)) throw new InputError(NO_ASFF_FOR_PREVIEW);
  if (withPlan === '-' && withManifests?.includes('-'))
    throw new InputError('Standard input can hold the plan or the manifests, but not both.');
}

async function readProposals({ withPlan, withManifests, namespace }: GateFlags): Promise<Proposal[]> {
  const proposals: Proposal[] = [];
  if (withPlan !== undefined) {
    const { readPlan } = await import('../analysis/preview/plan/read.js');
    proposals.push(await readPlan(withPlan));
  }
  if (withManifests) {
    const { readManifests } = await import('../analysis/preview/manifests/read.js');
    proposals.push(await readManifests(withManifests, { namespace }));
  }
  return proposals;
}

/** An audit that a pipeline acts on. Every input is read and checked before the clusters are, which is slow. */
export async function auditAsGate(flags: GateFlags): Promise<Report> {
  checkFlags(flags);
  const mustDecide = rulesMatching('--fail-on-unknown', flags.failOnUnknown);
  // A check that is not enabled fails nothing, unless it is singled out.
  const mustBeEnabled = rulesMatching(
    '--fail-on-unknown',
    flags.failOnUnknown?.filter((pattern) => pattern !== '*'),
  );
  const mayBeUnknown = rulesMatching('--allow-unknown', flags.allowUnknown);
  const baseline = flags.baseline === undefined ? undefined : readBaseline(flags.baseline);
  const proposals = await readProposals(flags);

  const secrets = new Map<string, Redact[]>();
  const preview: Judge = (snapshot, options) => {
    const { report, redactions } = previewUnredacted(snapshot, proposals, options);
    const key = report.arn ?? report.name;
    secrets.set(key, [...(secrets.get(key) ?? []), ...redactions]);
    return requireAnswers(report, mayBeUnknown);
  };
  const destinations = proposals.flatMap((proposal) => proposal.destinations ?? []);
  let report = await auditSources({ ...flags, destinations }, proposals.length > 0 ? preview : undefined);
  if (proposals.length > 0) report.preview = proposals.map(({ kind, sources }) => ({ kind, sources }));
  if (baseline) report = compareWithBaseline(report, baseline, { clusters: flags.cluster, regions: flags.region });
  // Last, since suppressions and the baseline must see the real values.
  report.clusters = report.clusters.map((cluster) =>
    redactReport(cluster, secrets.get(cluster.arn ?? cluster.name) ?? []),
  );
  const counts = (each: Unknown): boolean => (isUnknown(each) ? mustDecide : mustBeEnabled).includes(each.rule);
  const blindRules = sortedUnique(
    report.clusters.flatMap(({ unknowns }) => unknowns.filter(counts).map(({ rule }) => rule)),
  );
  return blindRules.length > 0 ? { ...report, blindRules } : report;
}
