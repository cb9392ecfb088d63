import { couldHide, unknownsHiding } from '../../analysis/compare/resolution.js';
import { type Standing, trendOf, worstOf } from '../../analysis/compare/worsening.js';
import { withHiddenPaths } from '../../model/findings/scope.js';
import type { ClusterReport, Finding, Incident } from '../../model/findings/types.js';
import { type AuditEvent, briefIncident, type ClusterIdentity, type FindingEvent, findingEvent } from '../events.js';
import { elapsedMs } from '../time.js';
import { type Announced, incidentFields, withIncidentId } from './incident-ids.js';
import type { Pagers } from './pages.js';
import { absenceNeededMs, isConfirmed, MEMORY_MS } from './patience.js';
import type { ClusterState, OpenFinding, Outbox } from './state.js';
import { stillExplained } from './what-changed.js';

interface Rules {
  sinksFor: (event: AuditEvent) => string[];
  pagers: Pagers;
  confirmAfterMs: number;
}

type Resolved = ClusterState['recentlyResolved'][number];
type Pending = NonNullable<OpenFinding['doubt']>;

/** What one read at `at` does to each finding of a cluster. */
export class Transitions {
  readonly open: OpenFinding[] = [];
  readonly resolved: OpenFinding[] = [];
  /** Suppressed: no longer followed, and not resolved. Should the suppression end, it opens anew. */
  readonly withdrawn: OpenFinding[] = [];
  readonly unconfirmed: ClusterState['unconfirmed'] = [];
  readonly outbox: Outbox = [];

  constructor(
    private readonly cluster: ClusterIdentity,
    private readonly at: string,
    private readonly rules: Rules,
    private readonly incidents: readonly Incident[] = [],
  ) {}

  appeared(finding: Finding, firstSeenAt: string, last: Resolved | undefined): void {
    if (!isConfirmed(finding, firstSeenAt, this.at, this.rules.confirmAfterMs)) {
      this.unconfirmed.push({ id: finding.id, firstSeenAt });
      return;
    }
    const incidentIds = this.incidentIdsOf(finding);
    const told = { ...this.standingOf(finding), sinks: this.introduce({ finding, incidentIds }, [], last?.was) };
    const relapsed = last !== undefined && elapsedMs(last.at, this.at) < MEMORY_MS;
    this.open.push({ finding, openedAt: firstSeenAt, told, relapsed, incidentIds });
  }

  stillThere({ hiddenSince, ...entry }: OpenFinding, seen: Finding, report: ClusterReport): void {
    const { finding: previous, told } = entry;
    const hiding = unknownsHiding(report, previous);
    // Labels and tags that could not be read must not send the finding to another route.
    const owned = { ...withHiddenPaths(seen, previous, hiding), owner: seen.owner ?? previous.owner };
    const finding = stillExplained(owned, previous);
    const isPartlyUnknown = hiding.length > 0 || couldHide(report, finding);
    if (hiddenSince && elapsedMs(hiddenSince, this.at) >= MEMORY_MS) this.reappeared({ ...entry, hiddenSince }, owned);
    else if (isPartlyUnknown && trendOf(previous, finding) === 'eased') this.open.push({ ...entry, doubt: undefined });
    else if (trendOf(told, finding) === 'worse') this.worse(entry, finding);
    else {
      // A pod that moves back and forth between nodes must not be news each time.
      const keepsPeak = trendOf(told, finding) === 'eased' && elapsedMs(told.heldAt, this.at) < MEMORY_MS;
      const inIncident = withIncidentId(entry, this.incidentOf(finding)?.id);
      const sinks = this.introduce({ finding, incidentIds: inIncident }, told.sinks);
      const incidentIds = sinks.length > told.sinks.length ? inIncident : entry.incidentIds;
      const standing = keepsPeak ? told : this.standingOf(finding);
      this.open.push({ ...entry, finding, told: { ...standing, sinks }, incidentIds, doubt: undefined });
    }
  }

  absent(entry: OpenFinding, report: ClusterReport): void {
    // A rule that works from AWS alone does not know what it misses, such as a Karpenter pool.
    const needsWholeRead = !entry.seenInPart && !report.coverage.complete;
    if (needsWholeRead || couldHide(report, entry.finding)) {
      const hiddenSince = entry.hiddenSince ?? (report.coverage.complete ? this.at : undefined);
      this.open.push({ ...entry, doubt: undefined, hiddenSince });
      return;
    }
    const doubt = this.pendingChange(entry, 'absent');
    if (elapsedMs(doubt.since, this.at) < absenceNeededMs(entry, this.rules.confirmAfterMs)) {
      this.open.push({ ...entry, doubt });
    } else this.resolve(entry, 'cured');
  }

