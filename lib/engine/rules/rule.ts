import type { FaultCode, Finding, Severity, Subject, Unknown } from '../../model/findings/types.js';
import type { PartName } from '../../model/snapshot/parts.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Path } from '../cluster/paths/paths.js';
import type { CallFault } from '../cluster/workloads/failed-calls.js';

/** A failure's words for a preview, where it has not happened yet. Without them, a preview only places it later. */
export interface Prediction {
  predictedSummary?: string;
  predictedImpact?: string;
}

export interface Failure extends Omit<Finding, 'id' | 'rule' | 'related' | 'scope'>, Prediction {
  result: 'fail';
  fault: FaultCode;
  /** Names the cause. It holds no address, pod, node, interface, state, severity or wording. */
  key: string;
  /** The resources at fault. Findings of other rules that name one of them are related. */
  causes?: string[];
  /** What can no longer be used: the labels of a Service's callers, or the ids of AWS services. */
  cutOff?: string[];
  /** The domains outside the cluster that it cuts off, each with all below it. The root is empty. */
  domains?: string[];
  /** The paths that fail. */
  paths?: readonly Path[];
}

/** Which part of a subject is unknown. Without it, an unknown holds open every finding about the subject. */
export type Extent =
  | { onlyKeys: readonly string[] }
  | { exceptKeys: readonly string[] }
  | { affected: string[] }
  | { paths: readonly Path[]; known: readonly Path[] };

export interface UnknownOutcome extends Omit<Unknown, 'rule' | 'scope'> {
  result: 'unknown';
  extent?: Extent;
}

export type Outcome = Failure | { result: 'pass'; subject?: Subject } | UnknownOutcome;

/** What a plan or manifests can change in a way that a preview cannot simulate. */
export type ChangeKind =
  /** Security groups, ACLs, routes, gateways, firewalls, and the subnets that nodes run in. */
  | 'network'
  /** Only how traffic leaves the VPC: VPC endpoints, Route 53 Resolver, Block Public Access. */
  | 'egress'
  | 'api-endpoint'
  | 'dhcp-options'
  | 'load-balancers'
  /** Where a database, cache, broker, search domain or mount target is. */
  | 'data-services'
  /** The chart of a CNI or of kube-proxy. */
  | 'network-addon'
  /** Access entries and aws-auth. */
  | 'node-access'
  /** Trust policies, OIDC providers, Pod Identity associations and metadata options. */
  | 'pod-credentials'
  /** Of subnets and security groups. */
  | 'tags'
  /** A chart or operator that installs objects which the preview does not see. */
  | 'install'
  /** New pods in place of ones that are not ready. */
  | 'webhook-readiness'
  | 'dns-readiness'
  /** One that is filled in after the install. */
  | 'ca-bundle';

/** All that the rest of the product knows about a rule. No other file names a rule or reads its sentences. */
export interface RuleTraits {
  name: string;
  /** One sentence for the list of rules. */
  reports: string;
  /** Rules run and are listed from the lowest up. Those on one topic share a hundred. */
  order: number;
  /** A diff calls a `connection` allowed or blocked, and a `setting` ok or broken. */
  checks: 'connection' | 'setting';
  /**
   * `subject`, or `webhook` where the subjects are webhooks: a finding about another subject is another finding.
   * `cause`: one finding gathers all that a cause breaks, so its subject and id may change while the cause stays.
   */
  findingPer: 'subject' | 'webhook' | 'cause';
  /** A preview that cannot simulate such a change makes the rule unknown. */
  affectedBy: readonly ChangeKind[];
  /** The ids of the causes in `explain`'s catalogue that it checks. For a cause that is not listed, the topic. */
  explains?: readonly (string | { topic: string; faults?: readonly CallFault[] })[];
  /** Its findings come and go with load, so an alert resolves only after hours without them. */
  flaps?: true;
  /** If one of these parts could not be read, the rule may have missed subjects, and says so. */
  needs: readonly PartName[];
  /** Parts that only its checks of pods need. Without them it still checks nodes, and is unknown for `podsSubject`. */
  podNeeds?: readonly PartName[];
  /** What it does on a GKE cluster. A rule without this does not run there. */
  onGke?: { needs: readonly PartName[]; check: (cluster: Cluster) => Outcome[] };
}

/** Only a rule that says `readsEarlier` may take the findings of the rules before it. */
export type Rule = RuleTraits &
  (
    | { readsEarlier?: undefined; check: (cluster: Cluster) => Outcome[] }
    | { readsEarlier: true; check: (cluster: Cluster, earlier: readonly Finding[]) => Outcome[] }
  );

export function podsSubject({ snapshot }: Cluster): Subject {
  return { kind: 'Pods', name: snapshot.name };
}

export const PASS: Outcome = { result: 'pass' };

/** All that the rule reports was checked for this subject. Only such a pass rules out the cause of an error. */
export function pass(subject: Subject): Outcome {
  return { result: 'pass', subject };
}

export function unknown(subject: Subject, code: string, reason: string, extent?: Extent): Outcome {
  return { result: 'unknown', subject, code, reason, extent };
}

export function notEnabled(subject: Subject, code: string, reason: string): Outcome {
  return { result: 'unknown', subject, code, reason, notEnabled: true };
}

export function fail(failure: Omit<Failure, 'result'>): Failure {
  return { result: 'fail', ...failure };
}

/** A fault that harms nothing yet is a risk, and less severe. */
export function brokenIf(
  isBroken: boolean,
  severity: Severity,
  atRisk: Severity = 'medium',
): Pick<Failure, 'state' | 'severity'> {
  return isBroken ? { state: 'broken', severity } : { state: 'at-risk', severity: atRisk };
}

/** No outcome so far means that nothing was wrong and nothing was unknown. */
export function orPass(outcomes: Outcome[], subject?: Subject): Outcome[] {
  return outcomes.length > 0 ? outcomes : [{ result: 'pass', subject }];
}
