// Where the `configuration_values` of the add-on coredns let its pods run.
import { findHost } from '../../../engine/cluster/nodes/hosts.js';
import { fits } from '../../../engine/cluster/nodes/scheduling.js';
import { DNS_SERVICE } from '../../../engine/cluster/workloads/dns.js';
import { livePods, qualifiedName, workloadOf } from '../../../engine/cluster/workloads/pods.js';
import { pod as podSchema } from '../../../model/snapshot/schemas/workloads.js';
import { applyToAddon, settingsChange } from './addons.js';
import type { Draft } from './draft.js';
import { differences } from './resources.js';
import type { Change } from './values.js';

const PLACEMENT = /^(nodeSelector|tolerations|affinity)$/;

/** False when more changes, a default that is not known comes back, or a pod would have to leave its node. */
function applyPlacement(draft: Draft, change: Change): boolean {
  const [before, after] = settingsChange(change) ?? [{}, {}];
  const keys = differences(before, after);
  if (keys.length === 0 || !keys.every((key) => PLACEMENT.test(key) && key in after)) return false;
  const cluster = draft.cluster();
  const given = Object.fromEntries(keys.map((key) => [key, after[key]]));
  const running = livePods(cluster).filter(
    (pod) => pod.metadata.namespace === DNS_SERVICE.namespace && workloadOf(pod).name === 'coredns',
  );
  const placed = running.flatMap((pod) => {
    const spec = podSchema.safeParse({ ...pod, spec: { ...pod.spec, ...given } }).data?.spec;
    const host = findHost(cluster, pod.spec.nodeName);
    return spec && host && fits(spec, host) ? { ...pod, spec } : [];
  });
  if (placed.length === 0 || placed.length < running.length) return false;
  for (const pod of placed) draft.put('pods', pod);
  draft.touch(change, qualifiedName(DNS_SERVICE));
  return true;
}

export function applyCoreDnsSettings(draft: Draft): void {
  applyToAddon(draft, 'coredns', applyPlacement);
}