  /** Those who heard of it hear of its end, whatever its severity and owner have become. */
  resolve(entry: OpenFinding, resolution: FindingEvent['resolution']): void {
    this.resolved.push(entry);
    this.queue({ ...this.event('resolved', entry), resolution }, entry.told.sinks);
  }

  /** Nobody is told, but a page would stay open for ever. */
  withdraw(entry: OpenFinding): void {
    this.withdrawn.push(entry);
    const pagers = entry.told.sinks.filter((sink) => sink in this.rules.pagers);
    this.queue(this.event('resolved', entry), pagers);
  }

  /** It may have been fixed long ago behind an unknown, so nobody can be taken to know that it is broken now. */
  private reappeared(entry: OpenFinding, finding: Finding): void {
    const doubt = this.pendingChange(entry, 'worse');
    if (!isConfirmed(finding, doubt.since, this.at, this.rules.confirmAfterMs)) {
      this.open.push({ ...entry, doubt });
      return;
    }
    const incidentIds = withIncidentId(entry, this.incidentOf(finding)?.id);
    const sinks = [...new Set([...entry.told.sinks, ...this.introduce({ finding, incidentIds }, [], entry.told)])];
    const told = { ...this.standingOf(finding), sinks };
    this.open.push({ ...entry, finding, told, incidentIds, doubt: undefined, hiddenSince: undefined });
  }

  private worse(entry: OpenFinding, finding: Finding): void {
    const doubt = this.pendingChange(entry, 'worse');
    if (!isConfirmed(finding, doubt.since, this.at, this.rules.confirmAfterMs)) {
      this.open.push({ ...entry, doubt });
      return;
    }
    const { severity, state } = entry.told;
    const incidentIds = withIncidentId(entry, this.incidentOf(finding)?.id);
    const event = { ...this.event('worsened', { finding, incidentIds }), previous: { severity, state } };
    const sinks = [...new Set([...entry.told.sinks, ...this.rules.sinksFor(event)])];
    this.queue(event, sinks);
    // Else one that goes back and forth between broken and a graver risk would be worse each time.
    const told = { ...this.standingOf(worstOf(entry.told, finding)), sinks };
    this.open.push({ ...entry, finding, told, incidentIds, doubt: undefined });
  }

  /** Tells the sinks that have not heard of the finding, such as a new route, and returns all that have. */
  private introduce(announced: Announced, heard: string[], was?: Standing): string[] {
    const previous = was && trendOf(was, announced.finding) === 'worse' && { severity: was.severity, state: was.state };
    const event = { ...this.event('opened', announced), ...(previous && { previous }) };
    const newcomers = this.rules.sinksFor(event).filter((sink) => !heard.includes(sink));
    this.queue(event, newcomers);
    return [...heard, ...newcomers];
  }

  private queue(event: FindingEvent, sinks: string[]): void {
    if (sinks.length > 0) this.outbox.push({ event, sinks });
  }

  private event(type: FindingEvent['type'], announced: Announced): FindingEvent {
    const event = findingEvent(type, this.cluster, announced.finding, this.at);
    const fields = incidentFields(announced);
    if (type === 'resolved') return { ...event, ...fields };
    const { incidentId } = fields;
    const incident = this.incidentOf(announced.finding);
    return {
      ...event,
      incidentId,
      ...(incident && incident.id === incidentId && { incident: briefIncident(incident) }),
    };
  }

  private incidentOf({ id }: Finding): Incident | undefined {
    return this.incidents.find(({ findingIds }) => findingIds.includes(id));
  }

  private incidentIdsOf(finding: Finding): string[] | undefined {
    const incident = this.incidentOf(finding);
    return incident && [incident.id];
  }

  private pendingChange({ doubt }: OpenFinding, change: Pending['change']): Pending {
    return doubt?.change === change ? doubt : { change, since: this.at };
  }

  private standingOf({ severity, state }: Standing): Standing & { heldAt: string } {
    return { severity, state, heldAt: this.at };
  }
}
