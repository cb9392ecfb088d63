// When they start, some controllers create their webhook configurations, as Kyverno does, or fill in their rules, as
// Tekton and Knative do. Their charts then show no webhook that would be called.
import { type Cluster, type ClusterOptions, createCluster } from '../../../engine/cluster/cluster.js';
import { livePods, qualifiedName, workloadOf } from '../../../engine/cluster/workloads/pods.js';
import { webhookTargets } from '../../../engine/cluster/workloads/webhooks.js';
import { subjectLabel } from '../../../model/findings/identity.js';
import type { Unknown } from '../../../model/findings/types.js';
import type { Service } from '../../../model/snapshot/schemas/services.js';
import type { AdmissionWebhook, WebhookConfiguration } from '../../../model/snapshot/schemas/webhooks.js';
import type { Snapshot } from '../../../model/snapshot/snapshot.js';
import { nameSome } from '../../../util/text.js';
import { changesTo, withObjects } from './apply.js';
import { fronts } from './endpoints.js';
import { type Declared, declare } from './objects.js';
import { unseenInstall } from './unknowns.js';
import type { WebhookRights } from './webhook-rights.js';

const LASTING = /^(Deployment|StatefulSet|DaemonSet|Rollout)$/;
const FOR_WEBHOOKS = /webhook|admission/;
const SOME_RULES: AdmissionWebhook['rules'] = [
  { apiGroups: ['unknown'], apiVersions: ['*'], operations: ['CREATE'], resources: ['whatever it intercepts'] },
];

interface Completed {
  objects: Declared[];
  assumptions: string[];
  unknowns: Unknown[];
}

function workloadsOf(objects: readonly Declared[], account: string): Declared[] {
  return objects.filter(
    ({ subject, pods }) =>
      LASTING.test(subject.kind) &&
      account === `${subject.namespace}/${pods?.template.spec.serviceAccountName ?? 'default'}`,
  );
}

function servicesOf({ parts }: Cluster, workloads: readonly Declared[]): Service[] {
  return parts.services.items.filter((service) => workloads.some(({ pods }) => pods && fronts(service, pods.template)));
}

/** A webhook without rules gets those that it has today, or some, if the workload behind it may write them. */
function withRules({ parts }: Snapshot, object: Declared, writers: readonly string[]): Declared {
  const { stored, subject } = object;
  if (stored?.part !== 'mutatingWebhooks' && stored?.part !== 'validatingWebhooks') return object;
  const today = parts[stored.part].items.find(({ metadata }) => metadata.name === subject.name);
  const filled = (hook: AdmissionWebhook): AdmissionWebhook => {
    const { service } = hook.clientConfig;
    if (hook.rules.length > 0 || !service || !writers.includes(qualifiedName(service))) return hook;
    const { rules = SOME_RULES, namespaceSelector = hook.namespaceSelector } =
      today?.webhooks.find(({ name }) => name === hook.name) ?? {};
    return { ...hook, rules, namespaceSelector };
  };
  const items = (stored.items as WebhookConfiguration[]).map((item) => ({
    ...item,
    webhooks: item.webhooks.map(filled),
  }));
  return { ...object, stored: { ...stored, items } };
}

function webhookPorts({ metadata, spec }: Service): number[] {
  const nameOf = ({ name, targetPort }: Service['spec']['ports'][number]): string => `${name} ${targetPort}`;
  const ports = spec.ports.filter((each) => !/metrics/.test(nameOf(each)));
  const guesses = [
    ports.filter((each) => FOR_WEBHOOKS.test(nameOf(each))),
    /metrics(-service|-api)?$/.test(metadata.name) ? [] : ports.filter(({ port }) => port === 443),
    /(webhook|admission)(-service|-svc)?$/.test(metadata.name) && ports.length === 1 ? ports : [],
  ];
  return guesses.find(({ length }) => length > 0)?.map(({ port }) => port) ?? [];
}

/** What it will intercept is not known. A webhook that does not say otherwise fails closed. */
function standIn(service: Service): Declared[] {
  const { namespace, name } = service.metadata;
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  const webhooks = webhookPorts(service).map((port) => ({
    name: `${name}:${port}`,
    clientConfig: { service: { namespace, name, port } },
    rules: SOME_RULES,
  }));
  const body = { ...type, metadata: { name: `<registered by ${namespace}/${name}>` }, webhooks };
  const declared = declare({ ...type, file: 'the manifests', body }, namespace ?? 'default');
  return declared ? [declared] : [];
}

/** What the workloads of one account will register, unless the manifests or the snapshot show it. */
function registeredBy(workloads: readonly Declared[], before: Cluster, after: Cluster): Partial<Completed> {
  const services = servicesOf(after, workloads);
  const isAmong = (names: readonly string[], { metadata }: Service): boolean => names.includes(qualifiedName(metadata));
  const admitting = webhookTargets(after)
    .filter(({ callers }) => callers.some(({ admission }) => admission))
    .map(({ subject }) => qualifiedName(subject));
  if (services.some((each) => isAmong(admitting, each))) return {};
  const existing = before.parts.services.items.map(({ metadata }) => qualifiedName(metadata));
  const serving = services.filter((each) => !isAmong(existing, each) && webhookPorts(each).length > 0);
  const addresses = workloads.map(({ address }) => address);
  if (serving.length > 0) {
    const judged = serving.map((each) => `port ${webhookPorts(each).join(', ')} of ${qualifiedName(each.metadata)}`);
    const assumption = `${nameSome(addresses)} may register webhooks at run time, as its RBAC shows. They are taken to call ${judged.join(' and ')}, and to fail closed.`;
    return { objects: serving.flatMap(standIn), assumptions: [assumption] };
  }
  const [first] = workloads;
  // What it registers is in the snapshot already.
  if (!first || livePods(before).some((pod) => addresses.includes(subjectLabel(workloadOf(pod))))) return {};
  const reason =
    'its RBAC lets it register webhooks at run time, and no Service shows their port. Give manifests with its webhooks, or audit the cluster after the install';
  return { unknowns: unseenInstall(first.subject, 'registered-at-run-time', reason) };
}

/** The objects with the webhooks that their workloads will fill in or register. */
export function withRunTimeWebhooks(
  snapshot: Snapshot,
  given: Declared[],
  rights: WebhookRights,
  options: ClusterOptions,
): Completed {
  if (rights.create.size + rights.update.size === 0) return { objects: given, assumptions: [], unknowns: [] };
  const clusterWith = (objects: readonly Declared[]): Cluster =>
    createCluster(withObjects(snapshot, changesTo(snapshot, objects)), options);
  const updating = [...rights.update].flatMap((account) => workloadsOf(given, account));
  const writers = servicesOf(clusterWith(given), updating).map(({ metadata }) => qualifiedName(metadata));
  const objects = given.map((object) => withRules(snapshot, object, writers));
  if (rights.create.size === 0) return { objects, assumptions: [], unknowns: [] };
  const [before, after] = [createCluster(snapshot, options), clusterWith(objects)];
  const found = [...rights.create].map((account) => registeredBy(workloadsOf(objects, account), before, after));
  return {
    objects: [...objects, ...found.flatMap((each) => each.objects ?? [])],
    assumptions: found.flatMap((each) => each.assumptions ?? []),
    unknowns: found.flatMap((each) => each.unknowns ?? []),
  };
}
