import type { Evidence, Fix } from '../../model/findings/types.js';
import { firstOf, plural } from '../../util/text.js';
import { changeLabel, changeLines, isGone, stateLabel } from '../change-wording.js';
import type { PageCluster, PageData, PageFinding, PageIncident } from '../html-data.js';
import { commandOf, splitSummary, suppressionLine } from '../wording.js';
import {
  badge,
  type Child,
  commandBlock,
  disclosure,
  el,
  listSection,
  type Markup,
  section,
  unbroken,
  utc,
} from './markup.js';
import { pathPicture } from './path.js';
import { linkTo } from './route.js';

const CHANGE_TONES = {
  new: 'low',
  worsened: 'high',
  existing: 'neutral',
  cured: 'clear',
  unjudged: 'incomplete',
};

function toneOf(finding: PageFinding): string {
  return isGone(finding) || finding.suppression ? 'neutral' : finding.severity;
}

function severityBadge(finding: PageFinding): Child {
  const { severity, suppression, change } = finding;
  return [
    badge(toneOf(finding), severity),
    suppression && badge('suppressed'),
    change && badge(CHANGE_TONES[change.status], changeLabel(finding)),
  ];
}

function changeCallouts(finding: PageFinding): Child {
  const tone = CHANGE_TONES[finding.change?.status ?? 'existing'];
  return changeLines(finding).map(({ label, text }) =>
    el('p', `callout ${tone}`, el('span', 'label', label), ' ', unbroken(text)),
  );
}

export function incidentOf({ incident }: PageFinding, { incidents }: PageData): PageIncident | undefined {
  return incident === undefined ? undefined : incidents[incident];
}

export function findingRow(finding: PageFinding, { clusters }: PageData): Markup {
  const cluster = clusters[finding.cluster];
  return el(
    'a',
    { class: 'row', href: linkTo('findings', finding.id) },
    el('span', 'line', severityBadge(finding), el('b', '', cluster?.name), el('small', '', cluster?.place)),
    el('span', 'what', 'members' in finding ? finding.summary : splitSummary(finding.summary).what),
  );
}

export function findingList(title: string, findings: readonly PageFinding[], data: PageData): Child {
  return listSection(
    title,
    'rows boxed',
    findings.map((each) => findingRow(each, data)),
  );
}

function fixBody(fix: Fix): Child {
  const command = commandOf(fix);
  return [
    fix.risk && el('p', 'risk', el('b', '', 'Risk: '), fix.risk),
    command && commandBlock(command),
    fix.note && el('p', 'muted', fix.note),
    fix.terraform && (command ? disclosure('In Terraform', commandBlock(fix.terraform)) : commandBlock(fix.terraform)),
    fix.undo && disclosure('To undo it', commandBlock(fix.undo)),
  ];
}

/** The narrowest fix is open, and the others are one click away. */
export function fixCard(fix: Fix, index: number): Child {
  const label = fix.kind === 'mitigation' ? 'Mitigation' : index === 0 ? 'Fix' : 'Other fix';
  const heading = [
    el('span', 'label', label),
    ' ',
    el('b', '', unbroken(fix.title)),
    fix.verified && badge('clear', '✓ verified by simulation'),
  ];
  if (index === 0) return el('section', 'fix first', el('h3', '', heading), fixBody(fix));
  return el('section', 'fix', disclosure(heading, fixBody(fix)));
}

function fact(label: string, text: Child): Child {
  return [el('dt', '', label), el('dd', '', text)];
}

function factOf(evidence: Evidence): Child {
  switch (evidence.type) {
    case 'fact':
      return fact(evidence.label, evidence.text);
    case 'observed':
      return fact(`Seen ${utc(evidence.at)}`, `${evidence.source}: ${evidence.text}`);
    case 'affected':
      return fact(evidence.label, firstOf(evidence.items, evidence.items.length, evidence.total));
    case 'path':
      return false;
  }
}

function relatedFact(finding: PageFinding, { findings }: PageData): Child {
  if (finding.related.length === 0) return false;
  const related = findings.filter(({ id, cluster }) => cluster === finding.cluster && finding.related.includes(id));
  const links = related.map(({ id, rule }, index) => [
    index > 0 && ', ',
    el('a', { href: linkTo('findings', id) }, rule),
  ]);
  return links.length > 0 && fact('Related', links);
}

export function placeAndTime({ place, observedAt }: PageCluster): string {
  return [place, `as of ${utc(observedAt)}`].filter(Boolean).join(', ');
}

export function membersOf({ members }: PageIncident, { findings }: PageData): PageFinding[] {
  return members.flatMap((index) => findings[index] ?? []);
}

function incidentBody(incident: PageIncident, data: PageData): Child {
  const { fixes } = incident;
  return [
    fixes.length === 0 && el('p', '', 'No one fix could be worked out for them all. Each finding has its own.'),
    fixes.map(fixCard),
    findingList('What it breaks', membersOf(incident, data), data),
  ];
}

function incidentLink(finding: PageFinding, data: PageData): Child {
  const incident = incidentOf(finding, data);
  return incident && el('p', '', 'One of ', el('a', { href: linkTo('findings', incident.id) }, incident.summary));
}

export function findingDetail(finding: PageFinding | PageIncident, data: PageData): Child {
  const { id, rule, subject, impact, evidence, fixes, owner } = finding;
  const suppression = suppressionLine(finding);
  const cluster = data.clusters[finding.cluster];
  const { what, why } = splitSummary(finding.summary);
  const [path, ...otherPaths] = evidence.filter((each) => each.type === 'path');
  const head = [
    el(
      'p',
      'line',
      severityBadge(finding),
      badge('neutral', stateLabel(finding)),
      el('a', { class: 'cluster', href: linkTo('clusters', cluster?.key) }, cluster?.name),
      el('span', 'muted', cluster && placeAndTime(cluster)),
      owner && el('span', 'muted', `Owner: ${owner}`),
    ),
    el('h2', { tabindex: '-1' }, what),
    !('members' in finding) && el('p', 'muted', impact),
    incidentLink(finding, data),
    suppression && el('p', 'callout suppressed', suppression),
    changeCallouts(finding),
    why &&
      el(
        'p',
        `callout ${toneOf(finding)}`,
        el('span', 'label', finding.change?.cause ? 'Why' : 'Cause'),
        ' ',
        unbroken(why),
      ),
  ];
  if ('members' in finding) return [head, incidentBody(finding, data)];
  return [
    head,
    path && pathPicture(path),
    fixes.map(fixCard),
    section(
      'Evidence',
      el(
        'dl',
        '',
        fact('Subject', subject),
        fact('Cluster', cluster?.key),
        evidence.map(factOf),
        relatedFact(finding, data),
        fact('Rule', [`${rule}, explained by `, el('code', '', `eks-auditor rules ${rule}`)]),
        fact('Link to this finding', el('a', { href: linkTo('findings', id, {}) }, id)),
      ),
      otherPaths.length > 0 && disclosure(plural(otherPaths.length, 'more path'), otherPaths.map(pathPicture)),
    ),
  ];
}
