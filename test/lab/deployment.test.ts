import { readFileSync } from 'node:fs';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { EC2 } from '@aws-sdk/client-ec2';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { S3 } from '@aws-sdk/client-s3';
import { type AwsSecurityFinding, SecurityHub } from '@aws-sdk/client-securityhub';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { Finding, Report } from '../../lib/model/findings/types.js';
import type { AuditEvent } from '../../lib/service/events.js';
import type { Message } from '../../lib/service/sinks/message.js';
import { folderOf } from '../support/scratch.js';
import { busEvent, ruleRequest } from '../support/trail.js';
import type { AwsCall } from './harness/aws/calls.js';
import { deploy, synthesizeInClone } from './harness/aws/cdk.js';
import { takeOverQueue } from './harness/aws/change-queue.js';
import { MANAGEMENT_ACCOUNT } from './harness/aws/gateway.js';
import { type ClientConfig, HOME_REGION } from './harness/aws/lab.js';
import { deployedStateMachine, type Execute } from './harness/aws/state-machine.js';
import { subscribe } from './harness/aws/subscriber.js';
import { cli } from './harness/cli.js';
import { Servers } from './harness/processes.js';
import { applyChanges } from './scenario/cure.js';
import { memberRoleArn, type Organization, REGIONS, startOrganization, WEBHOOK } from './scenario/organization.js';
import { addStorefront, asOwner } from './scenario/storefront.js';

const RULE = 'webhook-port-blocked';
const servers = new Servers();
let lab: Organization;
let outputs: Record<string, string>;
let execute: Execute;
let takeMessages: () => Promise<Message[]>;

/** All that one run of the state machine leaves behind. */
interface Run {
  calls: AwsCall[];
  log: string;
  messages: Message[];
  events: AuditEvent[];
  report: Report;
  memberHub: AwsSecurityFinding[];
}

async function hubFindings(config: ClientConfig): Promise<AwsSecurityFinding[]> {
  return (await new SecurityHub(config).getFindings({})).Findings ?? [];
}

async function runAudit(request?: object): Promise<Run> {
  const callsBefore = lab.aws.gateway.calls.length;
  const { invocations, ...execution } = await execute(request);
  expect(invocations.filter(({ error }) => error)).toEqual([]);
  expect(execution).toEqual({ status: 'SUCCEEDED' });
  const calls = lab.aws.gateway.calls.slice(callsBefore);
  const messages = await takeMessages();
  const { Body } = await new S3(lab.aws.home).getObject({ Bucket: outputs.BucketName, Key: 'reports/latest.json' });
  return {
    calls,
    log: invocations.map(({ log }) => log).join(''),
    messages,
    events: messages.flatMap(({ events }) => events),
    report: JSON.parse(String(await Body?.transformToString())),
    memberHub: await hubFindings(lab.payments.administrator),
  };
}

function paymentsFindings({ report }: Run) {
  return report.clusters.find(({ arn }) => arn === lab.payments.arn)?.findings;
}

function hubImports({ calls }: Run): AwsCall[] {
  return calls.filter(({ action }) => action === 'securityhub:BatchImportFindings');
}

beforeAll(async () => {
  lab = await startOrganization(servers);
  await new SecurityHub(lab.payments.administrator).enableSecurityHub({});
  const settings = {
    organization: { rootId: lab.rootId },
    regions: REGIONS,
    confirmAfterSeconds: 1,
    auditOnChange: true,
  };
  outputs = await deploy(lab.aws, await synthesizeInClone(lab.aws, settings));
  takeMessages = await subscribe<Message>(lab.aws, String(outputs.TopicArn));
  execute = await deployedStateMachine(lab.aws, String(outputs.StateMachineArn));
});
afterAll(() => servers.stop());

// One story in six runs, each of which starts from the state that the last one left.
let first: Run;

