import { MEMBER_ROLE_NAME } from '../../../collect/cluster-role.js';
import { command } from '../../../engine/fixes/shell.js';
import { DEPLOY_CONFIG_FILE } from '../../../model/config/load.js';
import { type Config, configSchema } from '../../../model/config/schema.js';
import type { ClusterReport, Coverage, Gap, Report } from '../../../model/findings/types.js';
import type { Side } from '../../../model/snapshot/part-definition.js';
import { PART_NAMES, PARTS } from '../../../model/snapshot/parts.js';
import type { Lack } from '../../../model/snapshot/snapshot.js';
import { locationOf } from '../../../util/arn.js';
import { isOwnFailure } from '../../steps/failure.js';

/** What an account or a cluster lacks, and the one command that mends it. */
export interface Repair {
  accountId: string;
  region?: string;
  cluster?: string;
  lacks: string;
  command: string;
  by: 'enroll' | 'deploy';
  /** False when it is read whole, and only checks that are not enabled wait for this. */
  required: boolean;
}

/** The deployment that the commands are for. */
export interface Auditor {
  accountId: string;
  region: string;
  config: Config;
  /** Where the package holds the member role's plain template. */
  memberTemplate: string;
}

type Place = Record<'accountId' | 'region' | 'cluster', string>;

const STEPS: Record<Lack, string> = {
  'access-entry': 'an access entry: the API server answers 401',
  'aws-auth': 'a mapping in aws-auth, which this prints: the API server answers 401',
  relay: 'a working relay: its endpoint does not answer the audit',
};

function roleCommand(accountId: string, auditor: Auditor): string {
  const { deploy, collect } = auditor.config;
  const { organization } = deploy;
  if (accountId === auditor.accountId) return 'npx cdk deploy';
  if (organization?.stackSet) {
    return command(
      ['aws', 'cloudformation', 'update-stack-instances', '--region', auditor.region, '--regions', auditor.region],
      ['--stack-set-name', MEMBER_ROLE_NAME, '--deployment-targets'],
      `OrganizationalUnitIds=${organization.rootId},Accounts=${accountId},AccountFilterType=INTERSECTION`,
      organization.delegatedAdministrator ? ['--call-as', 'DELEGATED_ADMIN'] : [],
    );
  }
  return command(
    ['aws', 'cloudformation', 'deploy', '--profile', `PROFILE-OF-${accountId}`, '--stack-name', MEMBER_ROLE_NAME],
    ['--template-file', auditor.memberTemplate, '--capabilities', 'CAPABILITY_NAMED_IAM', '--parameter-overrides'],
    `AuditorAccountId=${auditor.accountId}`,
    `ImportFindings=${deploy.securityHub === 'member'}`,
    `ReadControlPlaneLogs=${collect.controlPlaneLogs}`,
    `AutoEnroll=${deploy.autoEnroll}`,
    deploy.permissionsBoundary && `PermissionsBoundary=${deploy.permissionsBoundary}`,
  );
}

/** The flags that keep `enroll` to what the deployment has chosen. With deploy.vpc, a relay is only for what it cannot reach. */
function enrollFlags(
  { deploy }: Config,
  { keepsRole, needsRelay }: { keepsRole?: boolean; needsRelay?: boolean } = {},
): string[] {
  const noRelay = deploy.vpc ? ['--no-relay'] : [];
  return [
    ...(deploy.autoEnroll === 'admin-view' && !keepsRole ? ['--access', 'admin-view'] : []),
    ...(deploy.permissionsBoundary ? ['--permissions-boundary', deploy.permissionsBoundary] : []),
    ...(needsRelay ? ['--relay'] : noRelay),
  ];
}

/** It only prints the plan, since it also takes in the clusters that lack nothing. */
export function enrollAllCommand(config: Config, ownAccount: string): string {
  const { organization, accounts } = config.deploy;
  const hasFile = JSON.stringify(config) !== JSON.stringify(configSchema.parse({ version: 1 }));
  return command(
    ['eks-auditor', 'enroll', '--org'],
    organization || accounts ? [] : ['--account', ownAccount],
    hasFile ? ['--config', DEPLOY_CONFIG_FILE] : [],
    enrollFlags(config),
  );
}

/** Whether rights that a side lacks keep it from being read whole. Undefined when no check waits for any. */
function areRightsRequired({ parts }: Coverage, side: Side): boolean | undefined {
  const denied = PART_NAMES.flatMap((name) => (PARTS[name].side === side && parts[name]) || []).filter(
    ({ status }) => status === 'denied',
  );
  if (denied.some(({ required }) => required)) return true;
  return denied.some(({ notEnabled }) => notEnabled) ? false : undefined;
}

function repairOfEnrollment(place: Place, coverage: Coverage, { config }: Auditor): Repair[] {
  const step = Object.values(coverage.parts).find(({ lacks }) => lacks)?.lacks;
  const required = step !== undefined || areRightsRequired(coverage, 'kubernetes');
  if (required === undefined) return [];
  // An owner who chose the ClusterRole is not led to the wider policy, and aws-auth can carry none.
  const keepsRole = step === 'aws-auth' || (step === undefined && coverage.parts.pods?.status !== 'denied');
  const mend = command(
    ['eks-auditor', 'enroll', '--account', place.accountId, '--region', place.region, '--cluster', place.cluster],
    enrollFlags(config, { keepsRole, needsRelay: step === 'relay' }),
    step === 'aws-auth' ? [] : '--apply',
  );
  const lacks = step ? STEPS[step] : "this release's ClusterRole";
  return [{ ...place, lacks, command: mend, by: 'enroll', required }];
}

function repairOfRole(place: Place, coverage: Coverage, auditor: Auditor): Repair[] {
  const required = areRightsRequired(coverage, 'aws');
  if (required === undefined) return [];
  const { accountId } = place;
  const lacks = "rights of this release's member role, unless an SCP denies them";
  // One role serves the whole account, so what it merely could add is said once.
  const where = required ? place : { accountId };
  return [{ ...where, lacks, command: roleCommand(accountId, auditor), by: 'deploy', required }];
}

function repairsOf({ name, arn, coverage }: ClusterReport, auditor: Auditor): Repair[] {
  const { accountId, region } = locationOf(arn);
  if (!accountId || !region) return [];
  const place = { accountId, region, cluster: name };
  return [...repairOfEnrollment(place, coverage, auditor), ...repairOfRole(place, coverage, auditor)];
}

function repairOfAccount(gap: Gap, auditor: Auditor): Repair[] {
  const { accountId, region, code, reason } = gap;
  if (!accountId || region || isOwnFailure(gap) || code !== 'AccessDenied') return [];
  const lacks = `a member role that the audit may assume, unless an SCP denies it. ${reason}`;
  return [{ accountId, lacks, command: roleCommand(accountId, auditor), by: 'deploy', required: true }];
}

/** Only for what a command is known to mend. Every other gap keeps its own reason. */
export function repairsIn({ gaps, clusters }: Report, auditor: Auditor): Repair[] {
  const all = [
    ...gaps.flatMap((gap) => repairOfAccount(gap, auditor)),
    ...clusters.flatMap((cluster) => repairsOf(cluster, auditor)),
  ];
  return [...new Map(all.map((repair) => [JSON.stringify(repair), repair])).values()];
}

export function isRepairOf(gap: Gap, { accountId, region, cluster, required }: Repair): boolean {
  return required && gap.accountId === accountId && gap.region === region && gap.cluster === cluster;
}
