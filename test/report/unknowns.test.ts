import { describe, expect, it } from 'vitest';
import { diffCluster } from '../../lib/analysis/diff/cluster-diff.js';
import { renderStatus } from '../../lib/cli/status.js';
import { RULES } from '../../lib/engine/rules/index.js';
import { isNotEnabled } from '../../lib/model/findings/unknowns.js';
import { renderDiffMarkdown } from '../../lib/report/diff/markdown.js';
import { renderDiffText } from '../../lib/report/diff/text.js';
import { renderHtml } from '../../lib/report/html.js';
import { renderMarkdown } from '../../lib/report/markdown.js';
import { headlineOf } from '../../lib/report/overview.js';
import { renderSarif } from '../../lib/report/sarif.js';
import { renderText } from '../../lib/report/text.js';
import { unknownTally } from '../../lib/report/unknown-checks.js';
import { firstRunEvent } from '../../lib/service/events.js';
import { emailText } from '../../lib/service/sinks/email.js';
import { messageOf } from '../../lib/service/sinks/message.js';
import { healthyCluster, NOW } from '../support/cluster.js';
import { defaultCluster, reportOf, withUnplacedPod } from '../support/reports.js';

const quiet = defaultCluster().audit();
const unsure = withUnplacedPod().audit();
const blind = healthyCluster().cluster.withoutKubernetes().audit();
const text = (report, options = {}) => renderText(report, { color: false, width: 1000, ...options });
const sarif = (report) => renderSarif(report, { version: '1', rules: RULES });

describe.each([
  ['text', text],
  ['Markdown', renderMarkdown],
  ['HTML without scripts', (report) => /<main.*<\/main>/s.exec(renderHtml(report))[0]],
])('the %s report', (_, render) => {
  it('is clear with checks that are not enabled, and says in one line how to enable them', () => {
    const output = render(reportOf([quiet, { ...quiet, name: 'other' }]));
    expect(output).toContain('No findings in 2 clusters');
    expect(output).not.toMatch(/unknown/i);
    expect(output.match(/Not enabled.*/g)).toEqual([
      expect.stringMatching(/webhook-cert-untrusted.*--read-mounted-secrets/),
    ]);
  });

  it('is not clear with an unknown, and names the check', () => {
    const output = render(reportOf([quiet, unsure]));
    expect(output).not.toMatch(/no findings/i);
    expect(output).toMatch(/\d checks? unknown in 1 of 2 clusters/);
    expect(output.match(/\d checks? unknown/g)).toHaveLength(1);
    expect(output).toMatch(/Unknown:.*dns-port-blocked/);
  });

  it('counts the rules that lacked data in a short line', () => {
    const [line] = render(reportOf([blind])).match(/Unknown:.*/);
    const [total, ...parts] = line.match(/\d+/g).slice(0, 5);
    expect(line).toMatch(/rules .*webhook-.* more.*not checked without .*pods/);
    expect(Number(total)).toBeGreaterThan(20);
    expect(parts.reduce((sum, part) => sum + Number(part), 0)).toBe(Number(total));
    expect(line.length).toBeLessThan(180);
  });

  it('names the rules of the lines that it has no room for', () => {
    const unknowns = Array.from({ length: 200 }, (_, index) => ({
      rule: index < 199 ? 'webhook-port-blocked' : 'egress-blocked',
      subject: { kind: 'Service', name: `s${index}` },
      code: 'path-undecided',
      reason: 'it leaves through a firewall',
    }));
    expect(render(reportOf([{ ...quiet, unknowns }]))).toMatch(/\d+ more, .*egress-blocked/);
  });
});

it.each([
  ['--verbose', (report) => text(report, { verbose: true })],
  ['Markdown', renderMarkdown],
])('names with %s every rule that lacked data', (_, render) => {
  const output = render(reportOf([blind])).replace(/^Passed:.*|Checks passed.*/ms, '');
  expect(unknownTally([blind]).rules.filter((rule) => !output.includes(rule))).toEqual([]);
  expect(text(reportOf([blind]))).toContain('--verbose names every unknown check.');
});

it('colours nothing for a check that is not enabled, and nothing green with an unknown', () => {
  const [green, yellow] = ['\u001b[32m', '\u001b[33m'];
  expect(text(reportOf([quiet]), { color: true })).toContain(green);
  expect(text(reportOf([quiet]), { color: true })).not.toContain(yellow);
  expect(text(reportOf([unsure]), { color: true })).not.toContain(green);
});