describe('the first run of the deployed stack', () => {
  beforeAll(async () => {
    first = await runAudit();
  });

  it("files the blocked webhook port in the member account's Security Hub, as that account", async () => {
    expect(first.memberHub).toMatchObject([
      {
        AwsAccountId: lab.payments.accountId,
        GeneratorId: `eks-auditor/${RULE}`,
        Description: expect.stringContaining(String(WEBHOOK.podPort)),
        Severity: { Label: 'CRITICAL' },
        Resources: [{ Type: 'AwsEksCluster', Id: lab.payments.arn }],
        RecordState: 'ACTIVE',
        Compliance: { Status: 'FAILED' },
      },
    ]);
    expect(hubImports(first)).toMatchObject([{ caller: { principalArn: memberRoleArn(lab.payments.accountId) } }]);
    expect(await hubFindings(lab.aws.home)).toEqual([]);
  });

  it('sends a subscriber one digest, with that finding and its checked fix', () => {
    expect(first.messages).toMatchObject([{ kind: 'digest' }]);
    expect(first.events.filter(({ type }) => type === 'opened')).toMatchObject([
      {
        clusterArn: lab.payments.arn,
        finding: { rule: RULE, subject: { kind: 'Service', namespace: WEBHOOK.namespace, name: WEBHOOK.name } },
        details: { fix: { verified: true, command: expect.stringContaining(lab.payments.nodeGroupId) } },
      },
    ]);
  });

  it('shows the account that denies the role as not covered', () => {
    const gap = { accountId: lab.denied.accountId, reason: expect.stringContaining('eks-auditor-member') };
    expect(first.report.gaps).toContainEqual(expect.objectContaining(gap));
    expect(first.events).toContainEqual(expect.objectContaining({ ...gap, type: 'coverage-lost' }));
  });

  it('covers the cluster that it can reach, and not the one whose endpoint is closed', () => {
    expect(Object.fromEntries(first.report.clusters.map(({ arn, coverage }) => [arn, coverage.complete]))).toEqual({
      [lab.payments.arn]: true,
      [lab.unreachable.arn]: false,
    });
    expect(first.events).toContainEqual(
      expect.objectContaining({ type: 'coverage-lost', cluster: lab.unreachable.name }),
    );
  });

  it('logs no token and no secret key', () => {
    const secrets = [...lab.aws.gateway.identities.values()].flatMap(({ secretAccessKey, sessionToken }) =>
      sessionToken ? [secretAccessKey, sessionToken] : [],
    );
    expect(first.log).toContain(lab.payments.name);
    expect(['k8s-aws-v1.', ...secrets].filter((secret) => first.log.includes(secret))).toEqual([]);
  });

  it('writes nothing in a member account but the finding', () => {
    const inMember = first.calls.filter(({ caller }) => caller?.accountId === lab.payments.accountId);
    const writes = inMember
      .filter(({ input }) => !String(input.FunctionName).endsWith(`eks-auditor-relay-${lab.payments.name}`))
      .map(({ action }) => action)
      .filter((action) => !/:(Describe|Get|List|Search)/.test(action));
    expect(writes).toEqual(['securityhub:BatchImportFindings']);
  });
});

describe('a second run, with nothing changed', () => {
  it('still reports the finding and the gaps, and repeats nothing to either sink', async () => {
    const second = await runAudit();
    expect(second.report.generatedAt).not.toBe(first.report.generatedAt);
    expect(paymentsFindings(second)).toEqual(paymentsFindings(first));
    expect(second.report.gaps).toEqual(first.report.gaps);
    expect(second.messages).toEqual([]);
    expect(hubImports(second)).toEqual([]);
  });
});

describe("a run after the finding's own fix was applied", () => {
  let cured: Run;

  beforeAll(async () => {
    const changes = paymentsFindings(first)?.[0]?.fixes[0]?.changes ?? [];
    expect(changes).toMatchObject([{ groupId: lab.payments.nodeGroupId, port: WEBHOOK.podPort }]);
    await applyChanges(lab.payments.administrator, changes);
    cured = await runAudit();
  });

  it('archives the same finding in Security Hub', () => {
    const [{ Id, CreatedAt, UpdatedAt = '' } = {}] = first.memberHub;
    expect(cured.memberHub).toMatchObject([
      { Id, CreatedAt, RecordState: 'ARCHIVED', Compliance: { Status: 'PASSED' } },
    ]);
    // Security Hub ignores an update that is not later than what it holds; moto does not.
    expect(Date.parse(cured.memberHub[0]?.UpdatedAt ?? '')).toBeGreaterThan(Date.parse(UpdatedAt));
  });

  it('tells the subscriber that it is resolved, and nothing else', () => {
    const id = paymentsFindings(first)?.[0]?.id;
    expect(cured.events).toMatchObject([{ type: 'resolved', resolution: 'cured', finding: { id, rule: RULE } }]);
  });

  it('reports no finding, and the denied account still as not covered', () => {
    expect(paymentsFindings(cured)).toEqual([]);
    expect(cured.report.gaps).toContainEqual(expect.objectContaining({ accountId: lab.denied.accountId }));
  });
});

