import { isDeepStrictEqual } from 'node:util';
import type { ChangeKind } from '../../../engine/rules/rule.js';
import { type Fields, isFields } from '../../../model/snapshot/files/listing.js';
import { InputError } from '../../../util/errors.js';
import { parseYamlDocuments } from '../../../util/yaml.js';
import { isOfCluster } from './cluster.js';
import type { Draft } from './draft.js';
import { changedKeys } from './resources.js';
import type { Change, Values } from './values.js';

/** How many pods an add-on has, how large they are, how they roll and what they log, which decides no connection. */
const HARMLESS =
  /^(replicaCount|replicas|resources|autoScaling|podDisruptionBudget|topologySpreadConstraints|updateStrategy|podAnnotations|logLevel|enable(PolicyEvent|CloudWatch)Logs)$/;

/** Their charts hold no webhook, aggregated API or conversion, and no connection that is checked depends on them. */
const SELF_CONTAINED = /^(aws-(ebs|efs|fsx|mountpoint-s3)-csi-driver|eks-node-monitoring-agent|external-dns)$/;
/** It brings no webhook either, but pods reach AWS through it once it is there. */
const POD_IDENTITY = 'eks-pod-identity-agent';
const AFFECTED = new Map<string, ChangeKind>([
  ['vpc-cni', 'network'],
  ['kube-proxy', 'network'],
  ['coredns', 'dns-readiness'],
  [POD_IDENTITY, 'egress'],
]);

function nameOf({ before, after }: Change): string {
  return (before ?? after)?.text('addon_name') ?? '';
}

/** Any other add-on may bring a webhook, as a chart may. */
export function affectedByAddon(change: Change): ChangeKind {
  return AFFECTED.get(nameOf(change)) ?? 'install';
}

function withoutHarmless(settings: Fields): Fields {
  const kept = Object.entries(settings).flatMap(([key, value]): [string, unknown][] => {
    // No replicas is an outage, and not a size.
    if (HARMLESS.test(key) && String(value) !== '0') return [];
    const inner = isFields(value) ? withoutHarmless(value) : value;
    return isDeepStrictEqual(inner, {}) ? [] : [[key, inner]];
  });
  return Object.fromEntries(kept);
}

/** EKS takes JSON or YAML. Undefined for text that is neither. */
function settingsOf(values: Values): Fields | undefined {
  try {
    const [settings = {}] = parseYamlDocuments(values.resource.address, values.text('configuration_values') ?? '');
    return isFields(settings) ? withoutHarmless(settings) : undefined;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function changesOnly({ resource, after }: Change, keys: RegExp): boolean {
  const isKnown = resource.action === 'update' && !after?.isUnknown('configuration_values');
  return isKnown && changedKeys(resource).every((key) => keys.test(key));
}

/** The settings before and after, when they can be read and nothing else changes. */
export function settingsChange(change: Change): [Fields, Fields] | undefined {
  if (!changesOnly(change, /^(configuration_values|preserve)$/)) return undefined;
  const [before, after] = [change.before, change.after].map((values) => values && settingsOf(values));
  return before && after && [before, after];
}

/** Whether a change to an `aws_eks_addon` leaves every connection as it is. */
export function keepsAddon(change: Change): boolean {
  const { resource, before, after } = change;
  if (resource.action === 'replace' && after?.differsFrom(before, 'addon_name')) return false;
  if (SELF_CONTAINED.test(nameOf(change)) || (nameOf(change) === POD_IDENTITY && !before)) return true;
  if (resource.action === 'delete') return before?.flag('preserve') === true;
  const settings = settingsChange(change);
  return settings ? isDeepStrictEqual(...settings) : changesOnly(change, /^preserve$/);
}

/** `apply` gives false for a change to the add-on that is still to be reported. */
export function applyToAddon(draft: Draft, name: string, apply: (draft: Draft, change: Change) => boolean): void {
  for (const change of draft.changing('aws_eks_addon')) {
    const { before, resource } = change;
    if (before?.text('addon_name') === name && isOfCluster(draft, before) && apply(draft, change))
      draft.applied.add(resource);
  }
}
