// The engine, for programs. It reads files or takes snapshots, and never calls AWS or a cluster.

export { compareWithBaseline } from './analysis/compare/baseline.js';
export { type Baseline, readBaseline } from './analysis/compare/baseline-file.js';
export { type DiffOptions, diffSnapshots } from './analysis/diff/diff.js';
export type * from './analysis/diff/types.js';
export { explainError, explainInCluster } from './analysis/explain/explain.js';
export type { Diagnosis, ExplainedError, Explanation, PossibleCause } from './analysis/explain/types.js';
export { readManifests } from './analysis/preview/manifests/read.js';
export { readPlan } from './analysis/preview/plan/read.js';
export { type PreviewOptions, previewSnapshot } from './analysis/preview/preview.js';
export type { Edit, Projection, ProjectionOptions, Proposal } from './analysis/preview/proposal.js';
export { auditSnapshot } from './engine/audit.js';
export type { ClusterOptions } from './engine/cluster/cluster.js';
export { type TraceQuery, traceConnection } from './engine/trace/trace.js';
export type * from './model/findings/cause.js';
export type * from './model/findings/types.js';
export { parseSnapshot } from './model/snapshot/assemble.js';
export { readSnapshots } from './model/snapshot/read.js';
export type { Snapshot } from './model/snapshot/snapshot.js';
export { renderDiffMarkdown } from './report/diff/markdown.js';
export { renderDiffText } from './report/diff/text.js';
export { renderExplanation } from './report/explanation.js';
export { renderHtml } from './report/html.js';
export { renderMarkdown } from './report/markdown.js';
export { renderText } from './report/text.js';
export { InputError } from './util/errors.js';
