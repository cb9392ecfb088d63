import { readFileSync } from 'node:fs';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { IAM } from '@aws-sdk/client-iam';
import { Lambda } from '@aws-sdk/client-lambda';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { MANAGEMENT_ACCOUNT } from '../harness/aws/gateway.js';
import { HOME_REGION } from '../harness/aws/lab.js';
import { audit, cli } from '../harness/cli.js';
import { jsonReply } from '../harness/http.js';
import { runOrThrow, Servers } from '../harness/processes.js';
import { resolve } from '../permissions/template.js';
import { forwardTo, startInVpc } from '../reach/vpc.js';
import { memberRoleArn } from '../scenario/organization.js';
import { createVpc } from '../scenario/vpc.js';
import { startTofu, type Tofu } from '../terraform/tofu.js';
import { type Fleet, HOST, PRIVATE, startFleet } from './world.js';

const RELAY = 'eks-auditor-relay-shop';
const LONG = `team_${'x'.repeat(60)}`;
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const place = (name: string) => ({ accountId: MANAGEMENT_ACCOUNT, region: HOME_REGION, name });

const servers = new Servers();
let fleet: Fleet;
let tofu: Tofu;

const getObject = async (path: string) => JSON.parse(String((await fleet.apiServer.admin.request('GET', path)).body));

async function functionNames() {
  const { Functions = [] } = await new Lambda(fleet.aws.home).listFunctions({});
  return Functions.map(({ FunctionName }) => FunctionName).sort();
}

beforeAll(async () => {
  fleet = await startFleet(servers);
  const { aws, apiServer } = fleet;
  const vpc = await createVpc(aws.home, 'shop');
  // Port 443 of this name is open only inside the relay's namespace.
  await fleet.addCluster(place('shop'), vpc, PRIVATE, `https://${HOST}`);
  for (const name of [LONG, 'open', 'routed']) fleet.expectCluster(place(name), vpc);

  tofu = await startTofu(servers, aws.env());
  const flags = ['--cluster', 'shop', '--grant-secret', 'default/tls', '--format', 'terraform'];
  const { stdout: block } = await cli(['enroll', ...flags], aws.env());
  await runOrThrow('sh', ['-c', String(/cp -R .*/.exec(block))], { cwd: tofu.directory });
  tofu.write('printed.tf', block);
  tofu.write('enrolment.tf', readFileSync(new URL('enrolment.tf', import.meta.url), 'utf8'));
  tofu.set({
    account_id: MANAGEMENT_ACCOUNT,
    subnet_ids: vpc.subnetIds,
    kubeconfig: apiServer.adminKubeconfig,
    clusters: { [LONG]: { private: true }, open: { private: false }, routed: { private: true, relay: false } },
  });
  await tofu.run('get');
  await tofu.run('apply', '-auto-approve');
});
afterAll(() => servers.stop());

