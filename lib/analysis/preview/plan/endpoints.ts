import { type KnownAfterApply, plannedId } from '../../../engine/network/planned.js';
import type { Route, VpcEndpoint } from '../../../model/snapshot/schemas/vpc.js';
import type { Draft } from './draft.js';
import { dropInterfaces } from './gateways.js';
import { defaultGroupId, groupsFor, regroup } from './groups.js';
import { editRoutes, tablesRouting } from './routes.js';
import { subnetsFor } from './subnets.js';
import type { Change, Values } from './values.js';

function unroute(draft: Draft, change: Change, { VpcEndpointId }: VpcEndpoint, tableIds?: readonly string[]): void {
  const isIts = (each: Route): boolean =>
    each.GatewayId === VpcEndpointId && each.DestinationPrefixListId !== undefined;
  for (const id of tablesRouting(draft, isIts)) {
    if (tableIds && !tableIds.includes(id)) continue;
    editRoutes(draft, id, (routes) => routes.filter((each) => !isIts(each)));
    draft.touch(change, id);
  }
}

function route(
  draft: Draft,
  change: Change,
  endpoint: VpcEndpoint,
  after: Values,
  key: string,
  except: readonly string[] = [],
): void {
  const { VpcEndpointId: GatewayId, ServiceName = '' } = endpoint;
  const { prefixLists, routeTables } = draft.parts;
  const DestinationPrefixListId =
    prefixLists.items.find(({ PrefixListName }) => PrefixListName === ServiceName)?.PrefixListId ??
    routeTables.items.flatMap(({ Routes }) => Routes).find((each) => each.GatewayId === GatewayId)
      ?.DestinationPrefixListId ??
    plannedId('pl', ServiceName);
  const tableIds = routeTables.items.flatMap(({ VpcId, RouteTableId }) =>
    VpcId === endpoint.VpcId ? RouteTableId : [],
  );
  const many = key.endsWith('s');
  for (const { id, whyUnknown } of draft.targets(after, key, { kind: 'rtb', many, computed: many }, tableIds)) {
    if (except.includes(id)) continue;
    const added: Route & KnownAfterApply = { DestinationPrefixListId, GatewayId, State: 'active', whyUnknown };
    editRoutes(draft, id, (routes) => [...routes, added]);
    draft.touch(change, id);
  }
}

function groupIdsOf({ Groups }: VpcEndpoint): string[] {
  return Groups.map(({ GroupId }) => GroupId);
}

function setGroups(draft: Draft, change: Change, endpoint: VpcEndpoint, groupIds: readonly string[]): void {
  const ids = groupIds.length > 0 ? groupIds : [defaultGroupId(draft) ?? []].flat();
  draft.touch(change, ...groupIdsOf(endpoint), ...ids);
  draft.patch('vpcEndpoints', endpoint, { Groups: ids.map((GroupId) => ({ GroupId })) });
  regroup(draft, endpoint.NetworkInterfaceIds, ids);
}

/** Its interfaces give way to the places where they may be. */
function setSubnets(draft: Draft, endpoint: VpcEndpoint, subnetIds: string[]): void {
  dropInterfaces(draft, endpoint.NetworkInterfaceIds);
  draft.patch('vpcEndpoints', endpoint, { SubnetIds: subnetIds, NetworkInterfaceIds: [] });
}

function configure(draft: Draft, change: Change, endpoint: VpcEndpoint, after: Values, before?: Values): void {
  draft.touch(change, endpoint.VpcEndpointId);
  if (endpoint.VpcEndpointType === 'Gateway') {
    const earlier = before?.texts('route_table_ids') ?? [];
    const kept = earlier.filter((id) =>
      draft.ids(after, 'route_table_ids', { kind: 'rtb', many: true, computed: true }).sure.includes(id),
    );
    const dropped = earlier.filter((id) => !kept.includes(id));
    unroute(draft, change, endpoint, dropped);
    route(draft, change, endpoint, after, 'route_table_ids', kept);
    return;
  }
  const PrivateDnsEnabled = after.flag('private_dns_enabled') ?? endpoint.PrivateDnsEnabled;
  const inboundOnly = after.blocks('dns_options')[0]?.flag('private_dns_only_for_inbound_resolver_endpoint');
  const DnsOptions =
    inboundOnly === undefined ? endpoint.DnsOptions : { PrivateDnsOnlyForInboundResolverEndpoint: inboundOnly };
  draft.patch('vpcEndpoints', endpoint, { PrivateDnsEnabled, DnsOptions });
  if (after.differsFrom(before, 'security_group_ids')) {
    const named = draft.ids(after, 'security_group_ids', { kind: 'sg', many: true, computed: true });
    setGroups(draft, change, endpoint, groupsFor(draft, after, named));
  }
  if (after.differsFrom(before, 'subnet_ids'))
    setSubnets(draft, endpoint, subnetsFor(draft, change, after, 'subnet_ids', 'egress'));
}

