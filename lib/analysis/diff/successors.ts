import type { ConfigurationChange } from '../../model/findings/cause.js';
import { resourcesOf } from '../../model/findings/evidence.js';
import { subjectLabel } from '../../model/findings/identity.js';
import type { Finding } from '../../model/findings/types.js';
import { editSnapshot } from '../../model/snapshot/draft.js';
import { type ItemOf, PART_NAMES, PARTS, type PartName } from '../../model/snapshot/parts.js';
import { itemsIn, type Snapshot } from '../../model/snapshot/snapshot.js';
import { groupBy, sortedUnique } from '../../util/collections.js';
import type { VerdictChange } from './types.js';

// Terraform replaces a security group or a route table for the least reason. Compared by id, every rule in it and every
// reference to it would have changed. So the earlier snapshot is given the ids of the resources that took over.

/** Old ids to new ones. */
export type Successors = ReadonlyMap<string, string>;

const AWS_ID = /\b(?:vpc|subnet|sg|acl|rtb|nat|igw|eigw|vpce|dopt|lt|pl)-[0-9a-z]+\b/g;
const HOLDS_IDS: readonly PartName[] = [
  ...PART_NAMES.filter((name) => PARTS[name].side === 'aws' && name !== 'controlPlaneLogs'),
  ...(['eniConfigs', 'ec2NodeClasses', 'autoNodeClasses'] as const),
];
const GENERATED_SUFFIX = /[-_]?\d{6,}[0-9a-f]*$/;

type Role = (snapshot: Snapshot) => { id: string; role: unknown[] }[];

function roleIn<Name extends PartName>(
  name: Name,
  describe: (item: ItemOf<Name>) => [id: string | undefined, ...role: unknown[]],
): Role {
  return (snapshot) =>
    snapshot.parts[name].status === 'complete'
      ? itemsIn(snapshot, name).flatMap((item) => {
          const [id, ...role] = describe(item);
          return id === undefined || role.includes(undefined) ? [] : { id, role };
        })
      : [];
}

/** What makes one resource stand in for another. Each may name the ids that those before it have matched. */
const ROLES: readonly Role[] = [
  roleIn('cluster', ({ resourcesVpcConfig: config }) => [config?.vpcId]),
  roleIn('cluster', ({ resourcesVpcConfig: config }) => [config?.clusterSecurityGroupId]),
  roleIn('vpcs', (vpc) => [vpc.DhcpOptionsId, vpc.VpcId]),
  roleIn('subnets', (subnet) => [subnet.SubnetId, subnet.VpcId, subnet.CidrBlock]),
  roleIn('securityGroups', (group) => [group.GroupId, group.VpcId, group.GroupName?.replace(GENERATED_SUFFIX, '')]),
  roleIn('natGateways', (nat) => [nat.NatGatewayId, nat.SubnetId]),
  roleIn('internetGateways', (gateway) => [gateway.InternetGatewayId, gateway.Attachments[0]?.VpcId]),
  roleIn('egressOnlyInternetGateways', (each) => [each.EgressOnlyInternetGatewayId, each.Attachments[0]?.VpcId]),
  roleIn('vpcEndpoints', (each) => [each.VpcEndpointId, each.VpcId, each.ServiceName, each.VpcEndpointType]),
  roleIn('prefixLists', (list) => [list.PrefixListId, list.PrefixListName]),
  roleIn('launchTemplateVersions', (each) => [
    each.LaunchTemplateId,
    each.LaunchTemplateName?.replace(GENERATED_SUFFIX, ''),
  ]),
  roleIn('networkAcls', (acl) => [acl.NetworkAclId, acl.VpcId, acl.IsDefault || undefined]),
  roleIn('networkAcls', (acl) => [acl.NetworkAclId, ...acl.Associations.map(({ SubnetId }) => SubnetId), acl.VpcId]),
  roleIn('routeTables', (table) => [
    table.RouteTableId,
    table.VpcId,
    table.Associations.find(({ Main }) => Main)?.Main,
  ]),
  roleIn('routeTables', (table) => [
    table.RouteTableId,
    ...table.Associations.map(({ SubnetId }) => SubnetId),
    table.VpcId,
  ]),
];

