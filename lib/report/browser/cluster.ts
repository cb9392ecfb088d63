import type { Reachability, Verdict } from '../../model/findings/types.js';
import { groupBy } from '../../util/collections.js';
import { plural } from '../../util/text.js';
import { changeLabel } from '../change-wording.js';
import type { PageCluster, PageData, PageStatus } from '../html-data.js';
import { findingList, incidentOf, placeAndTime } from './finding.js';
import { badge, type Child, disclosure, el, type Markup, notes, section, unbroken } from './markup.js';
import { linkTo } from './route.js';

const MARKS: Record<Verdict, string> = { allowed: '✓', blocked: '✕', unknown: '?' };

function statusBadges(statuses: readonly PageStatus[]): Child {
  return statuses.map(({ tone, label }) => badge(tone, label));
}

export function notEnabledNote({ notEnabled }: Pick<PageCluster, 'notEnabled'>): Child {
  return notEnabled.map((line) => el('p', 'muted', unbroken(`Not enabled: ${line}`)));
}

export function clusterRow({ key, name, place, statuses, tally, doubt }: PageCluster): Markup {
  const [first, ...rest] = statuses;
  return el(
    'a',
    { class: 'row', href: linkTo('clusters', key) },
    el('span', 'line', statusBadges([first]), el('b', '', name), el('small', '', place)),
    rest.length > 0 && el('span', 'line', statusBadges(rest)),
    el('span', 'what', tally),
    doubt && el('span', 'what muted', doubt),
  );
}

function cell({ probes }: Reachability, from: number, to: number): Child {
  const verdicts = probes.map(({ use, traffic, verdicts }) => {
    const verdict = verdicts[from]?.[to];
    if (!verdict) return false;
    const label = `${use} (${traffic}): ${verdict}`;
    return el(
      'span',
      { class: `badge ${verdict}`, title: label, role: 'img', 'aria-label': label },
      `${MARKS[verdict]} ${use}`,
    );
  });
  return el('td', '', verdicts);
}

/** It samples three kinds of traffic, so beside an unknown its ticks must not read as an all-clear. */
function matrix(reachability: Reachability, isSure: boolean): Child {
  const { groups, probes } = reachability;
  const head = el(
    'tr',
    '',
    el('td', 'corner muted', 'From ↓ to →'),
    groups.map((group) => el('th', { scope: 'col' }, group)),
  );
  const rows = groups.map((group, from) =>
    el(
      'tr',
      '',
      el('th', { scope: 'row' }, group),
      groups.map((_, to) => cell(reachability, from, to)),
    ),
  );
  const legend = probes.map(({ use, traffic }) => `${use} is ${traffic}`).join(', ');
  return section(
    'Which node groups reach which',
    el(
      'div',
      { class: isSure ? 'matrix' : 'matrix unsure', tabindex: '0' },
      el('table', '', el('thead', '', head), el('tbody', '', rows)),
    ),
    el(
      'p',
      'muted',
      `✓ allowed, ✕ blocked, ? unknown. ${legend}. A block is a finding only if something needs that path.`,
      !isSure && ' The ticks are grey because some checks of this cluster are unknown.',
    ),
  );
}

/** What is new stands apart from what was already there, is gone or is suppressed. */
function findingLists(cluster: PageCluster, data: PageData): Child {
  const index = data.clusters.indexOf(cluster);
  const findings = data.findings.filter((finding) => finding.cluster === index);
  const entries = new Set(findings.map((finding) => incidentOf(finding, data) ?? finding));
  const kinds = groupBy([...entries], (entry) => (entry.suppression ? 'suppressed' : changeLabel(entry)));
  return Array.from(kinds, ([kind, same]) => findingList(kind ? `Findings: ${kind}` : 'Findings', same, data));
}

/** All but the checks that passed, whose names would make a search for a rule find every cluster. */
export function clusterFacts(cluster: PageCluster, data: PageData): Child {
  const { reachability } = cluster;
  return [
    el(
      'p',
      'line',
      statusBadges(cluster.statuses),
      el('span', 'muted', placeAndTime(cluster)),
      cluster.owner && el('span', 'muted', `Owner: ${cluster.owner}`),
    ),
    el('h2', { tabindex: '-1' }, cluster.name),
    el('p', 'muted', cluster.key !== cluster.name && [cluster.key, el('br', '')], cluster.tally),
    findingLists(cluster, data),
    notes('Not read', 'incomplete', cluster.unread),
    notes('Not compared', 'incomplete', cluster.shortfalls),
    notes('Unknown', 'incomplete', cluster.unknowns),
    cluster.inFull.length > 0 &&
      disclosure(
        'In full',
        cluster.inFull.map((line) => el('p', 'muted', unbroken(line))),
      ),
    reachability && reachability.groups.length > 0 && matrix(reachability, cluster.doubt === undefined),
    notes('Assumed', 'neutral', cluster.assumptions),
    notEnabledNote(cluster),
  ];
}

export function clusterDetail(cluster: PageCluster, data: PageData): Child {
  return [
    clusterFacts(cluster, data),
    cluster.passed > 0 &&
      disclosure(`${plural(cluster.passed, 'check')} passed`, el('p', 'muted', unbroken(cluster.passedRules))),
  ];
}