function applyEndpoint(draft: Draft, change: Change): void {
  const { resource, before, after } = change;
  const existing = draft.get('vpcEndpoints', before?.text('id'));
  if (before && !existing && draft.isInVpc(before)) {
    const unseen = `${resource.address} changes a VPC endpoint that was not collected`;
    if (draft.parts.vpcEndpoints.status === 'complete') draft.disagrees(change, draft.vpcId ?? '');
    else draft.markUnknown(change, 'plan-undecided', unseen, 'egress');
  }
  if (resource.action === 'update') {
    if (existing && after) configure(draft, change, existing, after, before);
    return;
  }
  if (existing) {
    draft.remove('vpcEndpoints', existing);
    dropInterfaces(draft, existing.NetworkInterfaceIds);
    unroute(draft, change, existing);
    draft.touch(change, existing.VpcEndpointId);
  }
  if (!after || !draft.isInVpc(after)) return;
  const ServiceName = after.text('service_name');
  if (after.isUnknown('service_name'))
    draft.markUnknown(change, 'plan-undecided', after.whyUnknown('service_name'), 'egress');
  const endpoint: VpcEndpoint = {
    VpcEndpointId: draft.idOf(resource),
    VpcId: draft.vpcId ?? '',
    VpcEndpointType: after.text('vpc_endpoint_type') ?? 'Gateway',
    ServiceName,
    State: 'available',
    RouteTableIds: [],
    SubnetIds: [],
    Groups: [],
    NetworkInterfaceIds: [],
  };
  draft.put('vpcEndpoints', endpoint);
  configure(draft, change, endpoint, after);
}

/** Adds what one of the association resources gives an endpoint, or takes it away. */
function applyAssociation(draft: Draft, change: Change, values: Values): void {
  const { type } = change.resource;
  const isAdded = values.side === 'after';
  for (const { id, whyUnknown } of draft.targets(
    values,
    'vpc_endpoint_id',
    { kind: 'vpce' },
    draft.keys('vpcEndpoints'),
  )) {
    const endpoint = draft.get('vpcEndpoints', id);
    if (!endpoint) continue;
    draft.touch(change, id);
    if (whyUnknown) draft.markUnknown(change, 'plan-undecided', whyUnknown, 'egress');
    else if (type.endsWith('private_dns')) {
      if (isAdded) draft.patch('vpcEndpoints', id, { PrivateDnsEnabled: values.flag('private_dns_enabled') });
    } else if (type.includes('route_table')) {
      if (isAdded) route(draft, change, endpoint, values, 'route_table_id');
      else unroute(draft, change, endpoint, values.texts('route_table_id'));
    } else if (type.includes('subnet')) {
      const named = draft.ids(values, 'subnet_id', { kind: 'subnet' });
      if (named.whyUnknown) draft.markUnknown(change, 'plan-undecided', named.whyUnknown, 'egress');
      setSubnets(draft, endpoint, [
        ...endpoint.SubnetIds.filter((each) => !named.sure.includes(each)),
        ...(isAdded ? named.sure : []),
      ]);
    } else {
      const named = groupsFor(draft, values, draft.ids(values, 'security_group_id', { kind: 'sg' }));
      const displaced = values.flag('replace_default_association') ? [defaultGroupId(draft) ?? []].flat() : [];
      const [gone, come] = isAdded ? [displaced, named] : [named, displaced];
      setGroups(draft, change, endpoint, [...groupIdsOf(endpoint).filter((each) => !gone.includes(each)), ...come]);
    }
  }
}

const ENDPOINT_ASSOCIATIONS = [
  'route_table_association',
  'subnet_association',
  'security_group_association',
  'private_dns',
].map((name) => `aws_vpc_endpoint_${name}`);

export function applyEndpoints(draft: Draft): void {
  const associations = draft.changing(...ENDPOINT_ASSOCIATIONS);
  for (const change of associations) if (change.before) applyAssociation(draft, change, change.before);
  for (const change of draft.changing('aws_vpc_endpoint')) applyEndpoint(draft, change);
  for (const change of associations) if (change.after) applyAssociation(draft, change, change.after);
}
