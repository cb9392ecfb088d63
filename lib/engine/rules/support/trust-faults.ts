import { subjectLabel } from '../../../model/findings/identity.js';
import type { Fix, Subject } from '../../../model/findings/types.js';
import { wholeListing } from '../../../model/snapshot/schemas/credentials.js';
import { locationOf, roleName } from '../../../util/arn.js';
import { nameSome } from '../../../util/text.js';
import type { Cluster } from '../../cluster/cluster.js';
import { STS } from '../../cluster/paths/credential-paths.js';
import { findAssociation, findRole } from '../../cluster/workloads/credentials.js';
import { type RoleUse, tokenSubject } from '../../cluster/workloads/role-trust.js';
import { advice, eksCommand } from '../../fixes/advice.js';
import { accountNames } from '../../fixes/role-trust.js';
import { brokenIf, fail, type Outcome, unknown } from '../rule.js';
import { affected, fact } from './evidence.js';
import { AGENT } from './identity-agent.js';
import { unavailable } from './needs.js';

export type Uses = readonly [RoleUse, ...RoleUse[]];

export const ROLE_ARN = /^arn:[\w-]+:iam::\d{12}:role\/[!-~]+$/;

export function refusal(subject: Subject, uses: readonly RoleUse[], fault: string, why: string, fix: Fix): Outcome {
  const isBroken = uses.some(({ now }) => now);
  const workloads = uses.map(({ workload }) => subjectLabel(workload));
  const who = isBroken ? `${nameSome(workloads)} cannot` : `The next pods of ${nameSome(workloads)} could not`;
  return fail({
    fault,
    key: subjectLabel(subject),
    subject,
    ...brokenIf(isBroken, 'high'),
    summary: `${who} assume ${subject.kind === 'IamRole' ? subject.name : 'a role'}: ${why}.`,
    impact: 'The pods get no credentials, so their calls to AWS fail.',
    evidence: [
      fact('Through', nameSome(uses.map(({ via }) => (via === 'irsa' ? 'IRSA' : 'Pod Identity')))),
      ...affected(
        'other',
        uses.map(({ account }) => tokenSubject(account)),
        'Service accounts',
      ),
      ...affected('workloads', workloads),
    ],
    fixes: [fix],
    causes: [subject.name],
    cutOff: uses.map(({ via }) => (via === 'irsa' ? STS.id : AGENT.id)),
  });
}

/** For a role that the snapshot does not hold. */
export function absentRole(cluster: Cluster, subject: Subject, uses: Uses): Outcome {
  const arn = subject.name;
  const fix = advice(`Create the role, or give ${accountNames(uses)} one that exists`, {
    note: 'Pods read the annotation only when they are created, so restart them after changing it.',
  });
  if (!ROLE_ARN.test(arn)) return refusal(subject, uses, 'role-missing', 'that is not the ARN of a role', fix);
  if (findRole(cluster, arn)?.deleted) return refusal(subject, uses, 'role-missing', 'the role is deleted', fix);
  const { accountId } = locationOf(arn);
  const gap = unavailable(cluster, subject, ['iamRoles']);
  if (gap) return gap;
  const isListed = findRole(cluster, wholeListing(arn).Arn) !== undefined;
  if (!isListed && accountId !== locationOf(cluster.snapshot.arn).accountId)
    return unknown(subject, 'other-account', `the role is in account ${accountId}, whose roles are not read`);
  if (!isListed) return unknown(subject, 'not-collected', 'the role is not in the snapshot');
  const namesake = cluster.parts.iamRoles.items.find(
    ({ Arn }) => locationOf(Arn).accountId === accountId && roleName(Arn).toLowerCase() === roleName(arn).toLowerCase(),
  );
  if (namesake)
    return unknown(subject, 'role-spelling', `its ARN is ${namesake.Arn}, and STS may not accept another spelling`);
  return refusal(subject, uses, 'role-missing', 'the account has no role of that name that trusts this cluster', fix);
}

/** For the uses of one service account whose role is not known. */
export function unnamedRole(cluster: Cluster, uses: Uses): Outcome {
  const [{ account, whyUnknown }] = uses;
  if (whyUnknown) return unknown(account, 'settings-unread', whyUnknown);
  const gap = unavailable(cluster, account, ['podIdentityAssociations']);
  if (gap) return gap;
  const { items } = cluster.parts.podIdentityAssociations;
  // Descriptions alone do not show that there are no others.
  const isListed = cluster.snapshot.collectedAt !== null || items.length === 0 || items.some(({ roleArn }) => !roleArn);
  if (findAssociation(cluster, account) || !isListed)
    return unknown(
      account,
      'not-collected',
      'the description of its Pod Identity association, which names the role, was not saved',
    );
  const flags = ['--namespace', account.namespace ?? '', '--service-account', account.name, '--role-arn', 'ROLE-ARN'];
  const fix = advice('Associate the service account with its role again', {
    awsCli: eksCommand(cluster, 'create-pod-identity-association', ...flags),
    note: 'If it is meant to have no association, restart the pods, which then stop asking the agent.',
  });
  return refusal(account, uses, 'no-association', `${subjectLabel(account)} has no Pod Identity association`, fix);
}
