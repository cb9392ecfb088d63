import { nodeRoles, withoutPath } from '../../../engine/cluster/nodes/node-roles.js';
import { isOfCluster } from './cluster.js';
import type { Draft } from './draft.js';

export function applyAccessEntries(draft: Draft): void {
  const changes = draft.changing('aws_eks_access_entry');
  // An entry whose principal is not known yet may take the place of any that goes.
  const unnamed = changes.find(({ after }) => after?.isUnknown('principal_arn') && isOfCluster(draft, after))?.after;
  const nodeArns = changes.length > 0 ? nodeRoles(draft.original).roles.map(({ arn }) => withoutPath(arn)) : [];
  for (const change of changes) {
    const { before } = change;
    if (!before || !isOfCluster(draft, before)) continue;
    const principal = before.text('principal_arn') ?? '';
    if (unnamed && nodeArns.includes(withoutPath(principal)))
      draft.markUnknown(change, 'plan-undecided', unnamed.whyUnknown('principal_arn'), 'node-access');
    else draft.touch(change, draft.remove('accessEntries', principal) ? principal : undefined);
  }
  for (const change of changes) {
    const arn = change.after && isOfCluster(draft, change.after) ? change.after.text('principal_arn') : undefined;
    if (arn === undefined) continue;
    draft.put('accessEntries', arn);
    // Only a new entry is for the role as it is now.
    if (!change.before || change.after?.isUnknown('created_at'))
      draft.put('nodeAccessEntries', { principalArn: arn, type: change.after?.text('type') });
    draft.touch(change, arn);
  }
}
