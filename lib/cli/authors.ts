import { lastWriterOf } from '../analysis/diff/field-managers.js';
import type { ClusterDiff } from '../analysis/diff/types.js';
import { type Diagnosis, type Explanation, LAST_CHANGE_DAYS } from '../analysis/explain/types.js';
import { searcherFor, withAuthors } from '../collect/aws/authors.js';
import type { AccessTo } from '../collect/aws/reader.js';
import { callsThatChangeId } from '../model/changing-calls.js';
import type { Snapshot } from '../model/snapshot/snapshot.js';

const LOOKUP_MS = 15_000;

type LastChanges = Map<Diagnosis, Diagnosis['lastChange']>;

function periodUpTo(to: string, from?: string | null): { from: string; to: string; signal: AbortSignal } {
  const start = from ?? new Date(Date.parse(to) - LAST_CHANGE_DAYS * 86_400_000).toISOString();
  return { from: start, to, signal: AbortSignal.timeout(LOOKUP_MS) };
}

async function attributedDiff(diff: ClusterDiff, snapshot: Snapshot, accessTo: AccessTo): Promise<ClusterDiff> {
  const search = diff.to && searcherFor(snapshot, accessTo, periodUpTo(diff.to, diff.from));
  if (!search) return diff;
  const changes: ClusterDiff['changes'] = [];
  for (const change of diff.changes) changes.push({ ...change, cause: await withAuthors(change.cause, search) });
  return { ...diff, changes };
}

/** Asks CloudTrail who made the changes of the diffs whose later side was read live. */
export async function attributedDiffs(
  diffs: readonly ClusterDiff[],
  read: ReadonlyMap<Snapshot, AccessTo | undefined>,
): Promise<ClusterDiff[]> {
  const attributed: ClusterDiff[] = [];
  for (const diff of diffs) {
    const [snapshot, accessTo] = [...read].find(([{ arn }]) => arn === diff.arn) ?? [];
    attributed.push(snapshot && accessTo ? await attributedDiff(diff, snapshot, accessTo) : diff);
  }
  return attributed;
}

/** With no earlier snapshot the change is not known, so this is the last one to what is at fault. */
async function lastChangeOf(
  { findings, paths }: Diagnosis,
  snapshot: Snapshot,
  accessTo?: AccessTo,
): Promise<Diagnosis['lastChange']> {
  if (!snapshot.collectedAt) return undefined;
  const period = periodUpTo(snapshot.collectedAt);
  const blockers = paths.flatMap(({ hops }) => hops.filter((hop) => hop.verdict === 'blocked'));
  for (const resource of [...blockers, ...findings].flatMap(({ resources = [] }) => resources.slice(0, 1))) {
    const names = callsThatChangeId(resource);
    const author =
      names.length > 0
        ? await (accessTo && searcherFor(snapshot, accessTo, period))?.({ names, ids: [resource] })
        : lastWriterOf(snapshot, resource, (_manager, at) => at >= period.from);
    if (author) return { resource, author };
  }
  return undefined;
}

export async function lastChangesOf(
  diagnoses: readonly Diagnosis[],
  snapshot: Snapshot,
  accessTo?: AccessTo,
): Promise<LastChanges> {
  const found: LastChanges = new Map();
  for (const diagnosis of diagnoses) found.set(diagnosis, await lastChangeOf(diagnosis, snapshot, accessTo));
  return found;
}

export function withLastChanges(explanation: Explanation, found: LastChanges): Explanation {
  const amended = (each: Diagnosis): Diagnosis => (found.has(each) ? { ...each, lastChange: found.get(each) } : each);
  const errors = explanation.errors.map((error) => ({ ...error, clusters: error.clusters.map(amended) }));
  return { ...explanation, errors };
}
