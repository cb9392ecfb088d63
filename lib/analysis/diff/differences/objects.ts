import { qualifiedName } from '../../../engine/cluster/workloads/pods.js';
import { callsThatChange, nameInCalls, TAG_CALLS } from '../../../model/changing-calls.js';
import type { RecordedCall } from '../../../model/findings/cause.js';
import { DATA_PARTS } from '../../../model/snapshot/data-hosts.js';
import { fieldsOf } from '../../../model/snapshot/files/listing.js';
import { definitionOf, type ItemOf, PART_NAMES, type PartName } from '../../../model/snapshot/parts.js';
import type { Metadata } from '../../../model/snapshot/schemas/metadata.js';
import { groupBy, sortedUnique } from '../../../util/collections.js';
import { nameSome } from '../../../util/text.js';
import type { Difference, Draft, Sides } from '../difference.js';
import { canonical, type FieldChange, fieldChanges, pathLabel, reverted } from '../fields.js';
import { isTakenAsNone, type Pair, pairsOf } from '../pairs.js';
import { actionOf, describeField, describePresence, valueLabel } from '../wording.js';
import { restoreTemplatesOf, templateGloss } from './launch-templates.js';
import { RULE_FIELDS } from './network.js';
import { restoreGroupsOf, restoreInterfacesOf } from './restore.js';

/** What the API server saw happen. It is evidence, and never a cause. */
export const OBSERVED_PARTS = [
  'events',
  'controlPlaneLogs',
  'apiProbes',
  'metricSamples',
] as const satisfies PartName[];

/** Every other part is compared field by field, a new one too. */
const COMPARED_ELSEWHERE: ReadonlySet<PartName> = new Set<PartName>([
  ...OBSERVED_PARTS,
  ...(['networkInterfaces', 'instances', 'instanceTypes', 'nodes', 'pods', 'deployments', 'daemonSets'] as const),
  ...(['services', 'endpointSlices', 'webhookHandshakes', 'launchTemplateVersions', 'leases', 'targetHealth'] as const),
]);

/** One of these that comes or goes matters only through the subnets that move to or from it. */
const ASSOCIATED: ReadonlySet<PartName> = new Set(['networkAcls', 'routeTables']);
const ROUTINE_FIELDS = /^(GroupName|AvailableIpAddressCount|scalingConfig\.desiredSize|status)$/;
const SINGULARS: Partial<Record<PartName, string>> = {
  cluster: 'cluster',
  dhcpOptions: 'DHCP option set',
  vpcAttributes: 'VPC',
  handshakes: 'the TLS handshake with the API endpoint from',
};

interface Identity {
  resource: string;
  label: string;
  names: string[];
}

