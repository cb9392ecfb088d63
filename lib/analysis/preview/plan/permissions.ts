// What a plan's resources give to, and withhold from, a role that nodes or the cluster use.
import { policyDocument } from '../../../model/snapshot/schemas/iam.js';
import type { Change, Values } from './values.js';

/** AWS's policies for agents and storage, which a node needs neither to join nor to start a pod. */
const OPTIONAL_POLICY = /:aws:policy\/(service-role\/)?(Amazon(SSM|S3|EBSCSI|EFSCSI|FSx)|CloudWatch|AWSXRay)/;
const NEEDED_ACTION = /^((ec2|ecr|eks|eks-auth):|\*$)/i;
const POLICY_KEYS = ['policy_arn', 'policy_arns', 'managed_policy_arns'];

export function isForRole(name: string, values: Values | undefined): values is Values {
  const nameKeys = values?.resource.type === 'aws_iam_role' ? ['name'] : ['role', 'roles', 'role_name'];
  return nameKeys.some((key) => values?.texts(key).includes(name));
}

export function policyArnsIn(values: Values | undefined): string[] {
  return POLICY_KEYS.flatMap((key) => values?.texts(key) ?? []);
}

/** Whether the attachment is, or may turn out to be, of this `aws_iam_policy`. */
export function attaches(attachment: Values, { before }: Change): boolean {
  if (!before) return POLICY_KEYS.some((key) => attachment.isUnknown(key));
  return policyArnsIn(attachment).includes(before.text('arn') ?? before.text('id') ?? '');
}

/** One for each needed action and resource, with the conditions under which it holds. */
function statementsIn(values: Values | undefined, effect: 'Allow' | 'Deny'): string[] {
  return ['policy', 'inline_policy']
    .flatMap((key) => values?.texts(key) ?? [])
    .flatMap((text) => policyDocument.parse(text)?.Statement ?? [])
    .filter(({ Effect }) => Effect === effect)
    .flatMap(({ Action = ['*'], NotAction, Resource = ['*'], NotResource, Condition }) =>
      Action.filter((action) => NEEDED_ACTION.test(action)).flatMap((action) =>
        Resource.map((resource) => JSON.stringify([action, resource, NotAction, NotResource, Condition])),
      ),
    );
}

export function grantsIn(values: Values | undefined): string[] {
  return [...policyArnsIn(values).filter((arn) => !OPTIONAL_POLICY.test(arn)), ...statementsIn(values, 'Allow')];
}

export function limitsIn(values: Values | undefined): string[] {
  return [...(values?.texts('permissions_boundary') ?? []), ...statementsIn(values, 'Deny')];
}

/** The AWS services that may assume a role. */
export function trustedBy(values: Values | undefined): string[] {
  const { Statement = [] } = policyDocument.parse(values?.text('assume_role_policy')) ?? {};
  return Statement.flatMap(({ Effect, Principal }) => (Effect === 'Allow' && Principal?.Service) || []).filter(
    (service) => /^(ec2|eks|eks-fargate-pods)\./.test(service),
  );
}
