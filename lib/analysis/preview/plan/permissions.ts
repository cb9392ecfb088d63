// What a plan takes from the roles that keep a cluster running. Policies are not collected, so a loss is unknown.
import type { ChangeKind } from '../../../engine/rules/rule.js';
import { clausesOf } from '../../../engine/trust/iam-policy.js';
import type { PolicyStatement } from '../../../model/snapshot/schemas/iam.js';
import { locationOf, roleName } from '../../../util/arn.js';
import { type Draft, isChanging } from './draft.js';
import { statementsOf, statementsOfText } from './policy-documents.js';
import type { Change, Values } from './values.js';

export const ROLE_TYPES = [
  'aws_iam_role',
  'aws_iam_role_policy',
  'aws_iam_role_policy_attachment',
  'aws_iam_role_policy_attachments_exclusive',
  'aws_iam_policy_attachment',
];
const POLICY_KEYS = ['policy_arn', 'policy_arns', 'managed_policy_arns'];
/** AWS's policies for agents and storage, which a node needs neither to join nor to start a pod. */
const OPTIONAL_POLICY = /:aws:policy\/(service-role\/)?(Amazon(SSM|S3|EBSCSI|EFSCSI|FSx)|CloudWatch|AWSXRay)/;
const PULL_POLICY = /:aws:policy\/AmazonEC2ContainerRegistry(PullOnly|ReadOnly|PowerUser|FullAccess)$/;
const NEEDED_ACTION = /^((ec2|ecr|eks|eks-auth|autoscaling|elasticloadbalancing):|iam:PassRole$|\*$)/i;
/** Nodes, the CNI, autoscalers and the load balancer controller stop without these, and few others have them. */
const TELLING_ACTIONS = [
  'ecr:GetAuthorizationToken',
  'ecr:BatchGetImage',
  'ecr:GetDownloadUrlForLayer',
  'eks-auth:AssumeRoleForPodIdentity',
  'ec2:AssignPrivateIpAddresses',
  'ec2:AssignIpv6Addresses',
  'ec2:AttachNetworkInterface',
  'ec2:CreateFleet',
  'autoscaling:SetDesiredCapacity',
  'elasticloadbalancing:RegisterTargets',
];

type ActionsIn = (statement: PolicyStatement) => string[];

const neededActions: ActionsIn = ({ Action, NotAction }) =>
  Action?.filter((action) => NEEDED_ACTION.test(action)) ?? [`all but ${NotAction}`];

const tellingActions: ActionsIn = (statement) =>
  TELLING_ACTIONS.filter((action) =>
    clausesOf(statement, { action }).some(({ element, holds }) => element === 'Action' && holds),
  );

function lacking(some: readonly string[], all: readonly string[]): string[] {
  return some.filter((each) => !all.includes(each));
}

function policyArnsIn(values: Values | undefined): string[] {
  return POLICY_KEYS.flatMap((key) => values?.texts(key) ?? []);
}

function rolesIn(values: Values | undefined): string[] {
  const keys = values?.resource.type === 'aws_iam_role' ? ['name'] : ['role', 'roles', 'role_name'];
  return keys.flatMap((key) => values?.texts(key) ?? []);
}

/** Whether the attachment is, or may turn out to be, of this `aws_iam_policy`. */
function attaches(attachment: Values | undefined, { before }: Change): boolean {
  if (!before) return POLICY_KEYS.some((key) => attachment?.isUnknown(key));
  return policyArnsIn(attachment).includes(before.text('arn') ?? before.text('id') ?? '');
}

/** Whether an Allow goes or narrows, or a Deny comes, for one of the actions. */
function narrows(draft: Draft, { before, after }: Change, actionsIn: ActionsIn): boolean {
  const terms = (values: Values | undefined, effect: PolicyStatement['Effect']): string[] =>
    statementsOf(draft, values).flatMap((statement) => {
      const { Effect, Resource = ['*'], NotResource, Condition = {} } = statement;
      const conditions = Object.entries(Condition).flatMap(([test, byKey]) =>
        Object.entries(byKey).map(([key, all]) => `${test} ${key} ${all.toSorted()}`),
      );
      return (Effect === effect ? actionsIn(statement) : []).flatMap((action) =>
        Resource.map((resource) => JSON.stringify([action, resource, NotResource, conditions.sort()])),
      );
    });
  return (
    lacking(terms(before, 'Allow'), terms(after, 'Allow')).length > 0 ||
    lacking(terms(after, 'Deny'), terms(before, 'Deny')).length > 0
  );
}

