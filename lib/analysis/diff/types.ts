import type { Cause, ConfigurationChange } from '../../model/findings/cause.js';
import type { Finding, Gap, Subject, Unknown } from '../../model/findings/types.js';

/**
 * A connection is `allowed` or `blocked`, and anything else that a rule checks is `ok` or `broken`.
 * `absent`: the webhook did not exist in that snapshot.
 */
export type Standing = 'allowed' | 'blocked' | 'ok' | 'broken' | 'at-risk' | 'unknown' | 'absent';

/** One verdict that differs between two snapshots. */
export interface VerdictChange {
  /** `unjudged`: it turned unknown, which resolves nothing. `judged`: it was unknown, and passes. */
  status: 'new' | 'worsened' | 'eased' | 'cured' | 'unjudged' | 'judged';
  rule: string;
  subject: Subject;
  before: Standing;
  after: Standing;
  /** The finding's summary, or why the subject is or was unknown. */
  summary: string;
  /** How it got worse or better, or why it is unknown in one snapshot. */
  reasons: string[];
  /** As the later snapshot has it, or else the earlier. Its path evidence holds the connections. */
  finding?: Finding;
  cause: Cause;
}

export interface ClusterDiff {
  name: string;
  arn: string | null;
  /** When each snapshot was taken. Null for one made by hand. */
  from: string | null;
  to: string | null;
  /** The worst news first. */
  changes: VerdictChange[];
  /** How many findings both snapshots have alike. */
  unchangedFindings: number;
  /** What the later snapshot leaves unknown or not enabled, whether that changed or not. */
  unknowns: Unknown[];
  /** The parts that only one snapshot holds whole. */
  unread: ConfigurationChange[];
  /** False when the later snapshot lacks a required part, or can no longer check a finding. */
  complete: boolean;
}

export interface DiffReport {
  schemaVersion: 1;
  clusters: ClusterDiff[];
  /** Clusters that only one side holds. */
  gaps: Gap[];
}
