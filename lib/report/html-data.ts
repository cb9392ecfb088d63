// What the HTML report carries for its script. It is private to one file, so it needs no version.
import type { Finding, Reachability } from '../model/findings/types.js';
import type { Caveat } from './wording.js';

export const DATA_ELEMENT_ID = 'report-data';

export interface PageFinding extends Omit<Finding, 'subject'> {
  subject: string;
  /** The index of its cluster. */
  cluster: number;
  /** The index of its incident. */
  incident?: number;
}

/** Shown as its worst finding is, with the incident's id, cause and fixes. */
export interface PageIncident extends PageFinding {
  /** The indexes of its findings. */
  members: number[];
}

export interface PageStatus {
  tone: string;
  label: string;
}

export interface PageCluster {
  /** Names the cluster in a link. */
  key: string;
  name: string;
  place: string;
  observedAt: string;
  owner?: string;
  /** The first stands for the cluster in the fleet's bar. */
  statuses: [PageStatus, ...PageStatus[]];
  complete: boolean;
  tally: string;
  passed: number;
  passedRules: string;
  /** How many checks are unknown. Those that are not enabled do not count. */
  unknown: number;
  /** Why it is not read whole, or its first unknown, short enough for a list. */
  doubt?: string;
  unread: string[];
  shortfalls: string[];
  unknowns: string[];
  /** The parts and rules that those lines only count. */
  inFull: string[];
  notEnabled: string[];
  assumptions: string[];
  reachability?: Reachability;
}

export interface PageData {
  generatedAt: string;
  tone: string;
  title: string;
  caveats: Caveat[];
  /** In a comparison: what was compared with what. */
  basis: string;
  /** Worst first, then those that a comparison found gone, and the suppressed ones last. */
  findings: PageFinding[];
  incidents: PageIncident[];
  clusters: PageCluster[];
  notEnabled: string[];
  dependencies: string[];
  gaps: string[];
  excluded: string[];
  notices: string[];
}