/** The AWS services that may assume a role. */
function trustedBy(values: Values | undefined): string[] {
  return statementsOfText(values?.text('assume_role_policy'))
    .flatMap(({ Effect, Principal }) => (Effect === 'Allow' && Principal?.Service) || [])
    .filter((service) => /^(ec2|eks|eks-fargate-pods)\./.test(service));
}

/** Both sides of each resource that says what the role may do. A side that is not the role's is left out. */
export function resourcesOfRole(draft: Draft, arn: string): Change[] {
  const ifOwn = (values: Values | undefined): Values | undefined =>
    rolesIn(values).includes(roleName(arn)) ? values : undefined;
  const own = draft
    .changes(...ROLE_TYPES)
    .map(({ resource, before, after }) => ({ resource, before: ifOwn(before), after: ifOwn(after) }))
    .filter(({ before, after }) => before ?? after);
  const policies = draft.changes('aws_iam_policy').flatMap((policy) => {
    const attachment = own.find(({ after }) => attaches(after, policy));
    if (!attachment) return [];
    // A policy that stays as it is can bring a Deny when it is attached.
    return own.some(({ before }) => attaches(before, policy))
      ? policy
      : { resource: attachment.resource, after: policy.after };
  });
  return [...own, ...policies];
}

export interface RoleInUse {
  arn: string;
  /** Such as `the node role`. */
  label: string;
  /** Undefined for an application's role: no connection that is checked depends on what it may do. */
  affects?: ChangeKind;
  /** A policy that it can do without. */
  spare?: string;
}

export function judgePermissions(draft: Draft, role: RoleInUse, resources: readonly Change[]): void {
  const { arn, label, affects, spare } = role;
  for (const change of resources.filter(isChanging)) {
    const { resource, before, after } = change;
    // A role's own list of policies is stale until the apply has ended.
    const kept = resources
      .filter((each) => each === change || each.resource.type !== 'aws_iam_role')
      .flatMap((each) => policyArnsIn(each.after));
    const isNeeded = (policy: string): boolean =>
      !OPTIONAL_POLICY.test(policy) &&
      roleName(policy) !== spare &&
      !(PULL_POLICY.test(policy) && kept.some((other) => other !== policy && PULL_POLICY.test(other)));
    const detached = lacking(policyArnsIn(before), policyArnsIn(after));
    const boundary = after?.text('permissions_boundary');
    const isLoss =
      detached.some(isNeeded) ||
      narrows(draft, change, neededActions) ||
      (boundary !== undefined && boundary !== before?.text('permissions_boundary')) ||
      lacking(trustedBy(before), trustedBy(after)).length > 0;
    if (isLoss && affects) {
      const reason = `it takes permissions from ${label} (${arn}), and IAM policies are not checked`;
      draft.markUnknown(change, 'plan-unmodelled', reason, affects);
    } else if (!affects && (detached.length > 0 || narrows(draft, change, ({ Action = ['*'] }) => Action)))
      draft.assume(change, `${resource.address} takes permissions from ${label}. What it needs is not checked.`);
    else if (detached.length > 0)
      draft.assume(change, `${resource.address} detaches a policy from ${label} (${arn}), which can do without it.`);
  }
}

/** The provider counts a policy's attachments from 5.46 on. Before that, one with none in this state is used in another. */
function isAttachedElsewhere(draft: Draft, policy: Change): boolean {
  const holders = draft
    .changes(...ROLE_TYPES, 'aws_iam_user_policy_attachment', 'aws_iam_group_policy_attachment')
    .filter(({ before }) => attaches(before, policy))
    .flatMap(({ before }) => [
      ...rolesIn(before),
      ...['user', 'users', 'group', 'groups'].flatMap((key) => before?.texts(key) ?? []),
    ]);
  return (policy.before?.number('attachment_count') ?? 1) > new Set(holders).size;
}

/** A policy may be attached in another state, to a role that neither the plan nor the snapshot names. */
export function judgeSharedPolicies(draft: Draft): void {
  const own = locationOf(draft.original.snapshot.arn).accountId;
  for (const change of draft.changing('aws_iam_policy')) {
    const { accountId = own } = locationOf(change.before?.text('arn'));
    if (!change.before || accountId !== own || draft.effects.get(change.resource)?.unknowns.length) continue;
    if (!isAttachedElsewhere(draft, change) || !narrows(draft, change, tellingActions)) continue;
    const reason =
      'it takes away permissions that nodes or their controllers use, and may be attached to their roles outside this state';
    draft.markUnknown(change, 'plan-unmodelled', reason, 'node-access');
  }
}
