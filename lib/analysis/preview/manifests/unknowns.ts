import { type Cluster, isComplete, isUnread } from '../../../engine/cluster/cluster.js';
import { cniOf, isOn } from '../../../engine/cluster/nodes/cni.js';
import { landingHosts } from '../../../engine/cluster/nodes/placement.js';
import { DNS_SERVICE } from '../../../engine/cluster/workloads/dns.js';
import { qualifiedName } from '../../../engine/cluster/workloads/pods.js';
import { readyBackends } from '../../../engine/cluster/workloads/services.js';
import { webhookTargets } from '../../../engine/cluster/workloads/webhooks.js';
import { rulesAffectedBy } from '../../../engine/rules/index.js';
import { runRules } from '../../../engine/rules/run.js';
import { subjectLabel } from '../../../model/findings/identity.js';
import type { Subject, Unknown } from '../../../model/findings/types.js';
import { PARTS } from '../../../model/snapshot/parts.js';
import type { Service } from '../../../model/snapshot/schemas/services.js';
import { PENDING_BUNDLE } from '../../../model/snapshot/schemas/webhooks.js';
import { nameSome } from '../../../util/text.js';
import { fronts, isReady } from './endpoints.js';
import type { Rollout } from './rollouts.js';

/** For what brings objects that the manifests do not hold. */
export function unseenInstall(subject: Subject, code: string, reason: string): Unknown[] {
  return rulesAffectedBy('install').map(({ name }) => ({ rule: name, subject, code, reason }));
}

/** New pods are taken as ready, but that must not resolve the finding of a Service whose pods start and fail today. */
export function unknownReadiness(
  before: Cluster,
  services: readonly Service[],
  rollouts: readonly Rollout[],
): Unknown[] {
  const downToday = webhookTargets(before)
    .filter(({ ports }) => ports.some(({ resolution }) => readyBackends(resolution).length === 0))
    .map(({ subject }) => qualifiedName(subject));
  return services.flatMap((service) => {
    const name = qualifiedName(service.metadata);
    const isDns = name === qualifiedName(DNS_SERVICE);
    const failing = rollouts.find(({ removed, planned }) => {
      const started = removed.filter((pod) => pod.spec.nodeName && fronts(service, pod));
      return planned.length > 0 && started.length > 0 && !started.some(isReady);
    });
    if (!failing || !(isDns || downToday.includes(name))) return [];
    return rulesAffectedBy(isDns ? 'dns-readiness' : 'webhook-readiness').map((rule) => ({
      rule: rule.name,
      subject: { kind: 'Service', namespace: service.metadata.namespace, name: service.metadata.name },
      code: 'known-after-apply',
      reason: `the pods of ${failing.object.address} are not ready today, and only a rollout shows whether the new ones will be`,
    }));
  });
}

function awaitingBundles(cluster: Cluster): Subject[] {
  return webhookTargets(cluster)
    .filter(({ callers }) => callers.some(({ caBundle }) => caBundle === PENDING_BUNDLE))
    .map(({ subject }) => subject);
}

/** A bundle that is yet to be filled in is no finding, but it resolves none either. */
export function unknownBundles(before: Cluster, after: Cluster): Unknown[] {
  const awaiting = awaitingBundles(after).map(subjectLabel);
  const reason = 'its caBundle is filled in after the install, and cannot be checked before';
  return (awaiting.length > 0 ? runRules(before, rulesAffectedBy('ca-bundle')).findings : [])
    .filter(({ subject }) => awaiting.includes(subjectLabel(subject)))
    .map(({ rule, subject }) => ({ rule, subject, code: 'known-after-apply', reason }));
}

/** A rule that lacks a part is unknown for the whole cluster already. This says which of the change's webhooks it misses. */
export function blindSpots(after: Cluster, touched: ReadonlySet<string>): Unknown[] {
  return rulesAffectedBy('install').flatMap(({ name, needs, findingPer }) => {
    const missing = needs.filter((part) => isUnread(after, part) || !after.snapshot.scope[PARTS[part].side]);
    if (findingPer !== 'webhook' || missing.length === 0) return [];
    const reason = `it cannot be previewed without ${nameSome(missing.map((part) => PARTS[part].label))}`;
    return webhookTargets(after)
      .filter(({ subject }) => touched.has(qualifiedName(subject)))
      .map(({ subject }) => ({ rule: name, subject, code: 'part-unread', reason }));
  });
}

export function assumptionsOf(after: Cluster, rollouts: readonly Rollout[]): string[] {
  const pending = awaitingBundles(after).map(qualifiedName);
  const homeless = rollouts
    .filter(({ planned: [pod] }) => pod && isComplete(after, 'nodes') && landingHosts(after, pod).length === 0)
    .map(({ object }) => object.address);
  const plansPods = rollouts.some(({ planned }) => planned.length > 0);
  const mayHaveOwnGroups = plansPods && isOn(cniOf(after).vpcCni?.setting('ENABLE_POD_ENI'));
  return [
    ...(plansPods ? ['New pods find room on the nodes that they are eligible for, and become ready.'] : []),
    ...(homeless.length > 0
      ? [`No known node, node group, pool or Fargate profile takes the pods of ${nameSome(homeless)}.`]
      : []),
    ...(pending.length > 0 ? [`The caBundle for ${nameSome(pending)} is filled in after the install.`] : []),
    ...(mayHaveOwnGroups
      ? ['A SecurityGroupPolicy counts only if it is in the manifests, or shows in the groups of running pods.']
      : []),
  ];
}