function idsIn(snapshot: Snapshot): Set<string> {
  const ids = new Set<string>();
  for (const name of HOLDS_IDS)
    for (const item of itemsIn(snapshot, name)) for (const id of JSON.stringify(item).match(AWS_ID) ?? []) ids.add(id);
  return ids;
}

/** The value itself, if it holds none of the old ids. */
export function renamed<Value>(value: Value, successors: Successors): Value {
  const text = JSON.stringify(value);
  const next = text.replace(AWS_ID, (id) => successors.get(id) ?? id);
  return next === text ? value : (JSON.parse(next) as Value);
}

/** A resource that is still named somewhere, as by a route to a deleted gateway, has no successor. */
export function successorsOf(old: Snapshot, current: Snapshot): Successors {
  const successors = new Map<string, string>();
  let known: [Set<string>, Set<string>] | undefined;
  const isOnlyIn = (side: 0 | 1, id: string): boolean => {
    known ??= [idsIn(old), idsIn(current)];
    return !known[1 - side]?.has(id);
  };
  for (const rolesIn of ROLES) {
    const [was, is] = [rolesIn(old), rolesIn(current)];
    const [stays, taken] = [new Set(is.map(({ id }) => id)), new Set(successors.values())];
    const gone = was.filter(({ id }) => !stays.has(id) && !successors.has(id) && isOnlyIn(0, id));
    if (gone.length === 0) continue;
    const byRole = (items: typeof was): Map<string, typeof was> =>
      groupBy(items, ({ role }) => renamed(role, successors).map(String).sort().join());
    const heirs = byRole(is.filter(({ id }) => !taken.has(id) && isOnlyIn(1, id)));
    for (const [role, holders] of byRole(gone)) {
      const [[from, ...rivals], [to, ...others]] = [holders, heirs.get(role) ?? []].map((some) => [
        ...new Set(some.map(({ id }) => id)),
      ]) as [string[], string[]];
      if (from && to && rivals.length + others.length === 0) successors.set(from, to);
    }
  }
  return successors;
}

export function withSuccessors(old: Snapshot, successors: Successors): Snapshot {
  if (successors.size === 0) return old;
  return editSnapshot(old, (draft) => {
    for (const name of HOLDS_IDS) draft.updateAll(name, (item) => renamed(item, successors));
  });
}

/** Ids are listed in their own order, which a renaming may change. */
function likenessOf(finding: Finding): string {
  const { rule, fault, state, subject } = finding;
  const ids = sortedUnique(resourcesOf(finding).flatMap((name) => name.match(AWS_ID) ?? []));
  return JSON.stringify([rule, fault, state, subjectLabel(subject).replace(AWS_ID, ''), ids]);
}

/** Speaks of the earlier snapshot in its own ids again, and says where a cause lies in a resource that was replaced. */
export function withTrueIds(
  changes: VerdictChange[],
  successors: Successors,
  earlierFindings: () => Finding[],
): VerdictChange[] {
  if (successors.size === 0) return changes;
  const predecessors = new Map([...successors].map(([from, to]) => [to, from]));
  const noted = (change: ConfigurationChange): ConfigurationChange => {
    const replaced = predecessors.get(change.resource);
    return replaced
      ? { ...change, description: `${change.description} ${change.resource} replaced ${replaced}.` }
      : change;
  };
  const isPast = ({ status }: VerdictChange): boolean => status === 'cured' || status === 'unjudged';
  const earlier = changes.some((change) => isPast(change) && change.finding) ? earlierFindings() : [];
  return changes.map((change) => {
    const cause = { ...change.cause, changes: change.cause.changes.map(noted) };
    if (!isPast(change) || !change.finding) return { ...change, cause };
    const past = renamed(change.finding, predecessors);
    // A finding's id may be a hash of an id that was replaced.
    const finding =
      earlier.find(({ id }) => id === past.id) ?? earlier.find((each) => likenessOf(each) === likenessOf(past)) ?? past;
    return { ...change, subject: finding.subject, summary: finding.summary, finding, cause };
  });
}
