import { describe, expect, it } from 'vitest';
import { assumeRole, signInWith } from '../../lib/collect/access.js';
import { withAuthors } from '../../lib/collect/aws/authors.js';
import { trailSearcher } from '../../lib/collect/aws/cloudtrail.js';
import { authorAmong, readRecord } from '../../lib/collect/aws/trail-records.js';
import { authorLine } from '../../lib/report/change-wording.js';
import { OWN_ACCOUNT, startAws } from '../support/fake-aws.js';
import { DEPLOYER, eventsNamed, ruleRequest, trailEvent } from '../support/trail.js';

const REVOKE = 'ec2:RevokeSecurityGroupIngress';
const LOST_RULE = { names: [REVOKE], ids: ['sg-1'], details: ['sg-2', '9443'] };
const revoked = (rest = {}) => trailEvent(REVOKE, ruleRequest('sg-1', 9443, 'sg-2'), rest);
const authorFor = (call, ...events) =>
  authorAmong(
    events.flatMap(({ CloudTrailEvent }) => readRecord(CloudTrailEvent) ?? []),
    call,
    '2026-12-01T12:00:00.900Z',
  );
const authorOf = (...events) => authorFor(LOST_RULE, ...events);

describe('the record behind a change', () => {
  it('gives the identity, the time, the call and the tool', () => {
    expect(authorLine(authorOf(revoked()))).toBe(
      `By ${DEPLOYER} at 2026-12-01T12:03:11Z with RevokeSecurityGroupIngress from Terraform.`,
    );
  });

  it.each([
    [{ userAgent: 'Mozilla/5.0', sessionCredentialFromConsole: 'true' }, 'the console'],
    [{ userAgent: 'aws-cli/2.22.0 exec-env/CloudShell', sessionCredentialFromConsole: 'true' }, 'the AWS CLI'],
    [{ userIdentity: { arn: DEPLOYER, invokedBy: 'cloudformation.amazonaws.com' } }, 'CloudFormation'],
    [{ userAgent: '<!channel> my-script' }, undefined],
  ])('keeps only a known name of the user agent: %j', (fields, via) => {
    expect(authorOf(revoked(fields))).toEqual(expect.objectContaining({ status: 'found', via }));
  });

  it.each([
    ['failed', revoked({ errorCode: 'Client.UnauthorizedOperation' })],
    ['revoked another port', trailEvent(REVOKE, ruleRequest('sg-1', 8080, 'sg-2'))],
    ["revoked the peer's own rule", trailEvent(REVOKE, ruleRequest('sg-2', 9443, 'sg-1'))],
    ['is of another service', trailEvent('rds:RevokeSecurityGroupIngress', ruleRequest('sg-1', 9443, 'sg-2'))],
    ['is damaged', { CloudTrailEvent: '{"eventName":' }],
  ])('blames no call that %s', (_, event) => {
    expect(authorOf(event)).toBeUndefined();
  });

  const from = (groupId: string) => ({ groups: { items: [{ groupId }] } });
  it.each([
    ['another peer', [{ ipProtocol: '-1', ...from('sg-2') }], undefined],
    ['one port', [{ ipProtocol: 'tcp', fromPort: 22, ...from('sg-1') }], undefined],
    ['all of ICMP', [{ ipProtocol: 'icmp', fromPort: -1, ...from('sg-1') }], undefined],
    [
      'two rules that each share a part',
      [
        { ipProtocol: '-1', ...from('sg-2') },
        { ipProtocol: 'udp', ...from('sg-1') },
      ],
      undefined,
    ],
    [
      'that rule among others',
      [
        { ipProtocol: 'udp', ...from('sg-2') },
        { ipProtocol: 'all', ...from('sg-1') },
      ],
      'found',
    ],
  ])("tells a group's rule for all its own traffic from a call that revoked %s", (_, items, status) => {
    const event = trailEvent(REVOKE, { groupId: 'sg-1', ipPermissions: { items } });
    expect(authorFor({ ...LOST_RULE, details: ['sg-1', '-1'] }, event)?.status).toBe(status);
  });

  it("blames no edit of the peer's own rules", () => {
    const names = ['ec2:ModifySecurityGroupRules'];
    const rule = { SecurityGroupRuleId: 'sgr-1', SecurityGroupRule: { ReferencedGroupId: 'sg-1', FromPort: 9443 } };
    const event = trailEvent(names[0], {
      ModifySecurityGroupRulesRequest: { GroupId: 'sg-2', SecurityGroupRule: rule },
    });
    expect(authorFor({ ...LOST_RULE, names }, event)).toBeUndefined();
  });

  it('is only probable for a call before the earlier snapshot, which a later search replaces and never loses', async () => {
    const early = authorOf(revoked({ eventTime: '2026-12-01T11:58:00Z', userIdentity: { arn: 'earlier' } }));
    expect([early.status, authorOf(revoked({ eventTime: '2026-12-01T12:00:00Z' })).status]).toEqual([
      'probable',
      'found',
    ]);
    const cause = { changes: [{ recordedAs: LOST_RULE, author: early }] };
    const after = async (author) => (await withAuthors(cause, async () => author)).changes[0].author.identity;
    expect([await after({ status: 'not-checked' }), await after(authorOf(revoked()))]).toEqual(['earlier', DEPLOYER]);
  });

  it('is only probable for a rule that is revoked by its id, unless the reply says which it was', () => {
    const byId = { groupId: 'sg-1', securityGroupRuleIds: { items: [{ securityGroupRuleId: 'sgr-1' }] } };
    const replying = (fromPort: number) =>
      trailEvent(REVOKE, byId, {
        responseElements: { revokedSecurityGroupRuleSet: { items: [{ fromPort, referencedGroupId: 'sg-2' }] } },
      });
    expect([trailEvent(REVOKE, byId), replying(9443), replying(22)].map((event) => authorOf(event)?.status)).toEqual([
      'probable',
      'found',
      undefined,
    ]);
  });

  it('is the latest, and only probable, when two identities made such a call', () => {
    const later = revoked({ eventTime: '2026-12-01T12:09:00Z', userIdentity: { arn: 'other' } });
    expect(authorOf(later, revoked())).toMatchObject({ status: 'probable', identity: 'other' });
  });

  it('keeps control characters of a name visible', () => {
    expect(authorOf(revoked({ userIdentity: { arn: 'a\u001b[2J\nb' } }))?.identity).not.toMatch(/\p{Cc}/u);
  });
});

