import { basename } from 'node:path';
import { groupBy } from '../../../util/collections.js';
import { InputError } from '../../../util/errors.js';
import { PART_NAMES, PARTS, type PartName } from '../parts.js';
import { isOtherPolicyKind } from '../policy-kinds.js';
import { isCoreDnsConfig } from '../schemas/dns.js';
import { type Fields, fieldsOf, itemsOf, type Listing } from './listing.js';

const GROUP_ALIASES: Record<string, string> = { 'projectcalico.org': 'crd.projectcalico.org', 'events.k8s.io': '' };
const LEGACY_ENDPOINTS = '/Endpoints';

const PART_OF_TYPE = new Map(
  PART_NAMES.flatMap((part): [string, PartName][] => {
    const { resource } = PARTS[part];
    return resource && part !== 'corefiles' ? [[`${resource.group}/${resource.kind}`, part]] : [];
  }),
);

function typeOf(apiVersion: unknown, kind: unknown): string {
  const group = String(apiVersion).includes('/') ? (String(apiVersion).split('/')[0] ?? '') : '';
  return `${GROUP_ALIASES[group] ?? group}/${String(kind)}`;
}

function looseSpelling(type: string): string {
  return type
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '');
}

/** An object that is passed over for a slip in its kind would take its faults with it. */
function refuseMisspelt(file: string, type: string): void {
  const meant = [...PART_OF_TYPE.keys()].find((known) => looseSpelling(known) === looseSpelling(type));
  const [kind, meantKind] = [type, meant].map((each) => each?.split('/')[1]);
  if (meant) throw new InputError(`${file}: there is no kind ${kind}. Write it as ${meantKind}.`);
}

function slicesOfEndpoints(endpoints: unknown): Fields[] {
  const { metadata, subsets } = fieldsOf(endpoints);
  const { name, namespace } = fieldsOf(metadata);
  const convert = (addresses: unknown, ready: boolean): Fields[] =>
    itemsOf(addresses).map((each) => ({ ...fieldsOf(each), addresses: [fieldsOf(each).ip], conditions: { ready } }));
  return itemsOf(subsets)
    .map(fieldsOf)
    .map(({ addresses, notReadyAddresses, ports }, index) => ({
      metadata: { name: `${name}-${index}`, namespace, labels: { 'kubernetes.io/service-name': name } },
      endpoints: [...convert(addresses, true), ...convert(notReadyAddresses, false)],
      ports,
    }));
}

/** kubectl's empty `List` does not say what it lists, so only the file's name can. */
function typesNamedBy(file: string): string[] {
  const words = basename(file)
    .toLowerCase()
    .split(/[^a-z0-9]+/);
  const named = (word: string): boolean => words.includes(word) || words.slice(0, -1).join('') === word;
  return [...PART_OF_TYPE].flatMap(([type, part]) => {
    const { kind = '', plural = '', custom } = PARTS[part].resource ?? {};
    return !custom && (named(kind.toLowerCase()) || named(plural)) ? [type] : [];
  });
}

function itemsByType(file: string, document: Fields): Map<string, unknown[]> {
  const kind = String(document.kind);
  if (!kind.endsWith('List')) {
    if ('items' in document && looseSpelling(kind).endsWith('list'))
      throw new InputError(`${file}: there is no kind ${JSON.stringify(kind)}. The kind of a list ends in List.`);
    return new Map([[typeOf(document.apiVersion, kind), [document]]]);
  }
  if (!('items' in document))
    throw new InputError(`${file}: the ${kind} has no items, so it is cut off. Save it again.`);
  const items = itemsOf(document.items);
  if (kind !== 'List') return new Map([[typeOf(document.apiVersion, kind.slice(0, -'List'.length)), items]]);
  if (items.length === 0) return new Map(typesNamedBy(file).map((type) => [type, []]));
  return groupBy(items, (item) => {
    const { apiVersion, kind: itemKind } = fieldsOf(item);
    if (apiVersion && itemKind) return typeOf(apiVersion, itemKind);
    throw new InputError(`${file}: an item of the List has no kind or apiVersion. Use the command's unchanged output.`);
  });
}

/** Undefined when the document is not Kubernetes output. Kinds that no rule reads are passed over. */
export function kubernetesListings(file: string, document: Fields): Listing[] | undefined {
  if (typeof document.apiVersion !== 'string') return undefined;
  if (document.kind === undefined) {
    // kubectl's YAML puts `kind` after `items`, so this is the only sign of a cut.
    throw new InputError(`${file}: the document has no kind, so it is cut off. Save it again.`);
  }
  if (document.kind === 'Status') {
    throw new InputError(
      `${file}: this is a saved error (${String(document.message)}). Fix it and save the output again.`,
    );
  }
  const { continue: nextPage, resourceVersion } = fieldsOf(document.metadata);
  const single = !String(document.kind).endsWith('List');
  const paging = { truncated: Boolean(nextPage), series: String(resourceVersion ?? ''), single };
  return [...itemsByType(file, document)].flatMap(([type, items]): Listing[] => {
    if (type === LEGACY_ENDPOINTS) {
      return [{ part: 'endpointSlices', items: items.flatMap(slicesOfEndpoints), ...paging, fallback: true }];
    }
    const [group = '', kind = ''] = type.split('/');
    const part = isOtherPolicyKind(group, kind) ? 'otherPolicies' : PART_OF_TYPE.get(type);
    if (!part) refuseMisspelt(file, type);
    const own = part === 'configMaps' ? items.filter((item) => isCoreDnsConfig(fieldsOf(fieldsOf(item).metadata))) : [];
    const corefiles: Listing[] = own.length > 0 ? [{ part: 'corefiles', items: own, truncated: false }] : [];
    return part ? [...corefiles, { part, items, ...paging }] : [];
  });
}
