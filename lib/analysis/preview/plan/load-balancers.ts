// Load balancers that Terraform owns, and to which a TargetGroupBinding gives targets.
import { isComplete } from '../../../engine/cluster/cluster.js';
import { runningHosts, tagValue } from '../../../engine/cluster/nodes/hosts.js';
import { qualifiedName } from '../../../engine/cluster/workloads/pods.js';
import type { TargetGroup } from '../../../model/snapshot/schemas/load-balancers.js';
import { type Draft, isDestroying } from './draft.js';
import { changedKeys, leavesOf } from './resources.js';
import { subnetsFor } from './subnets.js';
import type { Change } from './values.js';

const READ_PARTS = ['loadBalancers', 'targetGroups', 'targetGroupBindings'] as const;
const DECIDES_PATH =
  /^(security_groups|subnets|subnet_mapping|health_check|port|protocol|listener|instances|(default_)?action)$/;
const ATTACHMENTS = ['autoscaling', 'autoscaling_traffic_source', 'lb_target_group', 'alb_target_group'].map(
  (name) => `aws_${name}_attachment`,
);
const BALANCERS = ['aws_lb', 'aws_alb'];
const LISTENERS = ['aws_lb_listener', 'aws_alb_listener', 'aws_lb_listener_rule', 'aws_alb_listener_rule'];

function markReplaced(draft: Draft, change: Change): void {
  const reason = `${change.resource.address} destroys what a Service is exposed by, and what takes its place is not known`;
  draft.markUnknown(change, 'plan-unmodelled', reason, 'load-balancers');
}

/** Terraform can also send to the nodes themselves, with no object in the cluster to show it. */
function attachesNodes({ original }: Draft, { before }: Change): boolean {
  const target = before?.text('autoscaling_group_name') ?? before?.text('target_id');
  return runningHosts(original).some(
    ({ instance }) =>
      target &&
      instance &&
      [instance.InstanceId, tagValue(instance.Tags, 'aws:autoscaling:groupName')].includes(target),
  );
}

/** Why a load balancer that the snapshot does not hold may still send to the cluster. */
function whyItMayServe(draft: Draft): string | undefined {
  const { original } = draft;
  if (!READ_PARTS.every((part) => isComplete(original, part))) return 'load balancers or their bindings were not read';
  const service = original.parts.services.items.find(({ spec }) => spec.type === 'NodePort');
  if (service) return `it may send to the node port of Service ${qualifiedName(service.metadata)}`;
  const attachment = draft.changes(...ATTACHMENTS).find((each) => attachesNodes(draft, each));
  return attachment && `it may send to the nodes through ${attachment.resource.address}`;
}

function judgeUnseen(draft: Draft, change: Change): void {
  const { resource, before } = change;
  const arn = before?.text('load_balancer_arn');
  const balancer = draft.changes(...BALANCERS).find((each) => arn && each.before?.text('arn') === arn);
  if (!before || ((balancer?.before ?? before).text('vpc_id') ?? draft.vpcId) !== draft.vpcId) return;
  const mayHarm = isDestroying(change) || changedKeys(resource).some((key) => DECIDES_PATH.test(key));
  const why = mayHarm && whyItMayServe(draft);
  if (why) draft.markUnknown(change, 'plan-undecided', `it is not in the snapshot, and ${why}`, 'load-balancers');
  else if (mayHarm)
    draft.assume(change, `${resource.address} is not the cluster's: no Service, Ingress or binding leads to it.`);
  else if (changedKeys(resource).length > 0)
    draft.assume(change, `The change to ${resource.address} alters no group, subnet, port or target.`);
}

function applyBalancer(draft: Draft, change: Change): void {
  const { before, after } = change;
  const balancer = draft.parts.loadBalancers.items.find(
    ({ LoadBalancerArn }) => LoadBalancerArn === before?.text('arn'),
  );
  if (!balancer) {
    judgeUnseen(draft, change);
    return;
  }
  draft.touch(change, balancer.LoadBalancerName, ...balancer.SecurityGroups);
  if (!after || isDestroying(change)) {
    markReplaced(draft, change);
    return;
  }
  if (after.differsFrom(before, 'security_groups')) {
    const { sure, whyUnknown } = draft.ids(after, 'security_groups', { kind: 'sg', many: true });
    if (whyUnknown) draft.markUnknown(change, 'plan-undecided', whyUnknown, 'load-balancers');
    else draft.patch('loadBalancers', balancer, { SecurityGroups: sure.toSorted() });
  }
  const mapped = after.blocks('subnet_mapping').flatMap((each) => each.text('subnet_id') ?? []);
  if (!after.differsFrom(before, 'subnets') && !after.differsFrom(before, 'subnet_mapping')) return;
  // Whichever of the two is not written keeps its old value, or is not known.
  const isListed = after.texts('subnets').length > 0 && after.differsFrom(before, 'subnets');
  const ids = isListed || mapped.length === 0 ? subnetsFor(draft, change, after, 'subnets', 'load-balancers') : mapped;
  if (ids.length > 0)
    draft.patch('loadBalancers', balancer, { AvailabilityZones: ids.map((SubnetId) => ({ SubnetId })) });
}

function applyTargetGroup(draft: Draft, change: Change): void {
  const group = draft.parts.targetGroups.items.find(
    ({ TargetGroupArn }) => TargetGroupArn === change.before?.text('arn'),
  );
  if (!group) {
    judgeUnseen(draft, change);
    return;
  }
  draft.touch(change, group.TargetGroupName);
  const [check] = change.after?.blocks('health_check') ?? [];
  if (isDestroying(change)) markReplaced(draft, change);
  else if (check?.isUnknown('port'))
    draft.markUnknown(change, 'plan-undecided', check.whyUnknown('port'), 'load-balancers');
  else if (check?.text('port')) draft.patch('targetGroups', group, { HealthCheckPort: check.text('port') });
}

/** Listeners are not collected, so one that stops sending to the cluster's target groups is unknown. */
function applyListener(draft: Draft, change: Change): void {
  const { resource } = change;
  const groupsIn = (side: unknown): TargetGroup[] =>
    draft.parts.targetGroups.items.filter(({ TargetGroupArn }) => leavesOf(side).includes(TargetGroupArn));
  const [was, is] = [groupsIn(resource.before), groupsIn(resource.after)];
  if (was.length + is.length === 0) {
    judgeUnseen(draft, change);
    return;
  }
  draft.touch(change, ...[...was, ...is].map(({ TargetGroupName }) => TargetGroupName));
  const isMoved = changedKeys(resource).some((key) => key === 'port' || key === 'protocol');
  if (was.some((group) => isMoved || !is.includes(group))) {
    const reason = `${resource.address} changes how a Service is reached, and listeners are not checked`;
    draft.markUnknown(change, 'plan-unmodelled', reason, 'load-balancers');
  }
}

export function applyLoadBalancers(draft: Draft): void {
  for (const change of draft.changing(...ATTACHMENTS))
    if (isDestroying(change) && attachesNodes(draft, change)) markReplaced(draft, change);
  for (const change of draft.changing(...LISTENERS)) applyListener(draft, change);
  for (const change of draft.changing('aws_elb')) judgeUnseen(draft, change);
  for (const change of draft.changing(...BALANCERS)) applyBalancer(draft, change);
  for (const change of draft.changing('aws_lb_target_group', 'aws_alb_target_group')) applyTargetGroup(draft, change);
}
