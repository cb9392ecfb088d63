// The changes behind a finding, and who made them.

/** What CloudTrail's record of a change would hold. */
export interface RecordedCall {
  /** One of these, such as `ec2:DeleteRoute`. */
  names: string[];
  /** One of these. */
  ids: string[];
  /** All of these: what tells it from other calls on the resource, such as a rule's port and peer. */
  details?: string[];
}

/** Who made a change. A caller chooses these names, so they are untrusted text. */
export interface Author {
  source: 'cloudtrail' | 'field-manager';
  /** `not-found` never means that nobody did. */
  status: 'found' | 'probable' | 'not-found' | 'not-checked';
  /** An IAM identity, or a field manager. */
  identity?: string;
  at?: string;
  call?: string;
  /** Such as `Terraform`, `CloudFormation` or `the console`. */
  via?: string;
  /** Why it is only probable, or why the search was not whole. */
  note?: string;
}

/** One way in which two snapshots of a cluster differ. */
export interface ConfigurationChange {
  /** `time`: a date passed. `unread`: one snapshot lacks a part, which says nothing of the cluster. */
  kind: 'added' | 'removed' | 'changed' | 'time' | 'unread';
  /** An AWS id, or a Kubernetes object's `Kind namespace/name`. */
  resource: string;
  /** One sentence with the values. */
  description: string;
  before?: string;
  after?: string;
  recordedAs?: RecordedCall;
  author?: Author;
}

/** What lies behind a verdict that differs between two snapshots. */
export interface Cause {
  /** True when these changes were reverted in a copy of the later snapshot, and the earlier verdict came back. */
  confirmed: boolean;
  /** When not confirmed, those that touch what the finding names. */
  changes: ConfigurationChange[];
  /** Why it is not confirmed, or how many changes are not listed. */
  note?: string;
}

export interface WhatChanged extends Cause {
  /** When the two snapshots were taken. */
  from: string;
  to: string;
  /** Their S3 URLs, and the run by which `eks-auditor snapshots` fetches them. */
  snapshots?: { runId: string; before: string; after: string };
}

/** An object of a plan or a manifest that brings a finding about, or ends it. */
export interface CausingEdit {
  source: 'manifests' | 'plan';
  /** A Terraform address, or a manifest's `Kind namespace/name`. */
  address: string;
  action: 'create' | 'update' | 'replace' | 'delete';
}

export interface Attribution {
  edits: CausingEdit[];
  /**
   * `each`: leaving out any one of them undoes the effect. `all`: only leaving out all of them does.
   * `unconfirmed`: they touch what the finding names, and were not tried.
   */
  needs: 'each' | 'all' | 'unconfirmed';
}
