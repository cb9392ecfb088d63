import type { Attribution, CausingEdit, WhatChanged } from './cause.js';

export const SEVERITIES = ['critical', 'high', 'medium', 'low'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** `broken` fails for where pods run now; `at-risk` fails once something moves, scales or expires. */
export type FindingState = 'broken' | 'at-risk';

export type Verdict = 'allowed' | 'blocked' | 'unknown';

export interface Subject {
  kind: string;
  namespace?: string;
  name: string;
}

export type HopKind =
  'security-group' | 'firewall-rule' | 'network-acl' | 'route' | 'gateway' | 'interface' | 'network-policy' | 'address';

/** One decision on a connection's path. */
export interface Hop {
  kind: HopKind;
  leg: 'request' | 'reply';
  verdict: Verdict;
  /** The deciding resources, such as security group ids. */
  resources: string[];
  detail: string;
  /** Lets only some client ports through, so the connection works for common clients and not for all. */
  partly?: true;
  /** Taken from the config file rather than read from AWS. */
  assumed?: true;
}

/** What a list holds, for programs. Comparisons do not look at `other`. */
export const LIST_KEYS = [
  'blockers',
  'callers',
  'node-groups',
  'nodes',
  'ports',
  'services',
  'workloads',
  'other',
] as const;
export type ListKey = (typeof LIST_KEYS)[number];

/** A fact has a key only if a program asks for it. */
export type FactKey = 'serving-certificate';

export type Evidence =
  | { type: 'fact'; key?: FactKey; label: string; text: string }
  | ({ type: 'path' } & TracedPath)
  | { type: 'affected'; key: ListKey; label: string; items: string[]; total: number }
  | { type: 'observed'; source: string; at: string; text: string };

export type GroupPeer = { groupId: string } | { cidr: string } | { prefixListId: string };

/** A change to what the VPC's resolver answers, or to an endpoint's policy. */
export type NameChange =
  | { type: 'endpoint-policy'; vpcEndpointId: string; resource: string }
  | { type: 'endpoint-private-dns-off'; vpcEndpointId: string }
  | { type: 'zone-wildcard'; hostedZoneId: string; domain: string }
  | { type: 'zone-disassociate'; hostedZoneId: string; vpcId: string; region: string }
  | { type: 'dns-firewall-allow'; ruleGroupId: string; priority: number; name: string };

/** A change to the VPC as data. Protocols are names (`tcp`, `udp`) or IANA numbers. */
export type NetworkChange =
  | NameChange
  | {
      type: 'security-group-rule';
      groupId: string;
      direction: 'ingress' | 'egress';
      protocol: string;
      port?: number;
      peer: GroupPeer;
    }
  | {
      type: 'network-acl-entry';
      networkAclId: string;
      direction: 'ingress' | 'egress';
      ruleNumber: number;
      protocol: string;
      ports?: { from: number; to: number };
      cidr: string;
    }
  | { type: 'route'; routeTableId: string; cidr: string; natGatewayId: string; replace: boolean }
  | { type: 'internet-route'; routeTableId: string; gatewayId: string; replace: boolean }
  /** With a new Elastic IP. A `route` after it names it by `natGatewayId`, which stands in for the real id. */
  | { type: 'nat-gateway'; vpcId: string; subnetId: string; natGatewayId: string }
  /** What becomes of a rule that denies all IPv4 traffic. */
  | {
      type: 'network-acl-deny';
      networkAclId: string;
      direction: 'ingress' | 'egress';
      ruleNumber: number;
      action: 'delete' | 'allow';
    }
  /** A variable of the VPC CNI's DaemonSet. */
  | { type: 'cni-setting'; namespace: string; variable: string; value: string }
  | { type: 'gateway-endpoint-route'; vpcEndpointId: string; routeTableId: string }
  | { type: 'endpoint-private-dns'; vpcEndpointId: string }
  | { type: 'interface-endpoint'; vpcId: string; serviceName: string; subnetIds: string[]; groupIds: string[] }
  | { type: 'gateway-endpoint'; vpcId: string; serviceName: string; routeTableIds: string[] }
  | { type: 'source-check-off'; networkInterfaceId: string }
  | { type: 'public-access-cidrs'; clusterName: string; cidrs: string[] }
  | { type: 'private-access-on'; clusterName: string }
  | { type: 'network-policy'; namespace: string; manifest: Record<string, unknown> };

export interface Fix {
  title: string;
  /** A `mitigation` ends the outage without removing its cause. */
  kind: 'cure' | 'mitigation';
  /** True when the changes were applied to a copy of the model and the connection then worked. */
  verified: boolean;
  changes?: NetworkChange[];
  awsCli?: string;
  terraform?: string;
  kubectl?: string;
  /** For anything that is neither AWS CLI nor kubectl. */
  shell?: string;
  note?: string;
  risk?: string;
  undo?: string;
}

/** What is wrong, for programs: summaries and labels are for people. Faults of a call are named as in its error. */
export type FaultCode =
  | 'path-blocked'
  | 'address-refused'
  | 'port-clash'
  | 'deadlock'
  | 'calls-failing'
  | 'no-service'
  | 'no-port'
  | 'no-endpoints'
  | 'external-name'
  | 'no-such-host'
  | 'bundle-unreadable'
  | 'unknown-authority'
  | 'expired'
  | 'not-yet-valid'
  | 'wrong-name'
  | 'common-name'
  | 'key-usage'
  | 'node-certificate'
  | 'bad-certificate'
  | 'expiring'
  | 'proxy'
  | 'tag-ambiguous'
  | 'role-unmapped'
  | 'eks-issue'
  | 'eni-config'
  | 'cni-settings'
  | 'two-cnis'
  | 'selects-nothing'
  | 'dns-attribute-off'
  | 'public-name-servers'
  | 'addresses-low'
  /** A rule that none of these fits names its own. */
  | (string & {});

export interface Finding {
  /** A hash of cluster, rule and cause key. */
  id: string;
  rule: string;
  /** Findings that an earlier release stored lack it. */
  fault?: FaultCode;
  severity: Severity;
  state: FindingState;
  subject: Subject;
  summary: string;
  /** What breaks for the cluster's users. */
  impact: string;
  evidence: Evidence[];
  /** For programs, beside those in its evidence: what is at fault, then what else it rests on. Stored findings may lack it. */
  resources?: string[];
  /** The one to make comes first; never empty. */
  fixes: Fix[];
  /** Ids of findings of other rules that blame the same resource. See `Incident` for those with the same cause. */
  related: string[];
  /** Set when it rests on failed calls that the API server saw, and on no setting that was checked. */
  observedOnly?: true;
  /** Set on a risk when the same paths could not be checked for the pods that run: it may be an outage already. */
  mayBeBroken?: true;
  /** On a finding about paths: hashed names for them, with spaces between. It resolves when none of them is unknown. */
  scope?: string;
  /** From a namespace label, a cluster tag or an account tag. */
  owner?: string;
  /** Set on the findings in `ClusterReport.suppressed`. */
  suppression?: SuppressionTerms;
  /** Set when only a suppression that has expired matches the finding. */
  expiredSuppression?: SuppressionTerms;
  /** Set when a suppression in force matches the finding, which is more severe than its `upTo`. */
  exceededSuppression?: SuppressionTerms & { upTo: Severity };
  /** Set in a preview, and against a baseline. */
  change?: FindingChange;
  /** Set by the deployed audit, on a finding that opened or worsened after a snapshot that it could compare. */
  whatChanged?: WhatChanged;
}

/** Findings that one missing rule, one deny or one lost route breaks together. */
export interface Incident {
  /** A hash of the cluster and the cause. */
  id: string;
  cause: string;
  /** Two or more, the worst first. Suppressed ones are left out. */
  findingIds: string[];
  /** Each is for all of the findings. Empty when no one change can be worked out. */
  fixes: Fix[];
}

export interface FindingChange {
  /** Only `new` and `worsened` fail a run. `cured` and `unjudged` are found in `ClusterComparison` alone. */
  status: 'new' | 'worsened' | 'existing' | 'cured' | 'unjudged';
  /** How it got worse or eased, why it is unknown, or why it may be older than it looks. */
  reasons?: string[];
  /** Set when only a preview can tell that it is worse, as when a webhook that is down matches more requests. */
  beyondEvidence?: true;
  /** The id of the earlier finding about the same block, if its id has changed. */
  replaces?: string;
  /** Set on what a preview predicts, as opposed to what is so today. */
  cause?: Attribution;
}

/** What differs from the cluster as it is, or from a baseline, besides the `change` of each finding. */
export interface ClusterComparison {
  /** False when the audit lacked something that the comparison needs. */
  complete: boolean;
  /** Why it is not complete. */
  shortfalls: string[];
  /** In a preview: how many objects of the change bear on this cluster. */
  edits?: number;
  /** Earlier findings, as they read then, whose subject now passes or is gone. */
  cured: Finding[];
  /** Earlier findings that are no longer reported, with no proof that they are resolved. */
  unjudged: Finding[];
  /** Those of the cluster's `unknowns` that were not unknown before. */
  newUnknowns: Unknown[];
}

export interface SuppressionTerms {
  reason: string;
  /** The last day on which it holds, in UTC, as YYYY-MM-DD. */
  expires: string;
}

/** A subject that a rule could not check. With a subject of kind `Cluster`, it covers all of the rule's subjects. */
export interface Unknown {
  rule: string;
  subject: Subject;
  code: string;
  reason: string;
  /** The check needs something that nobody has turned on. It is no pass, and colours or fails nothing. */
  notEnabled?: true;
  /** Set when only part of the subject is unknown. Findings outside it can still resolve. */
  scope?: UnknownScope;
}

/** Which findings an unknown could hide. */
export type UnknownScope =
  | { only: string[] }
  | { except: string[] }
  /** Those that list one of these node groups, workloads or webhooks as affected. */
  | { affected: string[] }
  | { paths: UnknownPaths };

export interface UnknownPaths {
  /** As in a finding's `scope`. */
  names: string;
  /** For findings that have no `scope`: what the paths cross, and the CIDR blocks of the subnets that each end avoids. */
  resources: string[];
  notFrom: string[];
  notTo: string[];
}

export interface PartCoverage {
  status: string;
  required: boolean;
  reason?: string;
  /** The step of enrolment for want of which it was not read. */
  lacks?: 'access-entry' | 'aws-auth' | 'relay';
  /** It was not granted or not saved, and only checks that are not enabled need it. */
  notEnabled?: true;
  /** In a snapshot made by hand, how many items were saved of a part that takes a file for each. */
  saved?: number;
}

/** Each is a declared connection, an ExternalName Service, or a workload with one data service. */
export interface DependencyCount {
  checked: number;
  unknown: number;
  /** How many of them all the config declares. */
  declared: number;
}

export interface Coverage {
  /** False when a required part that is in scope was not read whole. */
  complete: boolean;
  parts: Record<string, PartCoverage>;
  assumptions: string[];
  /** How many subjects passed, by rule. */
  passed: Record<string, number>;
  /** Absent when the cluster was not read whole, and in reports that an earlier release stored. */
  dependencies?: DependencyCount;
}

/** Which node groups reach which, for a few kinds of traffic that every cluster has. */
export interface Reachability {
  /** The control plane first, when it is known. */
  groups: string[];
  /** `verdicts[from][to]` follows the order of `groups`, and is null where there is no such connection. */
  probes: { traffic: string; use: string; verdicts: (Verdict | null)[][] }[];
}

export interface ClusterReport {
  name: string;
  /** Null when the AWS side is out of scope. */
  arn: string | null;
  /** The time that the audit went by. */
  observedAt: string;
  /** From a cluster tag or an account tag. */
  owner?: string;
  /** Those that its namespaces' labels name, if any. */
  namespaceOwners?: string[];
  findings: Finding[];
  /** Set when some findings share a cause. */
  incidents?: Incident[];
  unknowns: Unknown[];
  suppressed: Finding[];
  coverage: Coverage;
  reachability?: Reachability;
  comparison?: ClusterComparison;
}

/** An account, region or cluster that is in scope and could not be read. */
export interface Gap {
  accountId?: string;
  region?: string;
  cluster?: string;
  code: string;
  reason: string;
}

/** An account, region or cluster that was left out on purpose. It is not a gap. */
export interface Exclusion {
  accountId?: string;
  region?: string;
  cluster?: string;
  reason: string;
}

/** Something in the config file that needs attention. */
export interface Notice {
  code: 'suppression-unused' | 'suppression-expired' | 'route-unused' | 'connection-unused' | 'auto-enroll-failed';
  message: string;
}

export interface Report {
  schemaVersion: 1;
  generatedAt: string;
  clusters: ClusterReport[];
  gaps: Gap[];
  excluded: Exclusion[];
  notices: Notice[];
  /** Set when `clusters` describes the clusters as they would be after a change that has not been made. */
  preview?: { kind: CausingEdit['source']; sources: string[] }[];
  /** Set when the findings were compared with those of an earlier report. */
  baseline?: { source: string; generatedAt?: string };
  /** The rules of `--fail-on-unknown` that left something unknown. */
  blindRules?: string[];
}

export interface TracedPath {
  from: string;
  to: string;
  traffic: string;
  verdict: Verdict;
  hops: Hop[];
}

/** The answer of `trace`. The verdict and hops are those of the worst path. */
export interface TraceReport {
  schemaVersion: 1;
  verdict: Verdict;
  hops: Hop[];
  /** Worst first. */
  paths: TracedPath[];
  fixes: Fix[];
}