describe('a run after that rule was removed again', () => {
  let relapse: Run;
  const lostRule = new RegExp(`lost the inbound rule: TCP ${WEBHOOK.podPort} from sg-`);

  beforeAll(async () => {
    await applyChanges(lab.payments.administrator, paymentsFindings(first)?.[0]?.fixes[0]?.changes ?? [], true);
    relapse = await runAudit();
  });

  it('says what changed in the alert, the report and Security Hub', () => {
    const changes = [{ resource: lab.payments.nodeGroupId, description: expect.stringMatching(lostRule) }];
    expect(relapse.events).toMatchObject([{ type: 'opened', whatChanged: { confirmed: true, changes } }]);
    expect(paymentsFindings(relapse)).toMatchObject([{ whatChanged: { changes } }]);
    expect(relapse.memberHub[0]?.ProductFields?.['eks-auditor/whatChanged']).toMatch(lostRule);
  });

  it('lets a user fetch the two snapshots and compare them', async () => {
    const folder = folderOf();
    const runId = String(paymentsFindings(relapse)?.[0]?.whatChanged?.snapshots?.runId);
    expect(await cli(['snapshots', runId, '--output', folder], lab.aws.env())).toMatchObject({ code: 0 });
    const { code, stdout } = await cli(['diff', `${folder}/before`, `${folder}/after`, '--format', 'json']);
    expect(code).toBe(1);
    expect(stdout).toMatch(lostRule);
  });
});

describe("an application's load balancer, database and role, each with a fault", () => {
  const RULES = ['dependency-blocked', 'load-balancer-target-blocked', 'pod-role-untrusted'];
  const told = ({ events }: Run) => events.map(({ type, finding }) => `${type} ${finding?.rule}`).sort();
  let found: Finding[];

  it('are reported and announced', async () => {
    await addStorefront(lab);
    const run = await runAudit();
    found = paymentsFindings(run)?.filter(({ rule }) => rule !== RULE) ?? [];
    expect(told(run)).toEqual(RULES.map((rule) => `opened ${rule}`));
    expect(found).toMatchObject(RULES.map(() => ({ state: 'broken', fixes: [{ verified: true }] })));
  });

  it('are resolved by the printed commands', async () => {
    await Promise.all(found.map(({ fixes: [fix] }) => asOwner(lab.aws, lab.payments, String(fix?.awsCli))));
    const run = await runAudit();
    expect(told(run)).toEqual(RULES.map((rule) => `resolved ${rule}`));
    expect(paymentsFindings(run)?.map(({ rule }) => rule)).toEqual([RULE]);
  });
});

describe('500 events in a minute, from a member with the plain forwarder', () => {
  it('give one audit, of the cluster that they touch, which announces the revoked rule', async () => {
    const { administrator, accountId, region, name, nodeGroupId, clusterGroupId } = lab.payments;
    const drain = await takeOverQueue(lab.aws, execute.functions);
    await new CloudFormation(administrator).createStack({
      StackName: 'eks-auditor-changes',
      TemplateBody: readFileSync('dist/forwarder.template.json', 'utf8'),
      Capabilities: ['CAPABILITY_IAM'],
      Parameters: [
        { ParameterKey: 'AuditorAccountId', ParameterValue: MANAGEMENT_ACCOUNT },
        { ParameterKey: 'AuditorRegion', ParameterValue: HOME_REGION },
      ],
    });
    const kubelet = { IpProtocol: 'tcp', FromPort: 10250, ToPort: 10250 };
    await new EC2(administrator).revokeSecurityGroupIngress({
      GroupId: nodeGroupId,
      IpPermissions: [{ ...kubelet, UserIdGroupPairs: [{ GroupId: clusterGroupId }] }],
    });
    const entry = (action: string, request: object, rest = {}) => {
      const event = busEvent(accountId, region, action, request, {
        recipientAccountId: accountId,
        awsRegion: region,
        ...rest,
      });
      return { Source: event.source, DetailType: event['detail-type'], Detail: JSON.stringify(event.detail) };
    };
    const revoke = (rest = {}) =>
      entry('ec2:RevokeSecurityGroupIngress', ruleRequest(nodeGroupId, 10250, clusterGroupId), rest);
    const bus = new EventBridge(administrator);
    const notForwarded = [
      revoke({ errorCode: 'Client.UnauthorizedOperation' }),
      entry('ec2:ModifyNetworkInterfaceAttribute', { attachment: { attachmentId: 'eni-attach-1' } }),
      entry('ec2:CreateTags', {}),
    ];
    await bus.putEvents({ Entries: notForwarded });
    await bus.putEvents({ Entries: Array(10).fill(revoke()) });

    const { events, started } = await drain(50);
    expect([events, started]).toEqual([500, [{ changed: [{ accountId, region, name }] }]]);
    const run = await runAudit(started[0]);
    expect(run.events).toMatchObject([{ type: 'opened', finding: { rule: 'kubelet-port-blocked' } }]);
    const listed = run.calls.filter(({ action }) => /^(eks:ListClusters|organizations:)/.test(action));
    expect(listed).toMatchObject([{ region, caller: { accountId } }]);
  });
});
