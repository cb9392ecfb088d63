// A running pod proves that its image could be pulled, perhaps through a mirror that we cannot see. So a blocked way to
// a registry counts only for a pull that fails, a pod that is about to start, or a way that has been cut.
import type { PullFault } from '../../../model/snapshot/pull-error.js';
import type { Pod } from '../../../model/snapshot/schemas/workloads.js';
import { derived, groupBy, remember } from '../../../util/collections.js';
import { addressTrace, type Trace, worstTrace } from '../../network/flow.js';
import type { Cluster } from '../cluster.js';
import { findHost, type Host } from '../nodes/hosts.js';
import { type FailedPull, failedPulls } from '../workloads/failed-pulls.js';
import { isPublicRegistry, registriesOf, registryHost } from '../workloads/images.js';
import { livePods } from '../workloads/pods.js';
import { type Path, pathsOut } from './paths.js';
import { nodeSite, plannedSites, type Site } from './sites.js';

/** One of the things that a pull takes: the registry's name, the way to it, or its layers. */
export interface PullStage {
  /** What the error of a pull says when this stage fails. */
  fault: PullFault;
  /** Undefined when the registry has no such stage. */
  label(cluster: Cluster, registry: string): string | undefined;
  /** `failure` is given when it has this stage's fault. */
  trace(cluster: Cluster, node: Site, registry: string, failure?: FailedPull): Trace;
}

export interface PullPath extends Path {
  registry: string;
  pods: readonly Pod[];
  failure?: FailedPull;
}

const isCloud = (host: Host | undefined): host is Host => host !== undefined && host.kind !== 'hybrid';
const isBlocked = ({ verdict }: Trace): boolean => verdict === 'blocked';

const runningByRegistry = derived((cluster: Cluster) => {
  const pods = new Map<string, Pod[]>();
  for (const pod of livePods(cluster))
    if (pod.status?.phase === 'Running' && !pod.status.containerStatuses)
      for (const registry of registriesOf(pod)) remember(pods, registry, () => []).push(pod);
  return pods;
});

function nodesOf(cluster: Cluster, pods: readonly Pod[]): Site[] {
  const names = new Set(pods.map(({ spec }) => spec.nodeName));
  return Array.from(names, (name) => findHost(cluster, name))
    .filter(isCloud)
    .map(nodeSite);
}

interface Pulls {
  registry: string;
  pods: readonly Pod[];
  sites?: readonly Site[];
  failure?: FailedPull;
}

function pathsOf(cluster: Cluster, stage: PullStage, { registry, pods, sites, failure }: Pulls): PullPath[] {
  const label = stage.label(cluster, registry);
  if (label === undefined) return [];
  const trace = (world: Cluster, site: Site): Trace =>
    stage.trace(world, site.host ? nodeSite(site.host) : site, registry, failure?.fault && failure);
  const paths = pathsOut(cluster, sites ?? nodesOf(cluster, pods), { label, hostName: registryHost(registry) }, trace);
  return paths.map((path) => ({ ...path, registry, pods, failure }));
}

function runningPaths(cluster: Cluster, stage: PullStage, registry: string): PullPath[] {
  return pathsOf(cluster, stage, { registry, pods: runningByRegistry(cluster).get(registry) ?? [] });
}

/** Its images run on nodes that have no way to it. */
function isMirrored(cluster: Cluster, stage: PullStage, registry: string): boolean {
  return runningPaths(cluster.before ?? cluster, stage, registry).some(({ trace }) => isBlocked(trace));
}

function asUnknown(path: PullPath, why: string): PullPath {
  return { ...path, trace: addressTrace('unknown', why) };
}

function unlessPrivate(path: PullPath): PullPath {
  const { registry, failure } = path;
  return isPublicRegistry(registry) || failure?.fault
    ? path
    : asUnknown(path, `the nodes have no way to the internet, and it is not known whether ${registry} is there`);
}

function failing(cluster: Cluster, stage: PullStage): PullPath[] {
  const failures = failedPulls(cluster.parts.pods.items, cluster.parts.events.items).filter(
    ({ fault = stage.fault }) => fault === stage.fault,
  );
  const alike = groupBy(failures, ({ registry, fault, address }) => `${registry} ${fault} ${address !== undefined}`);
  return [...alike.values()].flatMap((some) => {
    const [failure] = some;
    const { registry, fault } = failure;
    return pathsOf(cluster, stage, { registry, pods: some.map(({ pod }) => pod), failure }).flatMap((path) => {
      if (!isBlocked(path.trace)) return fault ? path : [];
      return fault || !isMirrored(cluster, stage, registry)
        ? unlessPrivate(path)
        : asUnknown(path, `a pull from ${registry} fails for a reason that was not collected, while others worked`);
    });
  });
}

function starting(cluster: Cluster, stage: PullStage): PullPath[] {
  const pulls = [...plannedSites(cluster)].flatMap(([pod, sites]) =>
    registriesOf(pod).map((registry) => ({ registry, pod, sites })),
  );
  return [...groupBy(pulls, ({ registry }) => registry)].flatMap(([registry, some]) => {
    const sites = some.flatMap(({ pod, sites: places }) =>
      places.flatMap(({ host, presence }) => (isCloud(host) ? { ...nodeSite(host), pod, presence } : [])),
    );
    const paths = pathsOf(cluster, stage, { registry, pods: some.map(({ pod }) => pod), sites });
    const blocked = paths.filter(({ trace }) => isBlocked(trace));
    return blocked.length === 0 || isMirrored(cluster, stage, registry) ? [] : blocked.map(unlessPrivate);
  });
}

/** Whether something else shows that the nodes once had the way that is blocked now. */
type WasOpen = (path: Path) => boolean;

function cutOff(cluster: Cluster, stage: PullStage, wasOpen?: WasOpen): PullPath[] {
  const { before } = cluster;
  const paths = [...runningByRegistry(cluster).keys()].flatMap((registry) => runningPaths(cluster, stage, registry));
  return paths.flatMap((path) => {
    const { verdict, steps } = path.trace;
    if (verdict === 'allowed') return [];
    const earlier = before && worstTrace(runningPaths(before, stage, path.registry).map(({ trace }) => trace))?.verdict;
    if (verdict === 'unknown') return earlier === 'allowed' ? path : [];
    if (verdict === 'blocked' && earlier && earlier !== 'blocked') return unlessPrivate(path);
    // A route to a gateway that is gone shows that there was a way.
    const isLost = steps.some(({ obstacle }) => obstacle?.type === 'route' && obstacle.route?.State === 'blackhole');
    return (isLost || wasOpen?.(path)) && isPublicRegistry(path.registry) ? { ...path, now: false } : [];
  });
}

export function pullPaths(cluster: Cluster, stage: PullStage, wasOpen?: WasOpen): PullPath[] {
  return [...failing(cluster, stage), ...starting(cluster, stage), ...cutOff(cluster, stage, wasOpen)];
}
