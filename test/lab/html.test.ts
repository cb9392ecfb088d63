import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, afterEach, describe, expect, it } from 'vitest';
import { auditSnapshot } from '../../lib/engine/audit.js';
import { readSnapshots } from '../../lib/model/snapshot/read.js';
import { renderHtml } from '../../lib/report/html.js';
import { commandOf, splitSummary } from '../../lib/report/wording.js';
import { harmless, mixedPreview, planOf, preview, previewReport } from '../analysis/preview/changes.js';
import { healthyCluster, NOW } from '../support/cluster.js';
import {
  blockedWebhook,
  defaultCluster,
  fleetOf,
  fullReport,
  hostileReport,
  reportOf,
  revokedEgress,
  withFinding,
  withUnplacedPod,
} from '../support/reports.js';
import { fileOf } from '../support/scratch.js';
import { requireProgram } from './harness/tools.js';

requireProgram('chromium', 'Install the Debian package chromium.');
const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
const browser = await chromium.launch({ executablePath });
afterAll(() => browser.close());

const { snapshots } = await readSnapshots(['examples/fleet']);
const demo = reportOf(snapshots.map((snapshot) => auditSnapshot(snapshot, { now: NOW })));
const findings = demo.clusters.flatMap((cluster) => cluster.findings);
const blocked = findings.find(({ rule }) => rule === 'webhook-port-blocked');

/** Errors, breaches of the page's policy, dialogs, and requests for anything but the file. */
const troubles: string[] = [];
afterEach(() => expect(troubles.splice(0)).toEqual([]));

