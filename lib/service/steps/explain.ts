import { type ClusterDiffOptions, diffCluster } from '../../analysis/diff/cluster-diff.js';
import { auditSettingsOf } from '../../model/config/schema.js';
import type { Cause, WhatChanged } from '../../model/findings/cause.js';
import type { Snapshot } from '../../model/snapshot/snapshot.js';
import type { FindingEvent } from '../events.js';
import { keys, type Target } from '../keys.js';
import { BeyondLimitError, manifestIn, readBeside } from '../state/earlier-snapshot.js';
import type { Read } from '../state/last-good.js';
import type { ClusterState } from '../state/state.js';
import { clusterStateFile } from '../state/state-file.js';
import { bounded, unexplainedEvents, withExplanations } from '../state/what-changed.js';
import { elapsedMs } from '../time.js';
import type { Plan, Services } from './context.js';

export interface ExplanationLimits {
  /** The run's alerts go out only when every cluster is done, so no audit is begun after this long. */
  milliseconds: number;
  differentBytes: number;
}

const EXPLANATION_LIMITS: ExplanationLimits = { milliseconds: 30_000, differentBytes: 32 * 1024 * 1024 };

const TOO_LARGE: Cause = {
  confirmed: false,
  changes: [],
  note: 'The snapshots are too large, or differ too much, to compare during the audit.',
};

/** By finding id. One that the earlier snapshot has too has none. */
export async function causesOf(
  earlier: Buffer,
  snapshot: Snapshot,
  findings: readonly FindingEvent['finding'][],
  options: ClusterDiffOptions,
  { milliseconds, differentBytes }: ExplanationLimits = EXPLANATION_LIMITS,
): Promise<Map<string, Cause>> {
  const end = performance.now() + milliseconds;
  const isOutOfTime = (): boolean => performance.now() >= end;
  try {
    const old = await readBeside(earlier, snapshot, { differentBytes, isOutOfTime });
    const { changes } = diffCluster(old, snapshot, {
      ...options,
      only: findings,
      clock: () => performance.now(),
      deadline: end,
    });
    const worse = changes.filter(({ status }) => status === 'new' || status === 'worsened');
    return new Map(worse.flatMap(({ finding, cause }) => (finding ? [[finding.id, cause]] : [])));
  } catch (error) {
    if (error instanceof BeyondLimitError) return new Map(findings.map(({ id }) => [id, TOO_LARGE]));
    throw error;
  }
}

/**
 * Adds what changed to the alerts that this read has committed, and gives the state if it did. The alerts are safe
 * by then, so whatever goes wrong here, a crash too, costs only the explanation.
 */
export async function explainAlerts(
  { store }: Services,
  { runId, config }: Plan,
  target: Target,
  { snapshot, packed, state, lastGood }: Read,
): Promise<ClusterState | undefined> {
  const events = lastGood ? unexplainedEvents(state, lastGood.at) : [];
  if (events.length === 0) return undefined;
  const earlier = lastGood?.body ?? (await store.get(keys.earlierSnapshot(target)))?.body;
  const [from, to] = [earlier && manifestIn(earlier).collectedAt, snapshot.collectedAt];
  if (!earlier || !from || !to || elapsedMs(from, to) <= 0) return undefined;

  const pair = keys.comparedSnapshots(runId, target);
  await Promise.all([store.put(pair.before, earlier), store.put(pair.after, packed)]);
  const snapshots = { runId, before: store.url(pair.before), after: store.url(pair.after) };
  const options = { oldTime: new Date(from), now: new Date(to), settings: auditSettingsOf(config) };
  const findings = events.map(({ finding }) => finding);
  const causes = await causesOf(earlier, snapshot, findings, options);
  if (causes.size === 0) return undefined;
  const explanations = new Map(
    [...causes].map(([id, cause]): [string, WhatChanged] => [id, { from, to, ...bounded(cause), snapshots }]),
  );
  return clusterStateFile(store, target).update((stored) => stored && withExplanations(stored, events, explanations));
}
