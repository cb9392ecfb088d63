import { findingEvent } from '../events.js';
import { incidentFields } from './incident-ids.js';
import type { ClusterState } from './state.js';

/** The sinks that keep an alert open until they hear of its end, each with the name of its key's secret. */
export type Pagers = Readonly<Record<string, string>>;

/** A removed route's pages go to a route with the same key. Without one, nothing may read that key any more. */
export function withPagesHandedOver(state: ClusterState, pagers: Pagers): ClusterState {
  const heirOf = (sink: string): string =>
    sink in pagers ? sink : (Object.keys(pagers).find((name) => pagers[name] === state.pagers?.[sink]) ?? sink);
  const heirsOf = (sinks: string[]): string[] => [...new Set(sinks.map(heirOf))];
  return {
    ...state,
    open: state.open.map((entry) => ({ ...entry, told: { ...entry.told, sinks: heirsOf(entry.told.sinks) } })),
    outbox: state.outbox.map(({ event, sinks }) => ({ event, sinks: heirsOf(sinks) })),
  };
}

/** Ends the pages of a cluster that nobody watches any more. Its findings stay open, and page again if it returns. */
export function withdrawFromPagers(stored: ClusterState, at: string, pagers: Pagers): ClusterState {
  const state = withPagesHandedOver(stored, pagers);
  const others = (sinks: string[]): string[] => sinks.filter((sink) => !(sink in pagers));
  const ends = state.open.flatMap((entry) => {
    const event = { ...findingEvent('resolved', state.cluster, entry.finding, at), ...incidentFields(entry) };
    const sinks = entry.told.sinks.filter((sink) => sink in pagers);
    return sinks.length > 0 ? { event, sinks } : [];
  });
  const waiting = state.outbox
    .map(({ event, sinks }) => ({ event, sinks: event.type === 'resolved' ? sinks : others(sinks) }))
    .filter(({ sinks }) => sinks.length > 0);
  const open = state.open.map((entry) => ({ ...entry, told: { ...entry.told, sinks: others(entry.told.sinks) } }));
  return ends.length > 0 ? { ...state, open, outbox: [...waiting, ...ends] } : stored;
}
