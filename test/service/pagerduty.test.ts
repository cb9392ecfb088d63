import { describe, expect, it } from 'vitest';
import { revokedEgress } from '../support/reports.js';
import { CLUSTER, finding, findings, report } from './builders.js';
import { FakePagerDuty } from './fake-pagerduty.js';
import { HOME, startFleet } from './fleet.js';

const audited = revokedEgress({ name: CLUSTER.name }).audit();
const { incidents } = audited;
const [{ id: key, cause, fixes }] = incidents;
const outage = report(audited.findings, { incidents });

async function startWithPager(match = {}) {
  const fleet = await startFleet({}, { routes: [{ name: 'pager', match, pagerDuty: { routingKeySecret: 'pager' } }] });
  fleet.aws.secrets.set('pager', `${FakePagerDuty.KEY}\n`);
  return { ...fleet, pager: fleet.slack.pagerDuty };
}

describe('a PagerDuty route', () => {
  it('pages once for an incident, in a first run too, and resolves it with its last finding', async () => {
    const { run, pager } = await startWithPager();
    await run({ payments: outage });
    expect(pager.events).toMatchObject([
      {
        dedup_key: key,
        links: [{ href: expect.stringContaining('report.html') }],
        payload: {
          summary: `CRITICAL: 5 findings with one cause in payments: ${cause}`,
          severity: 'critical',
          custom_details: { Command: fixes[0].awsCli, Breaks: expect.stringMatching(/^(• .*\n){4}• .*$/) },
        },
      },
    ]);
    await run({ payments: report(audited.findings.slice(4)) });
    expect(pager.incidents).toEqual([{ key, status: 'triggered' }]);
    await run({ payments: report() });
    expect(pager.incidents).toEqual([{ key, status: 'resolved' }]);
  });

  it('is not held open by a finding that it never heard of', async () => {
    const { run, pager } = await startWithPager({ minSeverity: 'critical' });
    await run({ payments: outage });
    await run({ payments: report(audited.findings.filter(({ severity }) => severity !== 'critical')) });
    expect(pager.incidents).toEqual([{ key, status: 'resolved' }]);
  });

  it('pages anew when an old risk becomes part of an outage, and resolves both', async () => {
    const { run, pager } = await startWithPager();
    const risk = { ...audited.findings[0], severity: 'medium', state: 'at-risk' };
    for (const payments of [report([risk]), outage, report()]) await run({ payments });
    expect(pager.incidents).toEqual([`${risk.id}-warning`, key].map((each) => ({ key: each, status: 'resolved' })));
  });

  it.each([
    { severity: 'medium', state: 'at-risk' },
    { severity: 'high', state: 'at-risk' },
    { severity: 'medium', state: 'broken' },
  ])('pages anew when a lone $severity, $state finding becomes an outage, and resolves both', async (milder) => {
    const { run, pager } = await startWithPager();
    for (const found of [[finding(milder)], [finding()], []]) await run({ payments: report(found) });
    expect(pager.incidents).toEqual(['f1-warning', 'f1'].map((each) => ({ key: each, status: 'resolved' })));
  });

  it('resolves a mended outage though the old risk remains, and so pages when it returns', async () => {
    const { run, pager } = await startWithPager();
    const risk = { ...audited.findings[0], severity: 'medium', state: 'at-risk' };
    for (const payments of [report([risk]), outage, report([risk]), outage]) await run({ payments });
    expect(pager.incidents).toEqual([
      { key: `${risk.id}-warning`, status: 'triggered' },
      { key, status: 'resolved' },
      { key, status: 'triggered' },
    ]);
  });

  it('resolves what is suppressed, also after an outage of its own, and tells nobody else', async () => {
    const { run, pager, config, slack } = await startWithPager();
    const payments = report([finding()]);
    await run({ payments });
    config.suppressions = [{ match: { id: 'f1' }, reason: 'Known.', expires: '2099-01-01', upTo: 'critical' }];
    slack.intercept = () => ({ status: 500, body: '' });
    await expect(run({ payments })).rejects.toThrow('route:pager: PagerDuty answered HTTP 500');
    slack.intercept = (accept) => accept();
    expect((await run({ payments })).published).toEqual([]);
    expect(pager.incidents).toEqual([{ key: 'f1', status: 'resolved' }]);
  });

  it('leaves open a finding that ended and came back while PagerDuty was down', async () => {
    const { run, pager, slack } = await startWithPager();
    await run({ payments: report([finding()]) });
    slack.intercept = () => ({ status: 429, body: '' });
    await expect(run({ payments: report() })).rejects.toThrow('429');
    slack.intercept = (accept) => accept();
    await run({ payments: report([finding()]) });
    expect(pager.incidents).toEqual([{ key: 'f1', status: 'triggered' }]);
  });

  it('resolves the page of a cluster that is deleted', async () => {
    const { run, pager } = await startWithPager();
    await run({ payments: outage });
    await run({});
    expect(pager.incidents).toEqual([{ key, status: 'resolved' }]);
  });

  it.each(['member', 'off'])(
    'resolves once when the cluster leaves the scope, and pages again when it returns (hub: %s)',
    async (securityHub) => {
      const { run, pager, config, settings } = await startWithPager();
      config.deploy = { ...settings, securityHub };
      await run({ payments: outage });
      config.scope = { exclude: { clusters: ['payments'] } };
      const { events } = await run({ payments: outage });
      expect(events.filter(({ type }) => type !== 'coverage-lost')).toEqual([]);
      expect(pager.incidents).toEqual([{ key, status: 'resolved' }]);
      expect((await run({ payments: outage })).summary.messages).toBe(0);
      config.scope = {};
      expect((await run({ payments: outage })).published).toEqual([]);
      expect(pager.incidents).toEqual(['resolved', 'triggered'].map((status) => ({ key, status })));
    },
  );

  it('does not page late for a cluster that left the scope while PagerDuty was down', async () => {
    const { run, pager, config, slack } = await startWithPager();
    slack.intercept = () => ({ status: 500, body: '' });
    await expect(run({ payments: outage })).rejects.toThrow('500');
    slack.intercept = (accept) => accept();
    config.scope = { exclude: { clusters: ['payments'] } };
    expect((await run({ payments: outage })).summary.pendingDeliveries).toBe(0);
    expect(pager.incidents).toEqual([]);
  });

  it.each([CLUSTER.accountId, HOME, 'the worker'])('stays open when %s fails', async (place) => {
    const { run, pager, aws } = await startWithPager();
    await run({ payments: outage });
    aws.denied.add(place);
    expect((await run({ payments: 'Sandbox.Timedout' })).gaps).toHaveLength(1);
    expect(pager.incidents).toEqual([{ key, status: 'triggered' }]);
  });

  it.each([
    ['pager', 'resolved'],
    ['another', 'triggered'],
  ])('that gives way to one with the secret %s leaves its page %s after the cure', async (routingKeySecret, status) => {
    const { run, pager, config } = await startWithPager();
    await run({ payments: outage });
    config.routes = [{ name: 'heir', match: { owners: ['others'] }, pagerDuty: { routingKeySecret } }];
    await run({ payments: outage });
    expect(pager.incidents).toEqual([{ key, status: 'triggered' }]);
    await run({ payments: report() });
    expect(pager.incidents).toEqual([{ key, status }]);
  });

  it('sends the worst of a storm first, and the rest in the next run', async () => {
    const { run, pager } = await startWithPager();
    const payments = report([...findings(100, { severity: 'high' }), finding({ id: 'worst' })]);
    expect((await run({ payments })).summary.pendingDeliveries).toBe(1);
    expect([pager.incidents[0].key, pager.incidents.length]).toEqual(['worst', 100]);
    await run({ payments });
    expect(pager.incidents).toHaveLength(101);
    pager.events.length = 0;
    await run({ payments: report() });
    expect(pager.events).toHaveLength(100);
  });

  it.each([
    ['{"key":"Planted"}', /must hold a 32-character integration key/],
    ['Planted'.padEnd(32, '0'), /HTTP 400\. Check the key in the secret pager/],
  ])('says what is wrong with the secret %s, without quoting it', async (secret, reason) => {
    const { run, aws } = await startWithPager();
    aws.secrets.set('pager', secret);
    await expect(run({ payments: outage })).rejects.toThrow(reason);
    expect([...aws.objects.values()].join()).not.toContain('Planted');
  });
});
