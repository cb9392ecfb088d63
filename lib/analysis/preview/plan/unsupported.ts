import { routeTarget } from '../../../engine/network/routes.js';
import type { ChangeKind } from '../../../engine/rules/rule.js';
import { isCoreDnsConfig } from '../../../model/snapshot/schemas/dns.js';
import { affectedByAddon, keepsAddon } from './addons.js';
import { isOfCluster } from './cluster.js';
import { type Draft, isDestroying } from './draft.js';
import { keepsObject } from './kubernetes.js';
import { changedKeys, leavesOf, type Resource } from './resources.js';
import { type Change, changeOf } from './values.js';

interface Unsupported {
  type: RegExp;
  /** The kinds of id by which it would bear on the cluster. Without them or `when`, it always may. */
  through?: RegExp;
  when?(draft: Draft, change: Change): boolean;
  affects?: ChangeKind | ((change: Change) => ChangeKind);
  hint?: string;
}

const USE_MANIFESTS = '; give what it installs to --with-manifests';

function ofCluster(draft: Draft, { before, after }: Change, nameKey?: string): boolean {
  return [before, after].some((values) => values && isOfCluster(draft, values, nameKey));
}

/** The API server cannot read what it has stored without its key. */
function losesClusterKey(draft: Draft, change: Change): boolean {
  const arn = change.before?.text('arn') ?? '';
  const usesIt = (cluster: Change): boolean =>
    ofCluster(draft, cluster, 'name') && Boolean(cluster.before?.texts('encryption_config').includes(arn));
  const isLost = isDestroying(change) || change.after?.flag('is_enabled') === false;
  return isLost && draft.changes('aws_eks_cluster').some(usesIt);
}

const UNSUPPORTED: Unsupported[] = [
  { type: /^aws_ec2_transit_gateway/, through: /^(tgw|vpc)-/ },
  { type: /^aws_vpc_peering_connection/, through: /^pcx-/ },
  { type: /^aws_(vpn_|dx_gateway_association)/, through: /^(vgw|rtb)-/ },
  {
    type: /^aws_(networkfirewall_firewall|networkmanager_vpc_attachment|vpc_route_server_\w+)$/,
    through: /^(vpc|rtb)-/,
  },
  { type: /^aws_(default_)?vpc_dhcp_options/, through: /^(dopt|vpc)-/, affects: 'dhcp-options' },
  { type: /^aws_route53_(resolver_\w*(association|config)|zone_association)$/, through: /^vpc-/, affects: 'egress' },
  { type: /^aws_route53_resolver_(rule|endpoint|firewall_(rule|domain_list))$/, through: /^rslvr-/, affects: 'egress' },
  { type: /^aws_route53profiles_association$/, through: /^vpc-/, affects: 'egress' },
  {
    type: /^kubernetes_config_map/,
    when: (_, { before, after }) => {
      const [metadata] = (after ?? before)?.blocks('metadata') ?? [];
      return isCoreDnsConfig({ namespace: metadata?.text('namespace'), name: metadata?.text('name') });
    },
    affects: 'dns-readiness',
    hint: USE_MANIFESTS,
  },
  { type: /^aws_vpc_block_public_access/, affects: 'egress' },
  {
    type: /^aws_(instance|network_interface\w*|eip_association|nat_gateway_eip_association)$/,
    through: /^(eni|i|nat)-/,
  },
  { type: /^aws_vpc_security_group_(rules_exclusive|vpc_association)$/, through: /^sg-/ },
  { type: /^aws_default_subnet$/, through: /^subnet-/ },
  {
    type: /^(awscc_(ec2|eks)_|aws_cloudformation_stack$|aws_cloudcontrolapi_resource$)/,
    through: /^(vpc|subnet|sg|rtb|acl)-/,
  },
  {
    type: /^aws_eks_addon$/,
    when: (draft, change) => ofCluster(draft, change) && !keepsAddon(change) && !draft.applied.has(change.resource),
    affects: affectedByAddon,
  },
  { type: /^aws_kms_key$/, when: losesClusterKey, affects: 'api-endpoint' },
  { type: /^aws_eks_fargate_profile$/, when: ofCluster },
  {
    type: /^aws_eks_cluster$/,
    when: (draft, change) =>
      change.resource.action === 'update' &&
      ofCluster(draft, change, 'name') &&
      changedKeys(change.resource).some((key) => /^(remote_network|compute)_config$/.test(key)),
  },
  {
    type: /^(helm_release|kubectl_manifest|kubernetes_(manifest|network_policy|\w+_webhook_configuration|api_service|service(_v1)?$|deployment|daemon_?set))/,
    when: (_, change) => !keepsObject(change),
    affects: 'install',
    hint: USE_MANIFESTS,
  },
];

/** The ids of what the cluster's connections may cross. */
function idsInUse({ original: { parts } }: Draft): Set<unknown> {
  const { vpcs, subnets, securityGroups, networkAcls, routeTables, instances, networkInterfaces } = parts;
  const nodeIds = new Set(instances.items.map(({ InstanceId }) => InstanceId));
  const routes = routeTables.items.flatMap(({ Routes }) => Routes);
  return new Set([
    ...vpcs.items.flatMap(({ VpcId, DhcpOptionsId }) => [VpcId, DhcpOptionsId]),
    ...subnets.items.map(({ SubnetId }) => SubnetId),
    ...securityGroups.items.map(({ GroupId }) => GroupId),
    ...networkAcls.items.map(({ NetworkAclId }) => NetworkAclId),
    ...routeTables.items.map(({ RouteTableId }) => RouteTableId),
    ...routes.flatMap((route) => [routeTarget(route), route.InstanceId]),
    ...nodeIds,
    ...networkInterfaces.items
      .filter(({ Attachment }) => nodeIds.has(Attachment?.InstanceId ?? ''))
      .map((nic) => nic.NetworkInterfaceId),
    ...leavesOf(parts.transitGatewayAttachments.items),
    ...leavesOf([parts.resolverRules.items, parts.firewallAssociations.items, parts.firewallRules.items]),
  ]);
}

/** A change that may alter a connection, and that is not applied to the snapshot, is unknown. */
export function reportUnsupported(draft: Draft, deferred: readonly Resource[]): void {
  const inUse = idsInUse(draft);
  const mentions = ({ before, after }: Resource, kinds: RegExp): boolean =>
    leavesOf([before, after]).some((leaf) => typeof leaf === 'string' && kinds.test(leaf) && inUse.has(leaf));
  for (const resource of draft.resources.filter(({ isData, action }) => !isData && action !== 'none')) {
    const change = changeOf(resource);
    const { type, through, when, affects, hint = '' } = UNSUPPORTED.find((each) => each.type.test(resource.type)) ?? {};
    if (!type || draft.isLeftOut(resource) || (resource.action === 'update' && changedKeys(resource).length === 0))
      continue;
    if ((!through || mentions(resource, through)) && (when?.(draft, change) ?? true))
      draft.markUnknown(
        change,
        'plan-unmodelled',
        `previewing the change to ${resource.address} is not supported${hint}`,
        typeof affects === 'function' ? affects(change) : affects,
      );
  }
  for (const resource of [...deferred, ...draft.resources.filter(({ action }) => action === 'other')]) {
    const change = changeOf(resource);
    if (mentions(resource, /^[a-z]+-/) || ofCluster(draft, change))
      draft.markUnknown(
        change,
        'plan-unmodelled',
        `the plan puts off ${resource.address}, or has an action for it that is not known`,
      );
  }
}