describe("OpenTofu, with the package's modules", () => {
  it('finds them, and the printed block, in its own format', async () => {
    expect(await tofu.run('fmt', '-check', '-diff', '-recursive')).toBe('');
  });

  it('makes the roles that the plain template describes', async () => {
    const template = JSON.parse(readFileSync('dist/member-role.template.json', 'utf8'));
    const values = {
      'AWS::Partition': 'aws',
      'AWS::AccountId': MANAGEMENT_ACCOUNT,
      AuditorAccountId: MANAGEMENT_ACCOUNT,
      AutoEnroll: 'admin-view',
      ImportFindings: 'false',
      ReadControlPlaneLogs: 'false',
    };
    const iam = new IAM(fleet.aws.home);
    const parse = (document = '') => JSON.parse(decodeURIComponent(document));
    for (const id of ['MemberRole', 'EnrollerRole']) {
      const { RoleName, AssumeRolePolicyDocument, Policies } = resolve(
        template,
        values,
        template.Resources[id].Properties,
      );
      const { Role } = await iam.getRole({ RoleName });
      const { PolicyDocument } = await iam.getRolePolicy({ RoleName, PolicyName: Policies[0].PolicyName });
      expect(parse(Role?.AssumeRolePolicyDocument)).toEqual(AssumeRolePolicyDocument);
      expect(parse(PolicyDocument)).toEqual(Policies[0].PolicyDocument);
    }
  });

  it("applies the manifest's ClusterRole, and the Secret's Role", async () => {
    const [role] = parseAllDocuments(readFileSync('manifests/cluster-role.yaml', 'utf8'));
    expect((await getObject(`${RBAC}/clusterroles/eks-auditor`)).rules).toEqual(role.toJS().rules);
    expect((await getObject(`${RBAC}/namespaces/default/roles/eks-auditor-secrets`)).rules).toEqual([
      { apiGroups: [''], resources: ['secrets'], resourceNames: ['tls'], verbs: ['get'] },
    ]);
  });

  it('gives only the private clusters a relay, with the names and parameters that enroll would', async () => {
    const { stdout } = await cli(['enroll', '--cluster', LONG], fleet.aws.env());
    const StackName = /--stack-name (\S+)/.exec(stdout)?.[1];
    const { Stacks: [stack] = [] } = await new CloudFormation(fleet.aws.home).describeStacks({ StackName });
    const sorted = (list = '') => list.split(',').sort().join();
    const given = Object.fromEntries(stack.Parameters.map((each) => [each.ParameterKey, sorted(each.ParameterValue)]));
    const printed = [...stdout.matchAll(/^ {2}(\w+)=(\S+)/gm)].map(([, key, value]) => [key, sorted(value)]);
    expect(given).toEqual({ ...Object.fromEntries(printed), PermissionsBoundary: '' });
    expect(await functionNames()).toEqual([RELAY, `eks-auditor-relay-${given.ClusterName}`]);
  });

  it('lets the member role read a private cluster through its relay, and a new one through the policy', async () => {
    const { aws, apiServer } = fleet;
    const { TemplateBody = '' } = await new CloudFormation(aws.home).getTemplate({ StackName: RELAY });
    const { Configuration } = await new Lambda(aws.home).getFunction({ FunctionName: RELAY });
    const relay = await startInVpc(
      servers,
      JSON.parse(TemplateBody).Resources.Relay.Properties.Code.ZipFile,
      Configuration?.Environment?.Variables ?? {},
      [{ address: '127.0.0.1', port: 443, server: forwardTo(Number(new URL(apiServer.url).port)) }],
    );
    aws.gateway.on('lambda:Invoke', async (_call, _forward, { body }) => ({
      status: 200,
      headers: {},
      body: Buffer.from(await relay.invoke(body)),
    }));
    const member = aws.env(await aws.assume(memberRoleArn(MANAGEMENT_ACCOUNT)));
    const { report } = await audit(['--cluster', 'shop', '--cluster', 'open'], member);
    expect(Object.fromEntries(report.clusters.map(({ name, coverage }) => [name, coverage.complete]))).toEqual({
      shop: true,
      open: true,
    });
  });

  it('has nothing to change the second time', async () => {
    expect(await tofu.run('plan')).toContain('No changes.');
  });

  it('destroys it all, and each relay before its cluster', async () => {
    const { aws } = fleet;
    // Told that it is gone already, the provider does not wait a minute to see so.
    aws.gateway.on('eks:DeleteCluster', () => jsonReply(404, {}, { 'x-amzn-errortype': 'ResourceNotFoundException' }));
    await tofu.run('destroy', '-auto-approve', '-refresh=false');
    const deletions = aws.gateway.calls
      .filter(({ action, input }) => /Delete(Stack|Cluster)$/.test(action) && JSON.stringify(input).includes('xxxx'))
      .map(({ action }) => action);
    expect(deletions).toEqual(['cloudformation:DeleteStack', 'eks:DeleteCluster']);
    expect(await functionNames()).toEqual([]);
    expect((await new IAM(aws.home).listRoles({})).Roles).toEqual([]);
    expect([...aws.clusters.values()].flatMap(({ accessEntries }) => [...accessEntries])).toEqual([]);
    expect((await getObject(`${RBAC}/clusterroles/eks-auditor`)).code).toBe(404);
  });
});
