import { groupBy } from '../../util/collections.js';
import { isGone } from '../change-wording.js';
import type { PageData } from '../html-data.js';
import type { Caveat } from '../wording.js';
import { button, create } from './dom.js';
import { KEY_HELP } from './keys.js';
import { type Child, el, utc } from './markup.js';
import { linkTo, type View } from './route.js';

function toggleTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
}

export function tab(view: View, { findings, clusters, gaps }: PageData): HTMLAnchorElement {
  const unread = gaps.length + clusters.filter(({ complete }) => !complete).length;
  const { length: unsure } = clusters.filter(({ complete, doubt }) => complete && doubt);
  const label = {
    findings: [
      'Findings',
      el('span', 'count', String(findings.filter((each) => !each.suppression && !isGone(each)).length)),
    ],
    clusters: ['Clusters', el('span', 'count', String(clusters.length))],
    coverage: [
      'Coverage',
      unread > 0 && el('span', 'badge incomplete', `${unread} not read`),
      unsure > 0 && el('span', 'badge unknown', `${unsure} with unknowns`),
    ],
  };
  return create('a', { href: linkTo(view) }, label[view]);
}

/** Each leads to what it counts. */
function caveatLink({ text, findings }: Caveat): Child {
  if (!findings) return [' ', el('a', { class: 'incomplete', href: linkTo('coverage') }, text)];
  const filter = findings === 'suppressed' ? 'severity' : 'change';
  return [' ', el('a', { class: 'neutral', href: linkTo('findings', undefined, { [filter]: findings }) }, text)];
}

/** One bar for the fleet. A place that could not be read counts as one, however many clusters it hides. */
function fleetBar({ clusters, gaps }: PageData): Child {
  const unread = gaps.map(() => ({ tone: 'incomplete', label: 'incomplete' }));
  const groups = [
    ...groupBy([...clusters.map(({ statuses }) => statuses[0]), ...unread], ({ label }) => label).values(),
  ];
  const segments = groups.map((same) => {
    const segment = create('span', same[0].tone);
    segment.style.flexGrow = String(same.length);
    return segment;
  });
  const legend = groups.map(({ 0: { tone, label }, length }) =>
    el('span', `key ${tone}`, `${length} ${['clear', 'neutral', 'suppressed'].includes(tone) ? 'with ' : ''}${label}`),
  );
  return el('div', 'fleet', el('div', 'bar', segments), el('p', 'line', groups.length > 0 && 'Clusters:', legend));
}

export function header(data: PageData, tabs: Child): Child {
  return el(
    'header',
    '',
    el(
      'div',
      'headline',
      el('h1', data.tone, data.title),
      el('p', 'muted', `eks-auditor, ${utc(data.generatedAt)}.`, data.caveats.map(caveatLink)),
      data.basis && el('p', 'muted', data.basis),
    ),
    fleetBar(data),
    el(
      'nav',
      { class: 'tabs', 'aria-label': 'Views' },
      tabs,
      el('small', '', KEY_HELP),
      button('', 'Light / dark', toggleTheme),
    ),
  );
}
