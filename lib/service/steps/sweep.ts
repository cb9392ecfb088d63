import pMap from 'p-map';
import { describeFailure } from '../../collect/failures.js';
import type { Gap } from '../../model/findings/types.js';
import { CLUSTER_STATE_PREFIX, keys, type Target, targetOfStateKey } from '../keys.js';
import { unexpired, withdrawFromHub } from '../sinks/hub-queue.js';
import type { DeliveryProblem } from '../sinks/outbox.js';
import { clusterGap, isInGap } from '../state/coverage.js';
import { withdrawFromPagers } from '../state/pages.js';
import type { ClusterState } from '../state/state.js';
import { clusterStateFile, UnusableStateError } from '../state/state-file.js';
import { STORE_CONCURRENCY } from '../store.js';
import { DAY_MS, elapsedMs } from '../time.js';
import { type Plan, policyOf, type Services } from './context.js';
import type { Discovery } from './discover.js';
import { flushToHub } from './hub.js';
import { markDeleted } from './outcome.js';
import { asksFor, isNarrow } from './request.js';

export interface Sweep {
  states: ClusterState[];
  /** Clusters that have left the scope with open findings. */
  outOfScope: Target[];
  gaps: Gap[];
  deliveryProblems: DeliveryProblem[];
}

/** Applies `visit` to every cluster that has a state. A state that cannot be used is a gap, and stops nothing. */
export async function visitStates(
  { store }: Services,
  visit: (target: Target) => Promise<Partial<Sweep>>,
): Promise<Sweep> {
  const targets = (await store.list(CLUSTER_STATE_PREFIX)).flatMap((key) => targetOfStateKey(key) ?? []);
  const guarded = (target: Target): Promise<Partial<Sweep>> =>
    visit(target).catch((error: unknown) => {
      const reason = error instanceof UnusableStateError ? error.message : describeFailure(error).reason;
      return { gaps: [clusterGap(target, 'state-unreadable', reason)] };
    });
  const results = await pMap(targets, guarded, { concurrency: STORE_CONCURRENCY });
  return {
    states: results.flatMap((result) => result.states ?? []),
    outOfScope: results.flatMap((result) => result.outOfScope ?? []),
    gaps: results.flatMap((result) => result.gaps ?? []),
    deliveryProblems: results.flatMap((result) => result.deliveryProblems ?? []),
  };
}

/**
 * Resolves the findings of deleted clusters, archives those of clusters that left the scope, and reads every cluster's
 * state for the events that wait in it.
 */
export function sweepStates(services: Services, plan: Plan, discoveries: Discovery[]): Promise<Sweep> {
  const byAccount = new Map(discoveries.map((discovery) => [discovery.accountId, discovery]));
  return visitStates(services, async (target) => {
    const discovery = byAccount.get(target.accountId);
    const exists = discovery?.clusters.some(({ region, name }) => region === target.region && name === target.name);
    if (discovery && !exists && asksFor(plan.request, target) && wouldBeListed(target, discovery)) {
      return retire(services, plan, target, discovery.listedAt);
    }
    if (!exists && !isNarrow(plan.request) && hasLeftScope(target, plan, discovery))
      return withdraw(services, plan, target);
    const state = await clusterStateFile(services.store, target).read();
    return state ? { states: [state] } : {};
  });
}

function wouldBeListed(target: Target, { listedRegions, excluded }: Discovery): boolean {
  return listedRegions.includes(target.region) && !excluded.some((place) => isInGap(target, place));
}

/** For a cluster that was not listed. Where anything in its region could not be read, it may only be unseen. */
function hasLeftScope(target: Target, plan: Plan, discovery: Discovery | undefined): boolean {
  if (discovery?.excluded.some((place) => isInGap(target, place))) return true;
  return ![...plan.gaps, ...(discovery?.gaps ?? [])].some(({ accountId, region }) =>
    isInGap(target, { accountId, region }),
  );
}

/** The findings stay open here, so the hub and PagerDuty get them again if the cluster returns. */
async function withdraw(services: Services, plan: Plan, target: Target): Promise<Partial<Sweep>> {
  const { startedAt } = plan;
  const { hubDestination, pagers = {} } = policyOf(plan);
  const file = clusterStateFile(services.store, target);
  // A later run may have a wider scope.
  const isStale = ({ observedAt }: ClusterState): boolean => elapsedMs(observedAt, startedAt) < 0;
  const state = await file.update((stored) => {
    if (!stored || isStale(stored)) return stored;
    const unpaged = withdrawFromPagers(stored, startedAt, pagers);
    return hubDestination ? withdrawFromHub(unpaged, startedAt, hubDestination) : unpaged;
  });
  if (!state || isStale(state)) return { states: state && [state] };
  const problems = await flushToHub(services, plan, state);
  // The role may be gone, or the region denied, for good. The hub then lets the findings expire.
  if (problems.length > 0 && elapsedMs(state.observedAt, startedAt) > DAY_MS) {
    await file.update((stored) => (stored?.observedAt === state.observedAt ? { ...stored, hubUpdates: [] } : stored));
  }
  return {
    states: [state],
    outOfScope: state.open.length > 0 ? [target] : [],
    deliveryProblems: problems.flatMap((problem) => (problem.code === 'hub-off' ? [] : notArchived(target, problem))),
  };
}

function notArchived({ name }: Target, { sink, reason }: DeliveryProblem): DeliveryProblem {
  return {
    sink,
    code: 'not-archived',
    reason: `Cluster ${name} left the scope, and its findings are not archived. ${reason}`,
  };
}

async function retire(services: Services, plan: Plan, target: Target, at: string): Promise<Partial<Sweep>> {
  const { store } = services;
  const state = await markDeleted(services, plan, target, at);
  if (!state) return {};
  if (!isSpent(state, at)) return { states: [state], deliveryProblems: await flushToHub(services, plan, state) };
  await store.remove(keys.snapshot(target));
  await store.remove(keys.earlierSnapshot(target));
  await store.remove(keys.clusterReport(target));
  await clusterStateFile(store, target).removeIf((current) => isSpent(current, at));
  return {};
}

/** A deleted cluster's state stays for a day, so that a slow worker's older observation cannot reopen its findings. */
function isSpent({ deleted, observedAt, outbox, hubUpdates }: ClusterState, at: string): boolean {
  return deleted && outbox.length === 0 && unexpired(hubUpdates, at).length === 0 && elapsedMs(observedAt, at) > DAY_MS;
}
