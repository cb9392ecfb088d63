// The IAM roles of the nodes, of the cluster and of the controllers that keep it running.

import type { Cluster } from '../../../engine/cluster/cluster.js';
import type { Host } from '../../../engine/cluster/nodes/hosts.js';
import { nodeRoles, withoutPath } from '../../../engine/cluster/nodes/node-roles.js';
import { isMapped } from '../../../engine/cluster/nodes/role-mappings.js';
import { daemonPods } from '../../../engine/cluster/workloads/pods.js';
import { roleUses } from '../../../engine/cluster/workloads/role-trust.js';
import { roleName } from '../../../util/arn.js';
import { groupBy } from '../../../util/collections.js';
import { ARN, mapRolesOf, setMapRoles } from './aws-auth.js';
import { isOfCluster } from './cluster.js';
import { type Draft, isDestroying } from './draft.js';
import { judgePermissions, judgeSharedPolicies, ROLE_TYPES, type RoleInUse, resourcesOfRole } from './permissions.js';
import { idsUsedBy } from './relevance.js';
import { type Change, changeOf } from './values.js';

/** Without these no pod gets an address, a node or traffic. */
const CONTROLLER = /(^|-)(aws-node|vpc-cni|karpenter|load-balancer-controller|cluster-autoscaler)(-sa)?$/;

/** Through IRSA or Pod Identity, which is how AWS advises to take the CNI's policy off the nodes. */
function cniHasOwnRole(cluster: Cluster): boolean {
  const pods = daemonPods(cluster, 'aws-node');
  const variables = pods.map(({ spec }) => spec.containers.flatMap(({ env }) => env.map(({ name }) => name)));
  return (
    pods.length > 0 &&
    variables.every((names) => names.includes('AWS_ROLE_ARN') || names.includes('AWS_CONTAINER_CREDENTIALS_FULL_URI'))
  );
}

function deletes({ resource, before }: Change, arn: string): boolean {
  if (resource.type !== 'aws_iam_role' || !isDestroying({ resource })) return false;
  const given = before?.text('arn');
  return given ? withoutPath(given) === withoutPath(arn) : before?.text('name') === roleName(arn);
}

/** Another role can take its place only under its name, or in its instance profile. */
function hasSuccessor(draft: Draft, { after }: Change, arn: string): boolean {
  const takesOver = (change: Change): boolean =>
    change.after?.text('name') === roleName(arn) ||
    (change.before?.text('role') === roleName(arn) && Boolean(change.after));
  return after !== undefined || draft.changing('aws_iam_role', 'aws_iam_instance_profile').some(takesOver);
}

/** False when the snapshot does not show that the role's nodes are locked out. */
function lockOut(draft: Draft, change: Change, arn: string): boolean {
  const isIt = (other: string): boolean => withoutPath(other) === withoutPath(arn);
  if (!isMapped(draft.original, arn)) return false;
  draft.removeWhere('accessEntries', isIt);
  const mapRoles = mapRolesOf(draft.cluster())?.replace(ARN, (each) => (isIt(each) ? 'deleted' : each));
  if (mapRoles !== undefined) setMapRoles(draft, mapRoles);
  draft.touch(change, arn);
  draft.assume(
    change,
    `${change.resource.address} deletes ${arn}, so its access entry or aws-auth mapping counts as gone.`,
  );
  return isMapped(draft.cluster(), arn) === false;
}

function applyRole(draft: Draft, role: RoleInUse, isForNodes: boolean): void {
  const { arn, label } = role;
  const resources = resourcesOfRole(draft, arn);
  const change = resources.find((each) => deletes(each, arn));
  if (!change) judgePermissions(draft, role, resources);
  else if (!isForNodes || hasSuccessor(draft, changeOf(change.resource), arn) || !lockOut(draft, change, arn)) {
    const reason = `the plan ${change.resource.action}s ${label} ${arn}, which is in use`;
    draft.markUnknown(change, 'plan-unmodelled', reason, 'node-access');
  }
}

