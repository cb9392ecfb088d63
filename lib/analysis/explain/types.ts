import type { Cluster } from '../../engine/cluster/cluster.js';
import type { Called, CallFault } from '../../engine/cluster/workloads/failed-calls.js';
import type { Author } from '../../model/findings/cause.js';
import type { FaultCode, Finding, Fix, Gap, Subject, TracedPath } from '../../model/findings/types.js';
import type { CauseId, Topic } from './catalogue.js';
import type { Location } from './location.js';

/** The names and addresses in an error. Each has been checked to be one, so none can pass for a flag. */
export interface Clues extends Called {
  /** A Service that is named without its namespace. */
  serviceName?: string;
  /** An APIService's name, or its group alone. */
  api?: string;
  node?: string;
  /** The name that was connected to or looked up. */
  host?: string;
  /** The address and port that were connected to. For a lookup, those of the DNS server. */
  address?: string;
  port?: number;
  sourceAddress?: string;
  /** The first subnet, interface or instance that is named. */
  resourceId?: string;
}

export interface ErrorFacts {
  /** The part of the text that it was read from, tidied and shortened. */
  text: string;
  fault?: CallFault;
  clues: Clues;
}

export interface RecognisedError extends ErrorFacts {
  topic: Topic;
}

export interface PossibleCause {
  id: string;
  title: string;
  /** The first rule that checks for it, if any does. */
  rule?: string;
  /** How to tell it from the others. */
  check: string;
  /** They change nothing. A word in capitals stands for what the error does not name. */
  commands: string[];
  fix: string;
}

/** A possible cause, before it is fitted to an error. */
export interface CauseEntry extends Pick<PossibleCause, 'title' | 'check' | 'fix'> {
  /** Where one rule checks several causes, the faults of its findings that are this one. */
  faults?: FaultCode[];
  /** Where its rule also reports what cannot give such an error, the faults of the findings that can. */
  reportedAs?: FaultCode[];
  /** A trace of the error's connection shows it: as a hop that blocks, or in finding no endpoint to connect to. */
  traced?: 'path' | 'endpoints';
  /** Templates for `fillIn`. A function picks one by what the error names. */
  commands?: (string | ((clues: Clues) => string))[];
}

export type Catalogue = Record<string, CauseEntry>;

/** The causes of each fault, most likely first. `tls` stands for any fault of a certificate. */
export type ByFault = Partial<Record<CallFault | 'tls', CauseId[]>> & { otherwise: CauseId[] };

/** All that `explain` knows about one kind of error. */
export interface TopicEntry {
  /** Wordings that show by themselves that an error is about this. */
  signature?: RegExp;
  /** Counts only when no topic's signature matches. */
  weakSignature?: RegExp;
  /** The connection, in words. */
  about: string | ((clues: Clues) => string);
  /** What the wording alone shows, where its fault does not say. */
  meaning?: string;
  /** Most likely first. */
  causes: ByFault | CauseId[];
  /** The id of the AWS service that is called, as in a failure's `cutOff`. */
  service?: string;
  /** Many connections give such errors alike, so a finding somewhere in the cluster is no proof. */
  isVague?: true;
  /** Finds the error's connection in a cluster. Undefined leaves that to the names and addresses in the error. */
  locate?: (cluster: Cluster, error: ErrorFacts) => Location | undefined;
}

export type Topics = Record<string, TopicEntry>;

/** The most conclusive first. `undecided` is shown as "not checked". */
export const DIAGNOSES = ['explained', 'possible', 'undecided', 'open', 'not-found'] as const;

export const LAST_CHANGE_DAYS = 7;

/** What one cluster says about an error. */
export interface Diagnosis {
  cluster: string;
  arn: string | null;
  verdict: (typeof DIAGNOSES)[number];
  summary: string;
  /** What the error is about, as the cluster has it. */
  subjects: Subject[];
  paths: TracedPath[];
  /** Those that explain the error, or with the verdict `possible`, that may. */
  findings: Finding[];
  /** Those on the same connection that would give another error, or are only risks beside a fault. */
  otherFindings: Finding[];
  /** For a blocked path that no rule reports. */
  fixes: Fix[];
  unknowns: string[];
  /** The ids of the possible causes that a trace of this connection, or a check of its subject, has passed. */
  ruledOut: string[];
  /** In a live read, who last changed what is at fault. That change need not be the cause. */
  lastChange?: { resource: string; author: Author };
}

export interface ExplainedError extends RecognisedError {
  /** The connection, in words. */
  about: string;
  /** What the wording alone shows. */
  meaning: string;
  /** Most likely first. */
  causes: PossibleCause[];
  /** The most conclusive first. Empty when no cluster was read. */
  clusters: Diagnosis[];
}

export interface Explanation {
  schemaVersion: 1;
  /** Empty when nothing in the text was recognised. */
  errors: ExplainedError[];
  /** How many more errors were recognised than are explained. */
  omitted: number;
  /** Lines that look like errors, and were not recognised. */
  unrecognised: string[];
  gaps: Gap[];
}