it('lists with --verbose the checks that passed, and each that is not enabled', () => {
  const output = text(reportOf([quiet]), { verbose: true });
  expect(output).toMatch(/^Passed: .*dns-port-blocked \(1\)/m);
  expect(output).toMatch(/^Not enabled: .*Service shop\/admit/m);
});

describe.each([
  ['preview', { preview: [{ kind: 'plan', sources: ['plan.json'] }] }],
  ['baseline', { baseline: { source: 'old.json' } }],
])('the headline of a %s', (_, kind) => {
  const headline = (cluster, newUnknowns) => {
    const comparison = { complete: true, shortfalls: [], edits: 1, cured: [], unjudged: [], newUnknowns };
    return headlineOf(reportOf([{ ...cluster, comparison }], kind));
  };

  it('is clear when a new check is not enabled', () => {
    expect(headline(quiet, quiet.unknowns)).toMatchObject({ tone: 'clear', caveats: [] });
  });

  it('is not clear with an unknown, old or new', () => {
    expect(headline(unsure, [])).toMatchObject({ tone: 'incomplete', title: expect.not.stringContaining('newly') });
    expect(headline(unsure, unsure.unknowns)).toMatchObject({
      tone: 'incomplete',
      title: expect.stringContaining('newly'),
    });
  });
});

it('gives SARIF an open result for an unknown, and only a note for what is not enabled', () => {
  const [clear, open] = [quiet, unsure].map((cluster) => JSON.parse(sarif(reportOf([cluster]))).runs[0]);
  expect(clear.results).toEqual([]);
  expect(new Set(clear.invocations[0].toolExecutionNotifications.map(({ level }) => level))).toEqual(new Set(['note']));
  expect(open.results).toContainEqual(
    expect.objectContaining({ ruleId: 'dns-port-blocked', kind: 'open', level: 'none' }),
  );
  expect(open.invocations[0].executionSuccessful).toBe(true);
});

it.each([
  ['text', (report) => renderDiffText(report, { color: false, width: 1000 })],
  ['Markdown', renderDiffMarkdown],
])('says in a diff as %s that a check is unknown in both snapshots', (_, render) => {
  const diffOf = (cluster) => {
    const clusters = [diffCluster(cluster.snapshot(), cluster.snapshot(), { now: NOW, oldTime: NOW })];
    return render({ schemaVersion: 1, clusters, gaps: [] });
  };
  expect(diffOf(withUnplacedPod())).toMatch(
    /in what could be compared.*Unknown in the new snapshot: .*dns-port-blocked/s,
  );
  expect(diffOf(defaultCluster())).toContain('Not enabled');
  expect(diffOf(defaultCluster())).not.toMatch(/could be compared|Unknown/);
});

it('says "nothing to report" of a first run only when no check is unknown', () => {
  const firstMail = (cluster) => {
    const events = [firstRunEvent(1, NOW.toISOString(), unknownTally([cluster]))];
    return emailText(messageOf({ kind: 'digest', events }, { report: 's3://reports/1', notes: [] }));
  };
  expect(quiet.unknowns.some(isNotEnabled)).toBe(true);
  expect(firstMail(quiet)).toContain('nothing to report');
  expect(firstMail(unsure)).toMatch(/^First audit, of 1 cluster: \d checks? unknown\n.*dns-port-blocked/s);
});

it('names the unknown checks in status', () => {
  const statusOf = (cluster) =>
    renderStatus({ lastRun: null, uncovered: [], repairs: [], notices: [], unknown: unknownTally([cluster]) });
  expect(statusOf(unsure)).toMatch(/Unknown: .*dns-port-blocked/s);
  expect(statusOf(quiet)).not.toContain('Unknown');
});

describe('a DNS cell of the matrix', () => {
  const cellsOf = (cluster) => [...new Set(cluster.audit().reachability.probes[0].verdicts.flat().filter(Boolean))];

  it('is allowed when every pod was traced', () => expect(cellsOf(defaultCluster())).toEqual(['allowed']));

  it('is unknown when a running pod could not be', () => expect(cellsOf(withUnplacedPod())).toEqual(['unknown']));

  it('is unknown when the pods were not read', () => {
    expect(cellsOf(defaultCluster().withoutKubernetes())).toEqual(['unknown']);
  });

  it('is blocked when a NetworkPolicy stops a running pod', () => {
    const { cluster } = healthyCluster({ cni: (each) => each.vpcCni({}, { policies: true }) });
    cluster.policy('default/limits', { policyTypes: ['Egress'] });
    expect(cellsOf(cluster)).toEqual(['blocked']);
  });
});
