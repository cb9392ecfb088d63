import { policyDocument } from '../../../model/snapshot/schemas/iam.js';
import type { Draft } from './draft.js';
import type { Change } from './values.js';

const FULL_ACCESS = { Statement: { Effect: 'Allow', Principal: '*', Action: '*', Resource: '*' } };

function setPolicy(draft: Draft, change: Change, id: string): void {
  const { before, after, resource } = change;
  if (!draft.get('vpcEndpoints', id)?.ServiceName?.endsWith('.s3')) return;
  if (resource.action === 'update' && !after?.differsFrom(before, 'policy')) return;
  draft.touch(change, id);
  // The provider fills in a policy that is not set.
  const isUnknown =
    after?.isUnknown('policy') && (resource.action === 'update' || draft.references.isSet(after, 'policy'));
  const PolicyDocument = policyDocument.parse(after?.text('policy') ?? FULL_ACCESS);
  if (after && isUnknown) draft.markUnknown(change, 'plan-undecided', after.whyUnknown('policy'), 'egress');
  else if (PolicyDocument) draft.patch('vpcEndpoints', id, { PolicyDocument });
  else draft.markUnknown(change, 'plan-undecided', `the policy of ${resource.address} could not be read`, 'egress');
}

export function applyEndpointPolicies(draft: Draft): void {
  for (const change of draft.changing('aws_vpc_endpoint'))
    if (change.after) setPolicy(draft, change, draft.idOf(change.resource));
  for (const change of draft.changing('aws_vpc_endpoint_policy')) {
    const values = change.after ?? change.before;
    const targets = values && draft.targets(values, 'vpc_endpoint_id', { kind: 'vpce' }, draft.keys('vpcEndpoints'));
    for (const { id, whyUnknown } of targets ?? [])
      if (whyUnknown) draft.markUnknown(change, 'plan-undecided', whyUnknown, 'egress');
      else setPolicy(draft, change, id);
  }
}
