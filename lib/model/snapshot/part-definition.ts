import type * as z from 'zod';
import type { Metadata } from './schemas/metadata.js';

export type Side = 'aws' | 'kubernetes';

export interface KubernetesResource {
  /** Empty for the core group. */
  group: string;
  version: string;
  kind: string;
  plural: string;
  /** Defined by an add-on's CRD, so a 404 means that there are none. */
  custom?: true;
  /** Never listed: only single objects are read, by name. */
  byName?: true;
}

export interface PartDefinition<Item> {
  side: Side;
  label: string;
  required: boolean;
  /** A role or snapshot may lack it. What needs it is then not enabled, which is neither unknown nor a pass. */
  extra?: true;
  /** A cluster has an item or an entry for each pod, so it pays to compile the schema, which must accept no null. */
  perPod?: true;
  schema: z.ZodType<Item>;
  /** Two items with one key are copies of one object. */
  keyOf(item: Item): string;
  /** Drops the items that no rule reads. */
  keep?(item: Item): boolean;
  /** The field that holds the items in a reply of the AWS CLI, or in a file of our own. */
  field?: string;
  resource?: KubernetesResource;
}

export function reply<Item>(
  label: string,
  field: string,
  schema: z.ZodType<Item>,
  key: keyof Item | ((item: Item) => string),
  side: Side = 'aws',
): PartDefinition<Item> {
  const keyOf = typeof key === 'function' ? key : (item: Item): string => String(item[key]);
  return { side, label, required: false, schema, keyOf, field };
}

export function objects<Item extends { metadata: Metadata }>(
  apiVersion: string,
  kind: string,
  plural: string,
  schema: z.ZodType<Item>,
  traits: Pick<KubernetesResource, 'custom' | 'byName'> = {},
): PartDefinition<Item> {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return {
    side: 'kubernetes',
    label: traits.custom ? `${plural}.${group}` : kind.slice(0, -1) + plural.slice(kind.length - 1),
    required: false,
    schema,
    keyOf: ({ metadata }: Item): string => `${metadata.namespace ?? ''}/${metadata.name}`,
    resource: { group, version, kind, plural, ...traits },
  };
}

export function required<Item>(definition: PartDefinition<Item>): PartDefinition<Item> {
  return { ...definition, required: true };
}

export function extra<Item>(definition: PartDefinition<Item>): PartDefinition<Item> {
  return { ...definition, extra: true };
}

export function perPod<Item>(definition: PartDefinition<Item>): PartDefinition<Item> {
  return { ...definition, perPod: true };
}

export function only<Item>(definition: PartDefinition<Item>, keep: (item: Item) => boolean): PartDefinition<Item> {
  return { ...definition, keep };
}