async function newTab(javaScriptEnabled) {
  const page = await browser.newPage({ javaScriptEnabled, permissions: ['clipboard-read', 'clipboard-write'] });
  page.on('console', (message) => troubles.push(message.text()));
  page.on('pageerror', (error) => troubles.push(error.message));
  page.on('dialog', (dialog) => troubles.push(dialog.message()));
  page.on('request', (request) => /^file:.*\.html(#|$)/.test(request.url()) || troubles.push(request.url()));
  return page;
}

// A new tab is a new process, which costs more than most of these tests do.
const [withScripts, withoutScripts] = [await newTab(true), await newTab(false)];

async function open(report, hash = '', options = {}) {
  const { viewport = { width: 1280, height: 800 }, colorScheme = 'light', javaScriptEnabled = true } = options;
  const page = javaScriptEnabled ? withScripts : withoutScripts;
  await page.setViewportSize(viewport);
  await page.emulateMedia({ media: 'screen', colorScheme });
  await page.goto(pathToFileURL(fileOf('report.html', renderHtml(report))).href + hash);
  return page;
}

const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
const PHONE = { viewport: { width: 390, height: 740 } };
const listed = (page) => page.locator('.list b').allTextContents();
const options = (page, label) => page.locator(`select[aria-label=${label}] option`).allTextContents();
const hashOf = (page) => page.evaluate(() => location.hash);
const clusterShown = (page) => page.textContent('main .detail .cluster');
const hasFocus = (page, selector) => page.$eval(selector, (element) => element === document.activeElement);
/** The page follows a link a moment after the click, on a machine that may be busy. */
const soon = (read) => expect.poll(read, { timeout: 20_000 });

function isInView(locator) {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
}

/** The text that a printer is given. */
async function printed(page) {
  await page.emulateMedia({ media: 'print' });
  // biome-ignore lint/performance/useDomNodeTextContent: what the print style hides must not count
  await page.evaluate(() => addEventListener('beforeprint', () => (window.onPaper = document.body.innerText)));
  await page.pdf({ pageRanges: '1' });
  return page.evaluate(() => window.onPaper);
}

describe('a finding', () => {
  it('shows its cause, its block and its fix without scrolling', async () => {
    const page = await open(demo, `#findings/${blocked.id}`);
    expect(await page.textContent('.callout')).toContain('has no inbound rule for TCP 9443');
    expect(await page.textContent('.stop.blocked')).toContain(blocked.fixes[0].changes[0].groupId);
    const { y, height } = await page.locator('.first .command').first().boundingBox();
    expect(y + height).toBeLessThan(800);
  });

  it('gives exactly its command, by the button and by selection', async () => {
    const dns = findings.find(({ rule }) => rule === 'dns-port-blocked');
    const page = await open(demo, `#findings/${dns.id}`);
    await page.click('.first .copy');
    await page.getByText('Copied').waitFor();
    expect(await clipboard(page)).toBe(dns.fixes[0].awsCli);
    await page.evaluate(() => Object.defineProperty(navigator, 'clipboard', { value: undefined }));
    await page.click('.first .copy');
    expect(await page.evaluate(() => String(getSelection()))).toBe(dns.fixes[0].awsCli);
  });

  it('is not replaced by another when its link is stale', async () => {
    expect(await (await open(demo, '#findings/gone%')).textContent('h2')).toBe('This report does not hold gone%.');
  });

  it('is readable with scripts off', async () => {
    const page = await open(demo, '', { javaScriptEnabled: false });
    expect(await page.locator('pre').allTextContents()).toContain(blocked.fixes[0].awsCli);
  });
});

it.each([true, false])('shows a command with its risk and its note (scripts: %s)', async (javaScriptEnabled) => {
  const cluster = blockedWebhook().audit();
  const fix = { ...cluster.findings[0].fixes[1], note: 'Tell its owner.' };
  const page = await open(reportOf([withFinding(cluster, { fixes: [fix] })]), '', { javaScriptEnabled });
  const shown = await page.locator('main').innerText();
  for (const text of [fix.kubectl, fix.risk, fix.note, 'To undo it']) expect(shown).toContain(text);
});

describe('green', () => {
  /** The text of each element that is drawn in it, or its class where it has none. */
  const inGreen = (page) =>
    page.$$eval('body *', (elements) =>
      elements
        .filter((element) => {
          const { color, backgroundColor } = getComputedStyle(element);
          return [color, backgroundColor].includes('rgb(19, 112, 60)');
        })
        .map((element) => element.textContent || element.className),
    );
  const views = [
    ['#findings', true],
    ['#clusters', true],
    ['#coverage', true],
    ['', false],
  ];

  it('marks the headline, the bar, the badge and the cells when checks are only not enabled', async () => {
    const page = await open(reportOf([defaultCluster().audit()]));
    expect(await inGreen(page)).toEqual(
      expect.arrayContaining(['No findings in 1 cluster', 'clear', 'no findings', '✓ DNS']),
    );
    expect(await page.locator('.unknown, .incomplete').count()).toBe(0);
    expect(await page.getByText('Not enabled:').innerText()).toContain('--read-mounted-secrets');
    await page.click('summary');
    expect(await page.locator('details').innerText()).toContain('dns-port-blocked (1)');
  });

  it.each(views)('is nowhere with an unknown, in "%s" (scripts: %s)', async (hash, javaScriptEnabled) => {
    const page = await open(reportOf([withUnplacedPod().audit()]), hash, { javaScriptEnabled });
    expect(await inGreen(page)).toEqual([]);
    expect(await page.locator('body').innerText()).not.toMatch(/no findings/i);
    expect(await page.textContent('h1')).toMatch(/checks? unknown/);
  });

  it("gives way to the unknown's rules and reasons, one click from the first view", async () => {
    const page = await open(reportOf([defaultCluster().audit(), withUnplacedPod().audit()]));
    await page.click('main .row');
    await page
      .locator('.notes')
      .getByText(/dns-port-blocked.*no collected interface/)
      .waitFor();
    expect(await page.locator('.matrix .unknown').allTextContents()).toEqual(['? DNS']);
  });
});

describe('the fleet', () => {
  it('is narrowed by search and filters', async () => {
    const page = await open(demo);
    await page.selectOption('[aria-label=Severity]', 'high');
    expect(await page.locator('.list a').count()).toBe(findings.filter(({ severity }) => severity === 'high').length);
    await page.fill('input', 'PLATFORM no_proxy');
    expect(await page.locator('.list a').count()).toBe(1);
    expect(await page.textContent('.detail')).toContain('proxy-captures-cluster-traffic');
  });

  it('is worked by keyboard alone', async () => {
    const page = await open(demo);
    for (const key of ['/', ...'shouldnotmatch']) await page.keyboard.press(key);
    expect(await page.locator('.list a').count()).toBe(0);
    for (const key of ['Control+a', 'Delete', 'Enter', 'j']) await page.keyboard.press(key);
    await page.locator(`[aria-current=true][href="#findings/${blocked.id}"]`).waitFor();
    await page.keyboard.press('c');
    await page.getByText('Copied the fix').waitFor();
    expect(await clipboard(page)).toBe(blocked.fixes[0].awsCli);
  });

  it("draws a cluster's matrix with every verdict in its place", async () => {
    const { arn, reachability } = demo.clusters.find(({ name }) => name === 'payments');
    const page = await open(demo, `#clusters/${arn}`);
    const { groups, probes } = reachability;
    const expected = groups.flatMap((_, from) =>
      groups.map((__, to) => probes.flatMap(({ verdicts }) => verdicts[from][to] ?? [])),
    );
    const drawn = await page.$$eval('tbody td', (cells) =>
      cells.map((cell) => [...cell.children].map((each) => each.classList[1])),
    );
    expect(drawn).toEqual(expected);
    expect(drawn.flat()).toContain('blocked');
  });

  it("shows a cluster's findings first, then in brief what was not checked, and all of that on request", async () => {
    const page = await open(demo, '#clusters?q=reporting');
    expect((await page.locator('.detail h3').allTextContents()).slice(0, 3)).toEqual([
      'Findings',
      'Not read',
      'Unknown',
    ]);
    expect(await page.innerText('.detail')).not.toMatch(/webhook-deadlock|calicoTiers/);
    await page.getByText('In full').click();
    expect(await page.innerText('.detail')).toMatch(/calicoTiers.*webhook-deadlock/s);
  });

  it('opens on what was not read when nothing was found', async () => {
    const page = await open(reportOf([healthyCluster().cluster.audit()], { gaps: fullReport().gaps }));
    expect(await page.textContent('h1')).toMatch(/^Incomplete/);
    expect(await page.textContent('main')).toContain('account 444455556666: the role is missing');
  });

  it('draws a page at a time of 2,000 clusters, and searches them all', async () => {
    const page = await open(fleetOf(2000));
    expect(await page.locator(':not(option)').count()).toBeLessThan(1500);
    await page.click('.more');
    expect(await page.locator('.list a').count()).toBe(200);
    await page.fill('input', 'cluster-1999');
    expect(await page.locator('.list b').allTextContents()).toEqual(['cluster-1999']);
  });
});

describe('the page', () => {
  it('follows the system into dark, and the switch back', async () => {
    const page = await open(demo, '', { colorScheme: 'dark' });
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(await background()).toBe('rgb(17, 21, 28)');
    await page.getByText('Light / dark').click();
    expect(await background()).toBe('rgb(255, 255, 255)');
  });

  it('fits a phone, from the list to each finding and back', async () => {
    const page = await open(demo, '', { viewport: { width: 360, height: 740 } });
    for (const { id } of findings) {
      await page.click(`.list [href="#findings/${id}"]`);
      await page.locator('.first').waitFor();
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
      await page.click('.back');
    }
  });

  it.each(['#findings', '#clusters', '#coverage'])('keeps hostile names as text in %s', async (hash) => {
    const page = await open(hostileReport(), hash);
    expect(await page.textContent('main')).toContain('<img src=x onerror=alert(1)>');
    expect(await page.textContent('main')).not.toContain('\u202e');
    expect(await page.locator('img, script, a:not([href^="#"])').count()).toBe(0);
  });

  it('refuses a script that was put into the file', async () => {
    const page = await open(demo);
    const tampered = renderHtml(demo).replace('</body>', '<script>document.title = "ran"</script></body>');
    await page.goto(pathToFileURL(fileOf('tampered.html', tampered)).href);
    expect(await page.title()).not.toBe('ran');
    expect(troubles.splice(0).join()).toContain('Content Security Policy');
  });
});

it('tells what a change would break from what it would resolve, and filters by that', async () => {
  const page = await open(previewReport(mixedPreview()));
  expect(await page.locator('.detail').innerText()).toContain('aws_security_group_rule.webhook (delete)');
  await page.getByLabel('Change').selectOption({ label: 'would be resolved (1)' });
  expect(await page.locator('.list a').count()).toBe(1);
  expect(await page.locator('.detail').innerText()).toContain('aws_security_group_rule.mended (create)');
  expect(await page.locator('.detail .fix').count()).toBe(0);
});

describe('filters', () => {
  const payments = demo.clusters.find(({ name }) => name === 'payments');
  const copyOf = (arn) => ({ ...withFinding(payments, { id: arn.slice(12) }), name: arn.split('/')[1], arn });

  it('tell a cluster from one whose name begins alike, and from its namesake in another region', async () => {
    const others = [`${payments.arn}-dev`, `${payments.arn}-dev`.replace('eu-west-1', 'us-east-1')].map(copyOf);
    const page = await open(reportOf([payments, ...others]));
    await page.getByLabel('Cluster', { exact: true }).selectOption('payments');
    expect(await listed(page)).toEqual(['payments']);
    await page.getByLabel('Cluster', { exact: true }).selectOption('payments-dev, 111122223333, us-east-1');
    expect(await page.locator('.list small').allTextContents()).toEqual(['111122223333, us-east-1']);
  });

  it('search what is shown, by the start of a word, and nothing that is hidden', async () => {
    const cluster = withFinding(payments, { state: 'at-risk', owner: 'team-pay', scope: 'hidden' });
    const page = await open(reportOf([cluster]));
    const finds = async (text) => {
      await page.fill('input', text);
      return (await listed(page)).length > 0;
    };
    const shown = (await page.innerText('.detail')).replaceAll('\n', ' ');
    for (const text of [shown, 'at risk', 'verified by simulation', 'DNS', 'sg-0', payments.arn])
      expect(await finds(text), text).toBe(true);
    for (const text of ['low', 'hidden', 'path-blocked cure', 'true']) expect(await finds(text), text).toBe(false);
  });

  it('take brackets, dots and capitals in a search as text', async () => {
    const page = await open(demo, `#findings?q=${encodeURIComponent('(Checkout-nodes) [ 10.2.0.4 \\')}`);
    expect(await listed(page)).toEqual(['checkout']);
    await page.fill('input', 'c.eckout');
    expect(await listed(page)).toEqual([]);
  });

  it('count what the other filters leave, and are cleared at once', async () => {
    const page = await open(demo);
    await page.selectOption('[aria-label=Cluster]', 'platform');
    expect(await options(page, 'Severity')).toEqual(['Severity', 'critical (1)', 'high (1)']);
    await page.fill('input', 'no_proxy');
    expect(await options(page, 'Severity')).toEqual(['Severity', 'high (1)']);
    expect(await options(page, 'Cluster')).not.toContain('checkout (1)');
    await page.getByText('Clear filters').click();
    expect(await listed(page)).toHaveLength(findings.length);
    expect(await page.inputValue('input')).toBe('');
    expect(await page.getByText('Clear filters').isVisible()).toBe(false);
  });

  it('show a value that a link names and the report lacks, rather than drop it', async () => {
    const page = await open(demo, '#findings?cluster=gone&owner=%3Cb%3E&nonsense=%');
    expect(await listed(page)).toEqual([]);
    expect(await options(page, 'Owner')).toEqual(['Any owner', '<b> (0)']);
    expect(await page.inputValue('[aria-label=Cluster]')).toBe('gone');
  });
});

describe('the address', () => {
  it('names the finding and the search, for a reload and for Back', async () => {
    const page = await open(demo);
    const first = await clusterShown(page);
    await page.locator('input').pressSequentially('vault');
    const { id } = findings.find(({ rule }) => rule === 'dns-port-blocked');
    expect(await hashOf(page)).toBe(`#findings/${id}?q=vault`);
    await page.reload();
    expect([await page.inputValue('input'), await clusterShown(page)]).toEqual(['vault', 'payments']);
    expect(await listed(page)).toEqual(['payments']);
    await page.goBack();
    await soon(() => clusterShown(page)).toBe(first);
    expect(await page.inputValue('input')).toBe('');
  });

  it('keeps the filters through a row, and through another view', async () => {
    const page = await open(demo, '#findings?severity=high');
    await page.click('.list li:last-child a');
    await page.click('.tabs [href="#clusters"]');
    await page.getByLabel('Region').waitFor();
    await page.goBack();
    await soon(() => clusterShown(page)).toBe('storefront');
    expect(await page.inputValue('[aria-label=Severity]')).toBe('high');
  });

  it('finds its row past the first hundred, and the keys go on from there', async () => {
    const page = await open(fleetOf(202), '#findings/id-199?severity=critical');
    expect(await isInView(page.locator('.list [aria-current=true]'))).toBe(true);
    await page.keyboard.press('j');
    expect(await hashOf(page)).toBe('#findings/id-200?severity=critical');
    expect(await page.textContent('.list [aria-current=true] b')).toBe('cluster-0200');
  });
});

describe('a suppressed critical finding', () => {
  const [cluster] = fullReport().clusters;
  const report = reportOf([{ ...cluster, findings: [] }]);

  it('leaves its cluster grey, and is one click from the headline', async () => {
    const page = await open(report, '#clusters');
    expect(await page.locator('header .clear, h1.clear, .list .clear').count()).toBe(0);
    expect(await page.title()).toMatch(/^Only suppressed findings: 1 critical in 1 cluster/);
    expect(await page.locator('.list .badge').allTextContents()).toEqual(['critical suppressed']);
    expect(await page.locator('.key').allTextContents()).toEqual(['1 with critical suppressed']);
    await page.getByText('1 finding suppressed.').click();
    await page.getByText('Suppressed until 2027-01-31: Moving next week').waitFor();
    expect(await page.locator('.list .badge').allTextContents()).toEqual(['critical', 'suppressed']);
  });

  it('leaves the headline grey without scripts', async () => {
    const page = await open(report, '', { javaScriptEnabled: false });
    expect(await page.getAttribute('h1', 'class')).toBe('suppressed');
  });
});

describe('a preview', () => {
  const report = previewReport(preview(blockedWebhook({ name: 'aged' }), planOf(harmless(1))), mixedPreview());

  it('keeps what is new apart from what was there, in the bar and the clusters', async () => {
    const page = await open(report, '#clusters');
    expect(await page.locator('.key').allTextContents()).toEqual(['1 new critical', '1 with critical already there']);
    expect(await listed(page)).toEqual(['shop', 'aged']);
    expect(await page.locator('.list .critical').count()).toBe(1);
    expect(await page.textContent('.list .what')).toMatch(/^1 new finding, 1 already there, /);
    expect(await page.locator('.detail h3').allTextContents()).toEqual(
      expect.arrayContaining(['Findings: new', 'Findings: already there', 'Findings: would be resolved']),
    );
  });

  it('does not call a cluster unread because the change could not be judged in full', async () => {
    const [cluster] = previewReport(preview(defaultCluster(), planOf(harmless(1)))).clusters;
    const comparison = { ...cluster.comparison, complete: false, shortfalls: ['a module is not simulated'] };
    const page = await open({ ...report, clusters: [{ ...cluster, comparison }] });
    const shown = await page.innerText('body');
    expect(shown).toMatch(/^Incomplete.*1 of 1 cluster read whole.*Not compared: a module is not simulated/s);
    expect(shown).not.toMatch(/not read|in part/i);
  });

  it.each([
    ['already there', 2],
    ['would be resolved', 1],
    ['now unknown', 1],
  ])('leads from "%s" to those findings', async (label, count) => {
    const page = await open(report, '#coverage');
    await page.locator('.headline a', { hasText: label }).click();
    await soon(() => page.locator('.list .badge:nth-child(2)').allTextContents()).toEqual(Array(count).fill(label));
  });
});

describe('on a phone', () => {
  it.each([
    ['Back', (page) => page.goBack()],
    ['the link', (page) => page.click('.back')],
  ])('%s returns to the same place in the list', async (_, back) => {
    const page = await open(fleetOf(150), '#findings?severity=critical', PHONE);
    await page.click('.more');
    const row = page.locator('.list a', { hasText: 'cluster-0120' });
    await row.evaluate((element) => element.scrollIntoView({ block: 'center' }));
    const { y } = await row.boundingBox();
    await row.click();
    await soon(() => isInView(page.locator('h2'))).toBe(true);
    await back(page);
    await soon(async () => (await row.boundingBox())?.y).toBeCloseTo(y, -1);
    expect(await page.inputValue('[aria-label=Severity]')).toBe('critical');
  });

  it('a search leaves the list on screen, and c copies no fix that is not', async () => {
    const page = await open(demo, '', PHONE);
    await page.evaluate(() => navigator.clipboard.writeText('mine'));
    for (const key of ['/', ...'vault', 'Enter', 'c']) await page.keyboard.press(key);
    expect(await page.locator('.list a').isVisible()).toBe(true);
    expect(await page.textContent('.message')).toBe('Nothing copied: no fix is open.');
    expect(await clipboard(page)).toBe('mine');
  });

  it('a long fix is shown whole', async () => {
    const { id, fixes } = findings.find(({ rule }) => rule === 'webhook-cert-untrusted');
    const command = (await open(demo, `#findings/${id}`, PHONE)).locator('.first pre').first();
    expect(await command.innerText()).toBe(fixes[0].kubectl);
    const { clientHeight, scrollHeight } = await command.evaluate(({ clientHeight, scrollHeight }) => ({
      clientHeight,
      scrollHeight,
    }));
    expect(clientHeight).toBeGreaterThan(400);
    expect(scrollHeight).toBe(clientHeight);
  });

  it("the matrix keeps its rows' names beside its last column", async () => {
    const page = await open(demo, `#clusters/${demo.clusters.find(({ name }) => name === 'payments').arn}`, PHONE);
    await page.$eval('tbody tr:last-child td:last-child', (cell) =>
      cell.scrollIntoView({ block: 'center', inline: 'end' }),
    );
    expect(await page.$eval('.matrix', ({ scrollLeft }) => scrollLeft)).toBeGreaterThan(0);
    const edges = await page.$$eval('.matrix, tbody th', (all) =>
      all.map((each) => Math.round(each.getBoundingClientRect().x)),
    );
    expect(new Set(edges).size).toBe(1);
    expect(await isInView(page.locator('tbody td').last())).toBe(true);
  });
});

describe('by keyboard', () => {
  it('Copy is a few Tabs from the list of a large fleet, in which arrows move', async () => {
    const page = await open(fleetOf(150));
    for (const key of ['/', 'Enter', 'ArrowDown', 'ArrowDown', 'ArrowUp']) await page.keyboard.press(key);
    expect(await clusterShown(page)).toBe('cluster-0001');
    for (let tabs = 0; tabs < 5 && !(await hasFocus(page, '.first .copy')); tabs++) await page.keyboard.press('Tab');
    expect(await hasFocus(page, '.first .copy')).toBe(true);
  });

  it('c brings the fix into view, and says whose it copied', async () => {
    const page = await open(demo, `#findings/${blocked.id}`, PHONE);
    const command = page.locator('.first pre').first();
    expect(await isInView(command)).toBe(false);
    await page.keyboard.press('c');
    await page.getByText('Copied the fix for checkout.').waitFor();
    expect(await isInView(command)).toBe(true);
    expect(await clipboard(page)).toBe(blocked.fixes[0].awsCli);
  });

  it('c copies the fix after a menu was clicked, and a menu that was reached by Tab keeps the keys', async () => {
    const page = await open(demo);
    const menu = page.locator('[aria-label=Cluster]');
    await menu.focus();
    await menu.dispatchEvent('pointerdown');
    await menu.selectOption('payments');
    await page.keyboard.press('c');
    await soon(() => page.textContent('.message')).toBe('Copied the fix for payments.');
    for (const key of ['/', 'Tab', 'ArrowDown', 'ArrowDown']) await page.keyboard.press(key);
    expect(await menu.inputValue()).toBe('reporting');
  });

  it('c says so when the fix has no command, and does not copy its undo', async () => {
    const fix = { title: 'Ask the owner', kind: 'cure', verified: false, undo: 'kubectl delete it' };
    const page = await open(reportOf([withFinding(blockedWebhook().audit(), { fixes: [fix] })]));
    await page.evaluate(() => navigator.clipboard.writeText('mine'));
    await page.keyboard.press('c');
    expect(await page.textContent('.message')).toBe('Nothing copied: this fix has no command.');
    expect(await clipboard(page)).toBe('mine');
  });
});

describe('in print', () => {
  it('every finding has its fix, and the coverage follows', async () => {
    const text = await printed(await open(demo, `#findings/${blocked.id}`));
    for (const { id, fixes } of findings) {
      expect(text.split(id)).toHaveLength(2);
      expect(text).toContain(commandOf(fixes[0]));
    }
    expect(text).toContain('Read in part');
  });

  it('a filter is kept and stated', async () => {
    const text = await printed(await open(demo, '#findings?cluster=checkout'));
    expect(findings.filter(({ id }) => text.includes(id))).toEqual([blocked]);
    expect(text).toContain(`1 of ${findings.length} findings (cluster: checkout)`);
  });

  it('no finding of a large fleet is left out, and the open one is in full', async () => {
    const text = await printed(await open(fleetOf(105), '#findings/id-103'));
    expect(new Set(text.match(/cluster-\d{4}/g)).size).toBe(105);
    expect(text).toMatch(/id-103.*4 more, in brief/s);
  });
});

describe('an incident', () => {
  const cluster = revokedEgress({ name: 'orders' }).audit();
  const [incident] = cluster.incidents;
  const report = reportOf([cluster, blockedWebhook({ name: 'shop' }).audit()]);
  const rows = (page) => page.locator('.list .row').allTextContents();
  const ONE_ENTRY = [expect.stringContaining('5 findings with one cause')];

  it('is listed once, with its fix and all that it breaks, on a phone', async () => {
    const page = await open(reportOf([cluster]), '', PHONE);
    expect(await rows(page)).toEqual(ONE_ENTRY);
    await page.click('.list .row');
    await page.locator('.detail .row').first().waitFor();
    expect(await page.textContent('.fix.first')).toContain(incident.fixes[0].awsCli);
    expect(await page.locator('.detail .row').count()).toBe(5);
    await page.click('.detail .row');
    await page.getByText('One of 5 findings').waitFor();
  });

  it('stays one entry under a filter, unless the filter parts its findings', async () => {
    const page = await open(report, '#findings?cluster=orders');
    expect(await rows(page)).toEqual(ONE_ENTRY);
    await page.fill('input', incident.id);
    expect(await rows(page)).toEqual(ONE_ENTRY);
    await page.selectOption('[aria-label=Rule]', 'dns-port-blocked');
    expect(await rows(page)).toEqual([expect.stringContaining('CoreDNS')]);
  });

  it("is the place in the list of each of its findings, and c copies the incident's fix", async () => {
    const page = await open(report, `#findings/${incident.findingIds[3]}`);
    expect(await page.locator('.list [aria-current=true]').allTextContents()).toEqual(ONE_ENTRY);
    await page.keyboard.press('j');
    expect(await clusterShown(page)).toBe('shop');
    for (const key of 'kc') await page.keyboard.press(key);
    await page.getByText('Copied the fix for orders.').waitFor();
    expect(await hashOf(page)).toBe(`#findings/${incident.id}`);
    expect(await clipboard(page)).toBe(incident.fixes[0].awsCli);
  });

  it("is printed with its findings' fixes when it has none of its own", async () => {
    const text = await printed(await open(reportOf([{ ...cluster, incidents: [{ ...incident, fixes: [] }] }])));
    expect(text).toContain('Each finding has its own.');
    for (const { fixes } of cluster.findings) expect(text).toContain(commandOf(fixes[0]));
  });

  it('is printed once, with all that it breaks', async () => {
    const text = await printed(await open(report));
    expect(text.split(incident.fixes[0].awsCli)).toHaveLength(2);
    for (const { summary } of cluster.findings) expect(text).toContain(splitSummary(summary).what);
  });
});
