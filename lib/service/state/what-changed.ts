import { trendOf } from '../../analysis/compare/worsening.js';
import type { Cause, WhatChanged } from '../../model/findings/cause.js';
import type { ClusterReport, Finding } from '../../model/findings/types.js';
import { clip } from '../../util/escape.js';
import { plural } from '../../util/text.js';
import type { FindingEvent } from '../events.js';
import { updateInHub } from '../sinks/hub-queue.js';
import { elapsedMs } from '../time.js';
import type { ClusterState } from './state.js';

const MAX_CHANGES = 5;
const LIMITS = { resource: 200, description: 700, value: 300 };

/** By finding id. */
export type Explanations = ReadonlyMap<string, WhatChanged>;

/** The waiting alerts about what opened or worsened after `since`. A new route also hears of old findings. */
export function unexplainedEvents({ outbox, open }: ClusterState, since: string): FindingEvent[] {
  const openedAt = new Map(open.map((entry) => [entry.finding.id, entry.openedAt]));
  return outbox.flatMap(({ event }) => {
    if ((event.type !== 'opened' && event.type !== 'worsened') || event.whatChanged) return [];
    const began = event.type === 'opened' ? openedAt.get(event.finding.id) : event.at;
    return began !== undefined && elapsedMs(since, began) > 0 ? event : [];
  });
}

/** Cut once, so that it has a bounded size in the state file and in every sink. */
export function bounded({ confirmed, changes, note }: Cause): Cause {
  const more = changes.length - MAX_CHANGES;
  const rest = confirmed && more > 0 ? `And ${note ? 'more changes' : plural(more, 'more change')}.` : note;
  return {
    confirmed,
    changes: changes.slice(0, MAX_CHANGES).map(({ resource, description, before, after, ...rest }) => ({
      ...rest,
      resource: clip(resource, LIMITS.resource),
      description: clip(description, LIMITS.description),
      before: before && clip(before, LIMITS.value),
      after: after && clip(after, LIMITS.value),
    })),
    note: rest,
  };
}

/** Adds the explanations to their findings and to those of the events that have not been sent yet. */
export function withExplanations(
  state: ClusterState,
  events: readonly FindingEvent[],
  explanations: Explanations,
): ClusterState {
  const ids = new Set(events.map(({ id }) => id));
  const open = state.open.map((entry) => {
    const whatChanged = explanations.get(entry.finding.id);
    return whatChanged ? { ...entry, finding: { ...entry.finding, whatChanged } } : entry;
  });
  const outbox = state.outbox.map(({ event, sinks }) => ({
    event:
      'finding' in event && ids.has(event.id) ? { ...event, whatChanged: explanations.get(event.finding.id) } : event,
    sinks,
  }));
  return updateInHub({ ...state, open, outbox }, new Set(explanations.keys()));
}

/** The engine knows nothing of the past, so each run's report takes what changed from the state. */
export function explainedReport(report: ClusterReport, { open }: ClusterState): ClusterReport {
  const known = new Map(open.map(({ finding }) => [finding.id, finding]));
  return { ...report, findings: report.findings.map((finding) => stillExplained(finding, known.get(finding.id))) };
}

/** An explanation holds for as long as the finding stands where it did. */
export function stillExplained(finding: Finding, earlier: Finding | undefined): Finding {
  const holds = earlier?.whatChanged && trendOf(earlier, finding) === 'same';
  return holds ? { ...finding, whatChanged: earlier.whatChanged } : finding;
}