describe('a search of CloudTrail', () => {
  async function start(accounts: string[], region: string, signal = new AbortController().signal) {
    const aws = await startAws({ [OWN_ACCOUNT]: {}, '222222222222': {} });
    const caller = await signInWith({ region });
    const accessTo = (accountId: string) => assumeRole(caller, accountId, 'reader');
    const period = { from: '2026-12-01T12:00:00Z', to: '2026-12-01T13:00:00Z' };
    return { aws, search: trailSearcher({ accounts, accessTo, region, signal, ...period }) };
  }

  it("goes on to the VPC's owner, and asks for each name once", async () => {
    const { aws, search } = await start([OWN_ACCOUNT, '222222222222'], 'eu-west-1');
    aws.on('cloudtrail:LookupEvents', ({ account, input }) =>
      eventsNamed(account === OWN_ACCOUNT ? [] : [revoked()], input),
    );
    expect(await search(LOST_RULE)).toMatchObject({ status: 'found' });
    expect(authorLine(await search({ ...LOST_RULE, ids: ['sg-9'] }))).toMatch(
      /^Who did it was not found in CloudTrail/,
    );
    expect(aws.made('cloudtrail:LookupEvents')).toHaveLength(2);
  });

  it('stops after three pages, tries the index of resources, and says that it saw only the latest', async () => {
    const { aws, search } = await start([OWN_ACCOUNT], 'eu-west-2');
    aws.on('cloudtrail:LookupEvents', ({ input }, count) =>
      input.LookupAttributes[0].AttributeKey === 'EventName' ? { Events: [], NextToken: `${count}` } : { Events: [] },
    );
    expect(await search(LOST_RULE)).toMatchObject({ status: 'not-found', note: expect.stringContaining('latest') });
    expect(aws.made('cloudtrail:LookupEvents')).toHaveLength(4);
  });

  it('says why it did not look: denied, shut out, or out of time', async () => {
    const { aws, search } = await start([OWN_ACCOUNT], 'eu-west-3');
    aws.deny('cloudtrail:LookupEvents');
    const notes = [await search(LOST_RULE)];
    notes.push(await (await start(['333333333333'], 'eu-west-3')).search(LOST_RULE));
    notes.push(await (await start([OWN_ACCOUNT], 'eu-west-3', AbortSignal.abort())).search(LOST_RULE));
    expect(notes.map(authorLine)).toEqual([
      'Who did it was not looked up (cloudtrail:LookupEvents was denied).',
      'Who did it was not looked up (account 333333333333 could not be entered).',
      'Who did it was not looked up (CloudTrail took too long).',
    ]);
  });
});
