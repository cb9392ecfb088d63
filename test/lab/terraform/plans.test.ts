import { EC2 } from '@aws-sdk/client-ec2';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { ClusterReport, Finding } from '../../../lib/model/findings/types.js';
import { audit, cli } from '../harness/cli.js';
import { Servers } from '../harness/processes.js';
import { USER_DATA } from '../scenario/cluster.js';
import { MEMBER_REGION, memberRoleArn, type Organization, startOrganization } from '../scenario/organization.js';
import { describeCluster, dropEndpointInterfaces, rollNodesOnUpdate } from './aws-side.js';
import { everyPrintedFix } from './printed-fixes.js';
import { startTofu, Tofu } from './tofu.js';

const SECRETS = ['192.0.2.64', 'PlantedInSensitiveVariable', USER_DATA].flatMap((text) => [text, btoa(text)]);
const OWN_GROUP = 'module.own_group[0].aws_security_group.this';

const servers = new Servers();
let lab: Organization;
let tofu: Tofu;
let asMember: NodeJS.ProcessEnv;

async function auditLive(...args: string[]) {
  const { code, stdout, stderr, report } = await audit(['--region', MEMBER_REGION, ...args], asMember);
  const [cluster] = report.clusters as [ClusterReport];
  expect(cluster.coverage.complete).toBe(true);
  return { code, printed: stdout + stderr, cluster };
}

/** All that an audit concludes, down to each hop. The prediction words only its summary and fixes otherwise. */
function conclusions({ findings, unknowns, coverage, reachability }: ClusterReport): string {
  const found = findings.map(({ rule, severity, state, subject, evidence }) => ({
    rule,
    severity,
    state,
    subject,
    evidence,
  }));
  return JSON.stringify({ found, unknowns, passed: coverage.passed, reachability }, null, 1);
}

async function withRealIds(prediction: string): Promise<string> {
  const Filters = [{ Name: 'group-name', Values: ['own-nodes'] }];
  const { SecurityGroups: [group] = [] } = await new EC2(lab.payments.administrator).describeSecurityGroups({
    Filters,
  });
  return prediction.replaceAll(`sg-<${OWN_GROUP}>`, String(group?.GroupId));
}

function causesOf(finding: Finding | undefined) {
  return finding?.change?.cause?.edits.map(({ address }) => address).sort();
}

/** Plans, predicts, applies that very plan, and audits. */
async function predictAndApply(variables: object) {
  tofu.set(variables);
  const predicted = await auditLive('--with-plan', await tofu.plan());
  await tofu.run('apply', 'tfplan');
  const { cluster: actual } = await auditLive();
  expect.soft(await withRealIds(conclusions(predicted.cluster))).toBe(conclusions(actual));
  for (const secret of SECRETS) expect(predicted.printed).not.toContain(secret);
  return { ...predicted, actual };
}

/** The plan must give one finding, of this rule and from these addresses. Our Terraform must then cure it. */
async function expectBrokenAndCured(variables: object, rule: string, addresses: string[]): Promise<void> {
  const { code, cluster, actual } = await predictAndApply(variables);
  expect.soft(cluster.findings).toMatchObject([{ rule, state: 'broken', change: { status: 'new' } }]);
  expect.soft(causesOf(cluster.findings[0])).toEqual(addresses);
  expect.soft(code).toBe(1);

  const [{ fixes }] = actual.findings as [Finding];
  tofu.write(`fix-${Object.keys(variables)}.tf`, String(fixes.find(({ terraform }) => terraform)?.terraform));
  await tofu.run('apply', '-auto-approve', '-refresh=false');
  await dropEndpointInterfaces(lab.payments);
  expect((await auditLive()).cluster).toMatchObject({ findings: [], unknowns: actual.unknowns });
}

beforeAll(async () => {
  lab = await startOrganization(servers);
  asMember = lab.aws.env(await lab.aws.assume(memberRoleArn(lab.payments.accountId)));
  rollNodesOnUpdate(lab.aws, lab.payments);
  tofu = await startTofu(servers, {
    ...lab.aws.env(lab.payments.administrator.credentials),
    AWS_REGION: MEMBER_REGION,
  });
  tofu.copy('.');
  tofu.set({ cluster: await describeCluster(lab.payments) });
  await tofu.run('init');
});
afterAll(() => servers.stop());

// Each test starts from the healthy cluster that the one before left.
describe('the prediction from a plan equals the audit after its apply', () => {
  it('when it imports the cluster and adds the missing webhook rule', async () => {
    const { code, cluster } = await predictAndApply({});
    tofu.remove('imports.tf');
    expect([code, cluster.findings]).toEqual([0, []]);
    expect(cluster.comparison?.cured.map(({ rule }) => rule)).toEqual(['webhook-port-blocked']);
    expect(causesOf(cluster.comparison?.cured[0])).toContain('aws_security_group_rule.webhook[0]');
  });

  it('for a harmless change', async () => {
    const { code, cluster } = await predictAndApply({ team: 'checkout', office: '192.0.2.64/27' });
    expect([code, cluster.findings, cluster.comparison?.edits]).toEqual([0, [], 2]);
  });

  it('for removing the webhook rule', async () => {
    await expectBrokenAndCured({ webhook_rule: false }, 'webhook-port-blocked', ['aws_security_group_rule.webhook[0]']);
  });

  it('for moving the node group to a new security group', async () => {
    tofu.write('move_override.tf', 'module "pool" {\n  group_ids = module.own_group[*].id\n}\n');
    const pool = ['aws_eks_node_group.this', 'aws_launch_template.this'].map(
      (name) => `module.pool["general"].${name}`,
    );
    await expectBrokenAndCured({ own_group: true }, 'webhook-port-blocked', [OWN_GROUP, ...pool]);
  });

  it('for tightening an ACL', async () => {
    await expectBrokenAndCured({ strict_acl: true }, 'webhook-port-blocked', ['aws_network_acl_rule.in["100"]']);
  });

  it('for deleting the NAT routes', async () => {
    await expectBrokenAndCured({ nat_routes: false }, 'egress-blocked', ['aws_route.nat[0]', 'aws_route.nat[1]']);
  });
});

it.each([
  ['tfplan', 'binary plan'],
  ['terraform.tfstate', 'state file'],
])("refuses OpenTofu's %s", async (name, words) => {
  const { code, stderr } = await cli(['audit', '--with-plan', `${tofu.directory}/${name}`], asMember);
  expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
});

it('prints valid Terraform for every kind of change', async () => {
  const other = new Tofu();
  other.copy('provider.tf');
  other.write('fixes.tf', everyPrintedFix());
  const { valid, diagnostics } = JSON.parse(await other.run('validate', '-json'));
  // Those without a place in a file are about the provider's override.
  expect([valid, diagnostics.filter(({ range }) => range)]).toEqual([true, []]);
});
