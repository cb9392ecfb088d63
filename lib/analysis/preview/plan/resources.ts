import { isDeepStrictEqual } from 'node:util';
import { type Fields, isFields } from '../../../model/snapshot/files/listing.js';
import type { Edit } from '../proposal.js';
import { ADDRESS, type PlanDocument, type ResourceChange, type StateModule } from './document.js';

export type PathSegment = string | number;

/** `none` leaves AWS as it is: a no-op, a move, a plain import or a `removed` block. `other` is newer than this code. */
export type Action = Edit['action'] | 'none' | 'read' | 'other';

/** One instance of a resource or data source. */
export interface Resource {
  address: string;
  /** The address of its module instance; empty in the root module. */
  module: string;
  /** Its address in its module's configuration. */
  block: string;
  type: string;
  index?: PathSegment;
  isData: boolean;
  action: Action;
  before?: Fields;
  after?: Fields;
  /** These three mirror the values, with `true` where it applies. */
  unknown?: unknown;
  beforeSensitive?: unknown;
  afterSensitive?: unknown;
}

const ACTIONS = new Map<string, Action>([
  ['no-op', 'none'],
  ['forget', 'none'],
  ['read', 'read'],
  ['create', 'create'],
  ['create,forget', 'create'],
  ['update', 'update'],
  ['delete', 'delete'],
  ['create,delete', 'replace'],
]);

/** Splits an address or a reference, such as `module.a["b"].c[0].id`. */
export function stepsOf(address: string): PathSegment[] {
  return Array.from(address.matchAll(/\[(\d+)\]|\["((?:[^"\\]|\\.)*)"\]|[^.[\]]+/g), ([name, index, key]) =>
    index === undefined ? (key?.replace(/\\(.)/g, '$1') ?? name) : Number(index),
  );
}

function identityOf(address: string): Omit<Resource, 'action'> {
  const [, module = '', block = '', type = '', index = ''] = ADDRESS.exec(address) ?? [];
  const isData = !block.startsWith(`${type}.`);
  return { address, module: module.slice(0, -1), block, type, index: stepsOf(index)[0], isData };
}

export function fromChange(resource: ResourceChange): Resource {
  const { actions, before, after, after_unknown, before_sensitive, after_sensitive } = resource.change;
  const action = ACTIONS.get(actions.toSorted().join()) ?? 'other';
  // What stays keeps its id, whichever side gives it.
  const kept = action === 'update' || action === 'none' ? { id: before?.id ?? after?.id } : undefined;
  const earlier = action === 'create' ? undefined : (before ?? (action === 'none' ? after : undefined));
  return {
    ...identityOf(resource.address),
    ...(resource.deposed && { address: `${resource.address} (deposed object ${resource.deposed})` }),
    action,
    before: earlier ? { ...earlier, ...kept } : undefined,
    after: action === 'delete' ? undefined : { ...(action === 'none' ? earlier : after), ...kept },
    unknown: after_unknown,
    beforeSensitive: before_sensitive,
    afterSensitive: action === 'none' ? before_sensitive : after_sensitive,
  };
}

function fromState({ resources = [], child_modules = [] }: StateModule): Resource[] {
  const own = resources.map(
    ({ address, values, sensitive_values }): Resource => ({
      ...identityOf(address),
      action: 'none',
      before: values ?? undefined,
      after: values ?? undefined,
      beforeSensitive: sensitive_values,
      afterSensitive: sensitive_values,
    }),
  );
  return [...own, ...child_modules.flatMap(fromState)];
}

/** Data sources that were read while planning, and what `-target` left out, are only in the prior state. */
export function resourcesOf(document: PlanDocument): Resource[] {
  const changes = (document.resource_changes ?? []).map(fromChange);
  const listed = new Set(changes.map(({ address }) => address));
  const others = fromState(document.prior_state?.values?.root_module ?? {});
  return [...changes, ...others.filter(({ address }) => !listed.has(address))];
}

export function valueAt(value: unknown, path: readonly PathSegment[]): unknown {
  return path.reduce<unknown>(
    (inner, step) =>
      typeof inner === 'object' && inner !== null && Object.hasOwn(inner, step) ? (inner as Fields)[step] : undefined,
    value,
  );
}

/** Every string, number and boolean within a value. */
export function leavesOf(value: unknown): unknown[] {
  return isFields(value) || Array.isArray(value) ? Object.values(value).flatMap(leavesOf) : [value];
}

/** True when the value at the path, one that holds it, or one within it is marked. */
export function isMarked(marks: unknown, path: readonly PathSegment[]): boolean {
  return (
    path.some((_, length) => valueAt(marks, path.slice(0, length)) === true) ||
    leavesOf(valueAt(marks, path)).includes(true)
  );
}

const COSMETIC = /^(tags|tags_all|description|timeouts|addon_version|modified_at|resolve_conflicts\w*)$/;

export function differences(before: Fields, after: Fields): string[] {
  return Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
}

/** The arguments that an update changes, except those that decide no connection. */
export function changedKeys({ before = {}, after = {} }: Resource): string[] {
  return differences(before, after).filter((key) => !COSMETIC.test(key));
}
