import { isDeepStrictEqual } from 'node:util';
import { lacksAuthor, searcherFor, withAuthors } from '../../collect/aws/authors.js';
import type { WhatChanged } from '../../model/findings/cause.js';
import type { Snapshot } from '../../model/snapshot/snapshot.js';
import { remember } from '../../util/collections.js';
import type { ClusterState } from '../state/state.js';
import { clusterStateFile } from '../state/state-file.js';
import { withExplanations } from '../state/what-changed.js';
import { elapsedMs } from '../time.js';
import { enterAccount, type Plan, type Services } from './context.js';

/** The alerts go out without a name after this long. */
const LOOKUP_MS = 6000;
/** CloudTrail lags, so later reads look again, for the report and Security Hub. */
const LOOK_AGAIN_MS = 3 * 3_600_000;

/** Adds who made each change to the findings and to their waiting alerts, and gives the state if it learnt anything. */
export async function attributeChanges(
  services: Services,
  plan: Plan,
  snapshot: Snapshot,
  { cluster, open, outbox, observedAt }: ClusterState,
): Promise<ClusterState | undefined> {
  const signal = AbortSignal.timeout(LOOKUP_MS);
  const searchers = new Map<string, ReturnType<typeof searcherFor>>();
  const named = new Map<string, WhatChanged>();
  for (const { id, whatChanged } of open.map(({ finding }) => finding)) {
    if (!whatChanged?.changes.some(lacksAuthor) || elapsedMs(whatChanged.to, observedAt) > LOOK_AGAIN_MS) continue;
    const { from, to } = whatChanged;
    const search = remember(searchers, from + to, () =>
      searcherFor(snapshot, (accountId) => enterAccount(services, plan, accountId), { from, to, signal }),
    );
    const found = search && (await withAuthors(whatChanged, search));
    if (found && !isDeepStrictEqual(JSON.parse(JSON.stringify(found)), whatChanged)) named.set(id, found);
  }
  if (named.size === 0) return undefined;
  const events = outbox.flatMap(({ event }) =>
    'finding' in event && event.whatChanged && event.whatChanged.to === named.get(event.finding.id)?.to ? event : [],
  );
  return clusterStateFile(services.store, cluster).update(
    (stored) => stored && withExplanations(stored, events, named),
  );
}
