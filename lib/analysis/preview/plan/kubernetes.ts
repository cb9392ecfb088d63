// What the rules read of the objects of Terraform's Kubernetes provider.
import { isDeepStrictEqual } from 'node:util';
import { isLastingLabel } from '../../../engine/cluster/workloads/pods.js';
import { READ_ANNOTATIONS } from '../../../model/snapshot/schemas/metadata.js';
import { isReadVariable, READ_ARGUMENTS } from '../../../model/snapshot/schemas/workloads.js';
import type { Change, Values } from './values.js';

const POD_FIELDS = [
  'node_name',
  'host_network',
  'dns_policy',
  'service_account_name',
  'automount_service_account_token',
  'node_selector',
  'toleration',
];
const REQUIRED = 'required_during_scheduling_ignored_during_execution';

/** Nothing equals a value that is not known yet. */
function read(values: Values, ...keys: string[]): unknown[] {
  return keys.map((key) => (values.isUnknown(key) ? Symbol(key) : (values.raw(key) ?? undefined)));
}

function readBlocks(values: Values, key: string, readOne: (block: Values) => unknown): unknown[] {
  return values.isWhollyUnknown(key) ? read(values, key) : values.blocks(key).flatMap(readOne);
}

function readMap(values: Values, key: string, isRead: (name: string) => boolean): unknown[] {
  return values.isUnknown(key) ? read(values, key) : Object.entries(values.map(key)).filter(([name]) => isRead(name));
}

function readContainer(container: Values): unknown[] {
  return [
    read(container, 'port', 'env_from'),
    container.texts('args').filter((argument) => READ_ARGUMENTS.test(argument)),
    readBlocks(container, 'env', (variable) =>
      isReadVariable(variable.text('name') ?? '') ? read(variable, 'name', 'value', 'value_from') : [],
    ),
  ];
}

function readPod(pod: Values): unknown[] {
  return [
    read(pod, ...POD_FIELDS),
    readBlocks(pod, 'affinity', (affinity) => readBlocks(affinity, 'node_affinity', (each) => read(each, REQUIRED))),
    readBlocks(pod, 'volume', (volume) => read(volume, 'secret', 'projected').flat().filter(Boolean)),
    readBlocks(pod, 'container', readContainer),
  ];
}

function readAnnotations(metadata: Values): unknown[] {
  return readMap(metadata, 'annotations', (name) => READ_ANNOTATIONS.test(name));
}

/** Of a workload's size, only whether it has any pod decides a connection. */
function readWorkload(spec: Values): unknown[] {
  return [
    spec.isUnknown('replicas') ? read(spec, 'replicas') : spec.number('replicas') === 0,
    readBlocks(spec, 'template', (template) => [
      readBlocks(template, 'metadata', (each) => [readMap(each, 'labels', isLastingLabel), readAnnotations(each)]),
      readBlocks(template, 'spec', readPod),
    ]),
  ];
}

function readObject(values: Values): unknown[] {
  const isWorkload = /^kubernetes_(deployment|daemon_?set)/.test(values.resource.type);
  return [
    readBlocks(values, 'metadata', readAnnotations),
    isWorkload ? readBlocks(values, 'spec', readWorkload) : read(values, 'spec', 'webhook'),
  ];
}

/** Whether an update of an object, in a resource of its own type, leaves all that the rules read of it. */
export function keepsObject({ resource, before, after }: Change): boolean {
  if (resource.action !== 'update' || !before || !after || !/^kubernetes_(?!manifest)/.test(resource.type))
    return false;
  return isDeepStrictEqual(readObject(before), readObject(after));
}
