import { describe, expect, it } from 'vitest';
import { renderHtml } from '../../lib/report/html.js';
import { renderMarkdown } from '../../lib/report/markdown.js';
import { headlineOf } from '../../lib/report/overview.js';
import { renderText } from '../../lib/report/text.js';
import { splitSummary } from '../../lib/report/wording.js';
import { healthyCluster } from '../support/cluster.js';
import { blockedWebhook, fullReport, reportOf, withFinding, withUnplacedPod } from '../support/reports.js';

const healthy = healthyCluster().cluster.audit();
const unread = healthyCluster().cluster.withoutKubernetes().audit();
const muted = { ...fullReport().clusters[0], findings: [] };
const gaps = [{ region: 'eu-west-1', code: 'access-denied', reason: 'denied' }];

describe.each([
  ['text', (report) => renderText(report, { color: false, width: 1000 })],
  ['Markdown', renderMarkdown],
  ['HTML', renderHtml],
])('the %s report', (_, render) => {
  it('says that there are no findings when all was read', () => {
    expect(render(reportOf([healthy]))).toContain('No findings in 1 cluster');
  });

  it.each([
    ['a cluster was read in part', reportOf([healthy, unread]), 'Incomplete: '],
    ['a region was not read', reportOf([healthy], { gaps }), 'Incomplete: '],
    ['all is suppressed', reportOf([healthy, muted]), 'Only suppressed findings: 1 critical in 1 of 2 clusters'],
    ['all is suppressed, beside a gap', reportOf([muted], { gaps }), 'Incomplete: only suppressed findings'],
    ['all is suppressed, beside an unknown', reportOf([muted, withUnplacedPod().audit()]), 'found only suppressed'],
    ['nothing was read', reportOf([], { gaps }), 'Incomplete: '],
    [
      'there was no cluster',
      reportOf([], { gaps: [{ code: 'no-cluster', reason: 'Wrong region.' }] }),
      'No cluster was found',
    ],
  ])('does not say so when %s', (_case, report, instead) => {
    expect(render(report)).not.toContain('No findings');
    expect(render(report)).toContain(instead);
  });

  it('holds owners, suppressions, gaps, exclusions and notices', () => {
    const output = render(fullReport());
    const facts = ['team-shop', 'Moving next week', 'the role is missing', 'ap-south-1', 'Suppression 2 selects'];
    expect(facts.filter((fact) => !output.includes(fact))).toEqual([]);
    expect(output).toContain('1 critical in 1 of 2 clusters');
  });

  it('holds the terms of a suppression that has expired', () => {
    const expiredSuppression = { reason: 'Was to move', expires: '2026-01-31' };
    expect(render(reportOf([withFinding(blockedWebhook().audit(), { expiredSuppression })]))).toContain('Was to move');
  });
});

it.each([
  ['new', 'suppressed', 'Only suppressed findings are new: 1 critical in 1 cluster'],
  ['existing', 'clear', 'This change would cause no new findings in 1 cluster'],
])('heads a preview whose suppressed finding is %s as %s', (status, tone, title) => {
  const suppressed = muted.suppressed.map((finding) => ({ ...finding, change: { status } }));
  const comparison = { complete: true, shortfalls: [], edits: 1, cured: [], unjudged: [], newUnknowns: [] };
  const preview = [{ kind: 'plan', sources: ['plan.json'] }];
  expect(headlineOf(reportOf([{ ...muted, suppressed, comparison }], { preview }))).toMatchObject({ tone, title });
});

it.each([
  ['A cannot reach B: no rule.', { what: 'A cannot reach B', why: 'no rule.' }],
  ['Calls go astray, because of a proxy.', { what: 'Calls go astray', why: 'of a proxy.' }],
  ['It fails with "x509: unknown".', { what: 'It fails with "x509: unknown".' }],
  ['It dials http://a:80.', { what: 'It dials http://a:80.' }],
])('splits the summary %s', (summary, parts) => {
  expect(splitSummary(summary)).toEqual(parts);
});