/** The plan's own associations and add-ons name roles too, which helps when the snapshot lacks them. */
function podRoles(draft: Draft, cluster: Cluster): RoleInUse[] {
  const declared = draft.changes('aws_eks_pod_identity_association', 'aws_eks_addon').flatMap(({ after }) => {
    if (!after || !isOfCluster(draft, after)) return [];
    return [after, ...after.blocks('pod_identity_association')].map((values) => ({
      arn: values.text('role_arn') ?? values.text('service_account_role_arn'),
      names: [values.text('service_account') ?? values.text('addon_name') ?? ''],
    }));
  });
  const seen = roleUses(cluster).map(({ arn, workload, account }) => ({ arn, names: [workload.name, account.name] }));
  return [...groupBy([...seen, ...declared], ({ arn }) => arn)].flatMap(([arn, uses]): RoleInUse[] => {
    const names = uses.flatMap((use) => use.names);
    const controller = names.find((name) => CONTROLLER.test(name));
    const label = `the role of ${controller ?? names[0]}`;
    return arn ? [{ arn, label, affects: controller ? 'pod-credentials' : undefined }] : [];
  });
}

/** An instance loses its credentials with its profile, or with the role in it. */
function applyProfiles(draft: Draft, cluster: Cluster): void {
  const { roles, unidentified } = nodeRoles(cluster);
  const profileOf = ({ instance }: Host): string | undefined => instance?.IamInstanceProfile?.Arn;
  const inUse = [
    ...[...roles.flatMap(({ hosts }) => hosts), ...unidentified].map(profileOf),
    ...draft
      .changes('aws_launch_template')
      .filter(({ resource }) => idsUsedBy(cluster).includes(draft.idOf(resource)))
      .flatMap(({ after }) => after?.texts('iam_instance_profile') ?? []),
  ];
  // Nodes whose profile was not collected may have any that holds their role.
  const unseen = roles.filter(({ hosts }) => !hosts.every(profileOf)).map(({ arn }) => roleName(arn));
  for (const change of draft.changing('aws_iam_instance_profile')) {
    const { resource, before, after } = change;
    if (!before || !(isDestroying(change) || after?.differsFrom(before, 'role'))) continue;
    const names = [...before.texts('arn'), ...before.texts('name')];
    if (!names.some((name) => inUse.includes(name)) && !unseen.includes(before.text('role') ?? '')) continue;
    const deed = isDestroying(change) ? `${resource.action}s` : 'changes the role in';
    const reason = `the plan ${deed} ${resource.address}, from which nodes get their credentials`;
    draft.markUnknown(change, 'plan-unmodelled', reason, 'node-access');
  }
}

/** Comes after the node groups, since a role may go with the last of its nodes. */
export function applyRoles(draft: Draft): void {
  if (draft.changing(...ROLE_TYPES, 'aws_iam_policy', 'aws_iam_instance_profile').length === 0) return;
  const cluster = draft.cluster();
  const planned = draft.changes('aws_eks_cluster').find(({ before }) => before && isOfCluster(draft, before, 'name'));
  const ofCluster = cluster.eks?.roleArn ?? planned?.before?.text('role_arn');
  const [affects, spare] = ['node-access', cniHasOwnRole(cluster) ? 'AmazonEKS_CNI_Policy' : undefined] as const;
  for (const { arn } of nodeRoles(cluster).roles)
    applyRole(draft, { arn, label: 'the node role', affects, spare }, true);
  if (ofCluster) applyRole(draft, { arn: ofCluster, label: 'the cluster role', affects }, false);
  for (const role of podRoles(draft, cluster)) {
    const resources = resourcesOfRole(draft, role.arn);
    // The loss of the role itself is judged with its trust policy.
    if (!resources.some((each) => deletes(each, role.arn))) judgePermissions(draft, role, resources);
  }
  judgeSharedPolicies(draft);
  applyProfiles(draft, cluster);
}