function identityOf<Name extends PartName>(name: Name, { key, any }: Pair<ItemOf<Name>>): Identity {
  const { resource, label: plural } = definitionOf(name);
  const { metadata, name: clusterName, VpcId } = fieldsOf(any);
  if (!resource) {
    const id = String({ cluster: clusterName, vpcAttributes: VpcId }[name as string] ?? key);
    const noun = SINGULARS[name] ?? plural.replace(/ies$/, 'y').replace(/s$/, '');
    return { resource: id, label: `${noun} ${id}`, names: [id, ...id.split('/', 1)] };
  }
  const own = metadata as Metadata;
  const label = `${resource.kind} ${qualifiedName(own)}`;
  const called = Array.from(JSON.stringify(any).matchAll(/"service":\{"namespace":"([^"]+)","name":"([^"]+)"/g));
  const services = sortedUnique(called.map(([, namespace, service]) => `${namespace}/${service}`));
  // A policy that blocks by allowing nothing is not always named, but its namespace is.
  return {
    resource: label,
    label,
    names: [...services, qualifiedName(own), ...(own.namespace ? [`${own.namespace}/`] : [])],
  };
}

function recordOf<Name extends PartName>(
  sides: Sides,
  name: Name,
  pair: Pair<ItemOf<Name>>,
  kind: string,
  change?: FieldChange,
): RecordedCall {
  const called = nameInCalls(name, pair.any)?.name;
  const ids = [...new Set([...identityOf(name, pair).names, ...(called ? [called] : [])])];
  const [field, tag] = change?.path ?? [];
  if (field === 'Tags') return { names: [...TAG_CALLS], ids, details: typeof tag === 'object' ? [String(tag.is)] : [] };
  const names = callsThatChange(name, kind);
  // Node groups and add-ons of other clusters have the same names.
  return { names, ids, details: names[0]?.startsWith('eks:') ? [sides.after.snapshot.name] : [] };
}

/** What is worth saying of an object that was created or deleted. */
function contentOf(name: PartName, item: unknown): string | undefined {
  const { specs, spec = specs, ServiceName } = fieldsOf(item);
  if (name === 'vpcEndpoints') return `the service ${ServiceName}`;
  return /NetworkPolicy$|^ENIConfig$/.test(definitionOf(name).resource?.kind ?? '')
    ? `the spec ${valueLabel(spec)}`
    : undefined;
}

/** What an earlier object names must be there too. Of its groups, only those in the value that is put back. */
function restoreNamed(draft: Draft, sides: Sides, object: unknown, value: unknown): void {
  restoreGroupsOf(draft, sides, value);
  restoreInterfacesOf(draft, sides, object);
  restoreTemplatesOf(draft, sides, object);
}

function presence<Name extends PartName>(sides: Sides, name: Name, pair: Pair<ItemOf<Name>>): Difference {
  const { label, ...identity } = identityOf(name, pair);
  const revert = (draft: Draft): void => {
    draft.restore(name, pair);
    restoreNamed(draft, sides, pair.before, pair.before);
  };
  const words = describePresence(label, !pair.before, contentOf(name, pair.any));
  if (isTakenAsNone(sides.before, name))
    words.description += ` The earlier snapshot has no ${definitionOf(name).label}, which is taken to mean that there were none.`;
  // A data service is read only while the cluster names it.
  const routine = DATA_PARTS.has(name) || undefined;
  if (routine)
    words.description = `${label} ${pair.before ? 'is gone, or no longer in use' : 'is new, or newly in use'}.`;
  const recordedAs = recordOf(sides, name, pair, actionOf(pair));
  return { kind: actionOf(pair), ...identity, ...words, recordedAs, routine, depth: 'object', revert };
}

interface Edit extends Identity {
  change: FieldChange;
  gloss: string;
  recordedAs: RecordedCall;
  revert: Difference['revert'];
}

function edits<Name extends PartName>(sides: Sides, name: Name, pair: Pair<ItemOf<Name>>): Edit[] {
  // A policy that was stored without its rules cannot be compared with one that has them.
  if (fieldsOf(pair.before).whole !== fieldsOf(pair.after).whole) return [];
  const isOwnField = ({ path: [first] }: FieldChange): boolean =>
    !RULE_FIELDS.test(String(first)) && !(name === 'apiServices' && first === 'status');
  const changes = fieldChanges(pair.before, pair.after).filter(isOwnField);
  if (changes.length === 0) return [];
  const identity = identityOf(name, pair);
  return changes.map((change) => ({
    ...identity,
    change,
    recordedAs: recordOf(sides, name, pair, 'changed', change),
    gloss: /launchTemplate/i.test(pathLabel(change.path)) ? templateGloss(sides, pair) : '',
    revert: (draft: Draft): void => {
      draft.update(name, pair.any, (item) => reverted(item, [change]));
      restoreNamed(draft, sides, pair.before, change.before);
    },
  }));
}

/** One new CA is written to every webhook and CRD of a Service, and is one change. */
function editKey({ label, names: [service], change }: Edit): string {
  const isBundle = change.path.at(-1) === 'caBundle';
  return isBundle
    ? canonical({ service, from: change.before, to: change.after })
    : `${label} ${pathLabel(change.path)}`;
}

function joined(same: [Edit, ...Edit[]]): Difference {
  const [{ resource, change, gloss, recordedAs }] = same;
  const field = same.length > 1 ? 'caBundle' : pathLabel(change.path);
  const words = describeField(nameSome(same.map(({ label }) => label)), change, field);
  return {
    kind: 'changed',
    resource,
    ...words,
    description: words.description + gloss,
    recordedAs,
    depth: 'setting',
    names: same.flatMap(({ names }) => names),
    routine: ROUTINE_FIELDS.test(field),
    revert: (draft: Draft): void => {
      for (const { revert } of same) revert(draft);
    },
  };
}

/** Objects that were created or deleted, and each field that changed in the others. */
export function objectDifferences(sides: Sides): Difference[] {
  const found = PART_NAMES.filter((name) => !COMPARED_ELSEWHERE.has(name)).flatMap((name) =>
    pairsOf(sides, name).map((pair) => ({ name, pair, isInBoth: Boolean(pair.before && pair.after) })),
  );
  const edited = found.flatMap(({ name, pair, isInBoth }) => (isInBoth ? edits(sides, name, pair) : []));
  return [
    ...Array.from(groupBy(edited, editKey).values(), joined),
    ...found.flatMap(({ name, pair, isInBoth }) =>
      isInBoth || ASSOCIATED.has(name) ? [] : presence(sides, name, pair),
    ),
  ];
}
