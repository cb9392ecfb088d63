import * as z from 'zod';
import { derived } from '../../util/collections.js';
import { InputError } from '../../util/errors.js';
import type { Gke } from './files/gcloud-output.js';
import type { Side } from './part-definition.js';
import { definitionOf, type ItemOf, PART_NAMES, type PartName } from './parts.js';
import { withoutNulls } from './schemas/common.js';
import { shareWith } from './sharing.js';

/** `absent`: nobody asked. `failed`: the read gave nothing, for a reason other than permission. */
export const PART_STATUSES = ['complete', 'partial', 'denied', 'failed', 'absent'] as const;
export type PartStatus = (typeof PART_STATUSES)[number];

/** An optional part that nobody asked for is taken as empty. One that was asked for and not read is not. */
export function leavesUnread(status: PartStatus, name: PartName): boolean {
  return status !== 'complete' && (status !== 'absent' || definitionOf(name).required);
}

export function leavesNotEnabled(status: PartStatus, name: PartName): boolean {
  return definitionOf(name).extra === true && (status === 'denied' || status === 'absent');
}

/** The step of enrolment for want of which a cluster let nothing be read. */
export const LACKS = ['access-entry', 'aws-auth', 'relay'] as const;
export type Lack = (typeof LACKS)[number];

export interface Part<Item> {
  status: PartStatus;
  /** Why the part is not complete, in words that say what to do about it. */
  reason?: string;
  lacks?: Lack;
  /** The files show that they are partial or mixed, which leaves the audit incomplete even for an optional part. */
  badInput?: true;
  items: Item[];
}

export type Parts = { [Name in PartName]: Part<ItemOf<Name>> };

/** One cluster's facts at one time. */
export interface Snapshot {
  name: string;
  /** Null when the AWS side is out of scope. */
  arn: string | null;
  collectedAt: string | null;
  /** A side that is out of scope is not missing: it was left out on purpose. */
  scope: Record<Side, boolean>;
  /** Set when only these namespaces are known to be listed whole, as in a snapshot made by hand. */
  listedNamespaces?: string[];
  /** Set while it is fresh from a kubeconfig. Never stored: a kubeconfig can run programs, so no file may choose one. */
  kubeconfig?: { file: string; context: string };
  /** Set for a GKE cluster, which is read only from gcloud's output. */
  gke?: Gke;
  parts: Parts;
}

/** A snapshot with every part absent. */
export function emptySnapshot(name: string, arn: string | null): Snapshot {
  const parts = Object.fromEntries(PART_NAMES.map((part) => [part, { status: 'absent', items: [] }]));
  return { name, arn, collectedAt: null, scope: { aws: true, kubernetes: true }, parts: parts as unknown as Parts };
}

export function itemsIn<Name extends PartName>({ parts }: Pick<Snapshot, 'parts'>, name: Name): ItemOf<Name>[] {
  return parts[name].items as ItemOf<Name>[];
}

/** For a snapshot that is still being read. A finished one is edited through a `SnapshotDraft`. */
export function setPart<Name extends PartName>(snapshot: Snapshot, name: Name, part: Part<ItemOf<Name>>): void {
  (snapshot.parts as Record<PartName, unknown>)[name] = part;
}

/** Validates a page of raw items and cuts them to the allow-list, so that nothing else is kept. */
export type FieldFilter<Name extends PartName> = (rawItems: readonly unknown[]) => ItemOf<Name>[];

/** Compiling a schema takes as long as parsing about this many pods without it. */
export const COMPILE_AFTER = 100;
const compiled = derived((schema: z.ZodType) => z.compile(schema, { strict: true }));

/** For the pages of one listing. Pods share what they have in common, so they must never be changed in place. */
export function createFieldFilter<Name extends PartName>(name: Name): FieldFilter<Name> {
  const { schema, perPod, keep, label } = definitionOf(name);
  let count = 0;
  let previous: ItemOf<Name> | undefined;
  const cut = (raw: unknown): ItemOf<Name> => {
    count++;
    const quick = perPod && count > COMPILE_AFTER ? (compiled(schema) as typeof schema).safeParse(raw) : undefined;
    const parsed = quick?.success ? quick : schema.safeParse(withoutNulls(raw), { jitless: true });
    if (!parsed.success) {
      const [issue] = parsed.error.issues;
      throw new InputError(
        `item ${count} of ${label} has a bad ${issue?.path.join('.') || 'value'}: ${issue?.message}`,
      );
    }
    previous = name === 'pods' ? shareWith(previous, parsed.data) : parsed.data;
    return previous;
  };
  return (rawItems) => (keep ? rawItems.map(cut).filter(keep) : rawItems.map(cut));
}

export function cutItems<Name extends PartName>(name: Name, rawItems: readonly unknown[]): ItemOf<Name>[] {
  return createFieldFilter(name)(rawItems);
}
