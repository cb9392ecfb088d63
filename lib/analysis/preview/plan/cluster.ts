import type { KnownAfterApply } from '../../../engine/network/planned.js';
import type { EksCluster } from '../../../model/snapshot/schemas/eks.js';
import { locationOf } from '../../../util/arn.js';
import { type Draft, isChanging, isDestroying } from './draft.js';
import { dropInterfaces } from './gateways.js';
import { groupsFor, regroup } from './groups.js';
import { subnetsFor } from './subnets.js';
import { type Change, isSameSet, type Values } from './values.js';

type VpcConfig = NonNullable<EksCluster['resourcesVpcConfig']> & KnownAfterApply;

const MODE = 'authentication_mode';

/** Clusters in other accounts and regions may have the same name. */
export function isOfCluster({ original: { snapshot, eks } }: Draft, values: Values, nameKey = 'cluster_name'): boolean {
  const own = locationOf(snapshot.arn);
  const other = locationOf(values.text('arn') ?? values.text('access_entry_arn'));
  // A cluster's id is its name, and the ids of its node groups and entries begin with it.
  const name = values.text(nameKey) ?? values.text('id')?.split(':')[0];
  return (
    name === (eks?.name ?? snapshot.name) &&
    (other.region ?? values.text('region') ?? own.region) === own.region &&
    (other.accountId ?? own.accountId) === own.accountId
  );
}

function applyAccess(draft: Draft, change: Change, config: VpcConfig, after: Values): void {
  const unknown = ['endpoint_private_access', 'endpoint_public_access'].find((key) => after.isUnknown(key));
  if (unknown) draft.markUnknown(change, 'plan-undecided', after.whyUnknown(unknown), 'api-endpoint');
  config.endpointPrivateAccess = after.flag('endpoint_private_access') ?? config.endpointPrivateAccess;
  config.endpointPublicAccess = after.flag('endpoint_public_access') ?? config.endpointPublicAccess;
  if (after.raw('public_access_cidrs') || after.isUnknown('public_access_cidrs'))
    config.publicAccessCidrs = after.cidrs('public_access_cidrs');
  if (after.isUnknown('public_access_cidrs')) config.whyUnknown = after.whyUnknown('public_access_cidrs');
}

function applyVpcConfig(draft: Draft, change: Change, eks: EksCluster, before: Values, after: Values): void {
  if (!eks.resourcesVpcConfig) return;
  const { name } = eks;
  const config: VpcConfig = { ...eks.resourcesVpcConfig };
  const had = (key: string, collected: readonly string[]): boolean =>
    before.raw(key) === undefined || isSameSet(before.texts(key), collected);
  const agrees =
    before.flag('endpoint_private_access') !== !config.endpointPrivateAccess &&
    had('security_group_ids', config.securityGroupIds) &&
    had('subnet_ids', config.subnetIds) &&
    (!config.endpointPublicAccess || had('public_access_cidrs', config.publicAccessCidrs));
  if (!agrees) draft.disagrees(change, name);
  if (!isChanging(change)) return;
  const differs = (key: string): boolean => after.differsFrom(before, key);
  const interfaces = draft.parts.networkInterfaces.items.filter(
    (nic) => nic.VpcId === draft.vpcId && nic.Description === `Amazon EKS ${name}`,
  );
  applyAccess(draft, change, config, after);
  draft.touch(change, name, differs('public_access_cidrs') ? 'publicAccessCidrs' : undefined);
  if (differs('security_group_ids')) {
    const groupIds = groupsFor(draft, after, draft.ids(after, 'security_group_ids', { kind: 'sg', many: true }));
    draft.touch(change, ...config.securityGroupIds, ...groupIds);
    config.securityGroupIds = groupIds;
    const all = [...new Set([config.clusterSecurityGroupId ?? [], groupIds].flat())];
    regroup(
      draft,
      interfaces.map((nic) => nic.NetworkInterfaceId),
      all,
    );
  }
  if (differs('subnet_ids')) {
    config.subnetIds = subnetsFor(draft, change, after, 'subnet_ids');
    dropInterfaces(
      draft,
      interfaces.filter(({ SubnetId }) => !config.subnetIds.includes(SubnetId)).map((nic) => nic.NetworkInterfaceId),
    );
  }
  draft.patch('cluster', eks, { resourcesVpcConfig: config });
}

export function applyCluster(draft: Draft): void {
  for (const change of draft.changes('aws_eks_cluster')) {
    const [eks] = draft.parts.cluster.items;
    const { resource, before, after } = change;
    if (resource.action === 'create') {
      const reason = `the plan creates a cluster (${resource.address}), which is not judged: audit it once it runs`;
      draft.markUnknown(change, 'plan-unmodelled', reason, 'api-endpoint');
    }
    if (!eks?.resourcesVpcConfig || !before || !isOfCluster(draft, before, 'name')) continue;
    const [[old], [fresh]] = [before.blocks('vpc_config'), after?.blocks('vpc_config') ?? []];
    if (isDestroying(change)) {
      const reason = `the plan ${resource.action}s the cluster itself (${resource.address})`;
      draft.markUnknown(change, 'plan-unmodelled', reason);
      draft.shortfalls.push(reason);
      continue;
    }
    if (old && fresh) applyVpcConfig(draft, change, eks, old, fresh);
    const [was, is] = [before, after].map((values) => values?.blocks('access_config')[0]);
    if (is?.isUnknown(MODE)) draft.markUnknown(change, 'plan-undecided', is.whyUnknown(MODE), 'node-access');
    else if (is?.text(MODE) && is.differsFrom(was, MODE)) {
      draft.patch('cluster', eks, { accessConfig: { authenticationMode: is.text(MODE) } });
      draft.touch(change, eks.name);
    }
  }
}
