import { plural } from '../../util/text.js';
import type { PageCluster, PageData } from '../html-data.js';
import { clusterRow, notEnabledNote } from './cluster.js';
import { type Child, el, listSection, notes } from './markup.js';

function clusterList(title: string, clusters: readonly PageCluster[]): Child {
  return listSection(title, 'rows boxed', clusters.map(clusterRow));
}

export function coverageView({ clusters, gaps, excluded, notices, dependencies, notEnabled }: PageData): Child {
  const whole = clusters.filter(({ complete }) => complete);
  const unsure = whole.filter(({ unknown }) => unknown > 0);
  return [
    el(
      'h2',
      { tabindex: '-1' },
      `${whole.length} of ${plural(clusters.length, 'cluster')} read whole${unsure.length > 0 ? `, ${unsure.length} with unknown checks` : ''}`,
    ),
    el('p', 'muted', 'What is unknown or could not be read is never counted as a pass.'),
    notes('Could not be read at all', 'incomplete', gaps),
    clusterList(
      'Read in part',
      clusters.filter(({ complete }) => !complete),
    ),
    clusterList('Read whole, with unknown checks', unsure),
    clusterList(
      'Read whole, and not compared in full',
      whole.filter(({ unknown, shortfalls }) => unknown === 0 && shortfalls.length > 0),
    ),
    notes('Left out on purpose', 'neutral', excluded),
    notes('Notices', 'neutral', notices),
    notes('Dependencies', 'neutral', dependencies),
    notEnabledNote({ notEnabled }),
  ];
}
