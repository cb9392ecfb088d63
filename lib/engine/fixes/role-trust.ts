import type { Fix } from '../../model/findings/types.js';
import type { PolicyDocument } from '../../model/snapshot/schemas/iam.js';
import { roleName } from '../../util/arn.js';
import { uniqueBy } from '../../util/collections.js';
import { nameSome } from '../../util/text.js';
import type { Cluster } from '../cluster/cluster.js';
import { qualifiedName } from '../cluster/workloads/pods.js';
import { assumptionOf, decideTrust, type RoleUse } from '../cluster/workloads/role-trust.js';
import { advice } from './advice.js';
import { command } from './shell.js';

export const KEEP_IN_CODE = 'If Terraform or CloudFormation manages it, make the change there.';

export function accountNames(uses: readonly RoleUse[]): string {
  return nameSome(uses.map(({ account }) => qualifiedName(account)));
}

/** A snapshot lacks some values of a policy, so the command adds to the live one instead of replacing it. */
export function trustFix(cluster: Cluster, arn: string, policy: PolicyDocument, uses: readonly RoleUse[]): Fix {
  const role = ['--role-name', roleName(arn)];
  const read = command('aws', 'iam', 'get-role', role, '--query', 'Role.AssumeRolePolicyDocument', '--output', 'json');
  if (uses.some((use) => decideTrust(cluster, use, policy).statement?.Effect === 'Deny'))
    return advice(`Exempt ${accountNames(uses)} from the Deny in the trust policy, or use another role`, {
      awsCli: read,
    });
  const added = uniqueBy(
    uses.map((use) => assumptionOf(cluster, use).statement),
    (statement) => JSON.stringify(statement),
  );
  const fixed = { Statement: [...policy.Statement, ...added] };
  const add = command(
    'jq',
    '--argjson',
    'added',
    JSON.stringify(added),
    '.Statement = ([.Statement, $added] | flatten)',
  );
  return {
    title: `Add ${accountNames(uses)} to the trust policy of ${roleName(arn)}`,
    kind: 'cure',
    verified: uses.every((use) => decideTrust(cluster, use, fixed).verdict === 'allowed'),
    awsCli: `${command('aws', 'iam', 'update-assume-role-policy', role, '--policy-document')} "$(${read} | ${add})"`,
    note: KEEP_IN_CODE,
    risk: 'Anyone who can edit a service account can name any role. Make sure that it is meant to have this one.',
  };
}
