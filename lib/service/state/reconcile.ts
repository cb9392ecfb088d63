import type { Tags } from '../../model/findings/owner.js';
import { isAtLeast } from '../../model/findings/severity.js';
import type { ClusterReport } from '../../model/findings/types.js';
import { groupBy, indexBy } from '../../util/collections.js';
import { type AuditEvent, type ClusterIdentity, incidentIdOf } from '../events.js';
import { queueHubUpdates } from '../sinks/hub-queue.js';
import type { Place } from '../sinks/routing.js';
import { DAY_MS, elapsedMs } from '../time.js';
import { incidentIdsOf } from './incident-ids.js';
import { type Pagers, withPagesHandedOver } from './pages.js';
import { type ClusterState, type Outbox, STATE_VERSION } from './state.js';
import { Transitions } from './transitions.js';

export interface Observation {
  cluster: ClusterIdentity;
  /** When the read began. */
  at: string;
  /** `deleted`: the cluster was missing from a whole listing of its region, or EKS says that it does not exist. */
  report: ClusterReport | 'deleted';
  /** Undefined when they could not be read. */
  tags?: Tags;
}

export interface Policy {
  sinksFor: (event: AuditEvent, places?: readonly Place[]) => string[];
  pagers?: Pagers;
  /** Names the hub that findings go to; undefined when Security Hub is not used. */
  hubDestination: string | undefined;
  confirmAfterMs: number;
}

type History = Pick<ClusterState, 'open' | 'unconfirmed' | 'recentlyResolved' | 'outbox' | 'hubUpdates'>;

/** For so long Security Hub may keep a resolved finding, and with it a suppression of what it was then. */
const HUB_RETENTION_MS = 90 * DAY_MS;
const NO_HISTORY: History = { open: [], unconfirmed: [], recentlyResolved: [], outbox: [], hubUpdates: [] };

/** The state after one observation, with the deliveries that it calls for. A stale one returns `stored` itself. */
export function reconcile(stored: ClusterState | undefined, observation: Observation, policy: Policy): ClusterState {
  const { cluster, at, report } = observation;
  if (stored && elapsedMs(stored.observedAt, at) <= 0) return stored;
  const { pagers = {} } = policy;
  const before = stored ? withPagesHandedOver(stored, pagers) : NO_HISTORY;
  const recent = before.recentlyResolved.filter((resolved) => elapsedMs(resolved.at, at) < HUB_RETENTION_MS);
  const deleted = report === 'deleted';
  const tags = observation.tags ?? stored?.tags;
  const sinksFor = (event: AuditEvent): string[] => policy.sinksFor(event, [placeOf({ cluster, tags })]);
  const next = new Transitions(cluster, at, { ...policy, pagers, sinksFor }, deleted ? [] : report.incidents);
  if (deleted) for (const entry of before.open) next.resolve(entry, 'cluster-deleted');
  else compare(next, { ...before, recentlyResolved: recent }, report, at);
  const resolved = next.resolved.map(({ finding: { id, severity, state } }) => ({ id, at, was: { severity, state } }));

  return {
    version: STATE_VERSION,
    cluster,
    observedAt: at,
    deleted,
    owner: (deleted ? undefined : report.owner) ?? stored?.owner,
    ...(tags && Object.keys(tags).length > 0 && { tags }),
    ...(Object.keys(pagers).length > 0 && { pagers }),
    complete: deleted || report.coverage.complete,
    wasComplete: stored?.complete ?? false,
    unconfirmed: next.unconfirmed,
    recentlyResolved: deleted ? [] : [...indexBy([...recent, ...resolved], ({ id }) => id).values()],
    outbox: [...(deleted ? before.outbox : withoutSuppressed(before.outbox, report, pagers)), ...withStillOpen(next)],
    ...queueHubUpdates(before, next, at, policy.hubDestination),
  };
}

function compare(next: Transitions, before: History, report: ClusterReport, at: string): void {
  const found = new Map(report.findings.map((finding) => [finding.id, finding]));
  const suppressed = new Map(report.suppressed.map((finding) => [finding.id, finding]));
  for (const entry of before.open) {
    const { id } = entry.finding;
    const [current, silenced] = [found.get(id), suppressed.get(id)];
    if (silenced) next.withdraw({ ...entry, finding: silenced });
    else if (current) next.stillThere(entry, current, report);
    else next.absent(entry, report);
    found.delete(id);
  }
  const firstSeen = new Map(before.unconfirmed.map(({ id, firstSeenAt }) => [id, firstSeenAt]));
  const resolved = indexBy(before.recentlyResolved, ({ id }) => id);
  for (const [id, finding] of found) next.appeared(finding, firstSeen.get(id) ?? at, resolved.get(id));
  const seenInPart = new Set(report.coverage.complete ? [] : report.findings.map(({ id }) => id));
  for (const entry of next.open) if (seenInPart.has(entry.finding.id)) entry.seenInPart = true;
}

/** So that the end of some findings does not read as the end of their incident. */
function withStillOpen({ outbox, open }: Transitions): Outbox {
  const members = groupBy(open.flatMap(incidentIdsOf), (id) => id);
  return outbox.map(({ event, sinks }) => {
    const others = event.type === 'resolved' ? members.get(incidentIdOf(event)) : undefined;
    return { event: others ? { ...event, stillOpen: others.length } : event, sinks };
  });
}

/** A suppression also holds for what still waits for a sink that was down, unless that tells of something worse. */
function withoutSuppressed(outbox: Outbox, { suppressed }: ClusterReport, pagers: Pagers): Outbox {
  const severities = new Map(suppressed.map(({ id, severity }) => [id, severity]));
  return outbox.flatMap(({ event, sinks }) => {
    const covered = 'finding' in event && severities.get(event.finding.id);
    if (!covered || !isAtLeast(covered, event.finding.severity)) return { event, sinks };
    const toClose = event.type === 'resolved' ? sinks.filter((sink) => sink in pagers) : [];
    return toClose.length > 0 ? { event, sinks: toClose } : [];
  });
}

export function placeOf({ cluster, tags }: Pick<ClusterState, 'cluster' | 'tags'>): Place {
  return { accountId: cluster.accountId, cluster: cluster.name, tags };
}
