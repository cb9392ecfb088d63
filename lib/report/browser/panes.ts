import { SEVERITIES } from '../../model/findings/types.js';
import { changeLabel } from '../change-wording.js';
import type { PageData, PageFinding, PageIncident } from '../html-data.js';
import { browse, type Pane } from './browse.js';
import { clusterDetail, clusterFacts, clusterRow } from './cluster.js';
import { coverageView } from './coverage.js';
import { create } from './dom.js';
import { findingDetail, findingRow, fixCard, incidentOf, membersOf } from './finding.js';
import { type Child, el } from './markup.js';
import { linkTo, type View } from './route.js';

function nothingToList({ title }: PageData): Child {
  return [el('h2', '', title), el('p', '', el('a', { href: linkTo('coverage') }, 'See what was covered'))];
}

/** Clusters in different accounts or regions often share a name. */
function clusterNames({ clusters }: PageData): string[] {
  const uses = new Map<string, number>();
  for (const { name } of clusters) uses.set(name, (uses.get(name) ?? 0) + 1);
  return clusters.map(({ name, place }) => (uses.get(name) === 1 || !place ? name : `${name}, ${place}`));
}

function findingsPane(data: PageData): Pane {
  const names = clusterNames(data);
  return browse<PageFinding | PageIncident>({
    view: 'findings',
    items: data.findings,
    groupOf: (finding) => incidentOf(finding, data),
    empty: nothingToList(data),
    filters: [
      { label: 'Cluster', valuesOf: ({ cluster }) => [names[cluster]] },
      {
        label: 'Change',
        valuesOf: ({ change, suppression }) => [!suppression && change?.status],
        labelOf: (status) => changeLabel(data.findings.find(({ change }) => change?.status === status) ?? {}),
        order: ['new', 'worsened', 'existing', 'cured', 'unjudged'],
      },
      {
        label: 'Severity',
        valuesOf: ({ severity, suppression }) => [suppression ? 'suppressed' : severity],
        order: [...SEVERITIES, 'suppressed'],
      },
      { label: 'Rule', valuesOf: ({ rule }) => [rule] },
      { label: 'Owner', valuesOf: ({ owner }) => [owner] },
    ],
    keyOf: ({ id }) => id,
    searched: (finding) => {
      const incident = incidentOf(finding, data);
      return [findingDetail(finding, data), incident?.id, incident?.fixes.map(fixCard)];
    },
    row: (finding) => findingRow(finding, data),
    detail: (finding) => findingDetail(finding, data),
    annexesOf: (entry) => ('members' in entry && entry.fixes.length === 0 ? membersOf(entry, data) : []),
  });
}

function clustersPane(data: PageData): Pane {
  return browse({
    view: 'clusters',
    items: data.clusters,
    empty: nothingToList(data),
    filters: [
      {
        label: 'Status',
        valuesOf: ({ statuses }) => statuses.map(({ label }) => label),
        order: [...new Set(data.clusters.flatMap(({ statuses }) => statuses.map(({ label }) => label)))],
      },
      { label: 'Account', valuesOf: ({ place }) => [place.split(', ')[0]] },
      { label: 'Region', valuesOf: ({ place }) => [place.split(', ')[1]] },
    ],
    keyOf: ({ key }) => key,
    searched: (cluster) => clusterFacts(cluster, data),
    row: clusterRow,
    detail: (cluster) => clusterDetail(cluster, data),
  });
}

export const PANES: Record<View, (data: PageData) => Pane> = {
  findings: findingsPane,
  clusters: clustersPane,
  coverage: (data) => ({ element: create('article', 'detail alone', coverageView(data)) }),
};
