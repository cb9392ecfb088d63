import type { Cause, ConfigurationChange } from '../../model/findings/cause.js';
import type { Snapshot } from '../../model/snapshot/snapshot.js';
import { locationOf } from '../../util/arn.js';
import { type TrailSearch, trailSearcher } from './cloudtrail.js';
import { distinct } from './paging.js';
import type { AccessTo } from './reader.js';

export type Searcher = ReturnType<typeof trailSearcher>;

/** Searches the cluster's account and then, since a shared VPC's routes and ACLs are its owner's, that one. */
export function searcherFor(
  { arn, parts }: Snapshot,
  accessTo: AccessTo,
  period: Pick<TrailSearch, 'from' | 'to' | 'signal'>,
): Searcher | undefined {
  const { accountId, region } = locationOf(arn);
  if (!accountId || !region) return undefined;
  const vpcId = parts.cluster.items[0]?.resourcesVpcConfig?.vpcId;
  const owner = parts.vpcs.items.find(({ VpcId }) => VpcId === vpcId)?.OwnerId;
  return trailSearcher({ accounts: distinct([accountId, owner]), accessTo, region, ...period });
}

/** CloudTrail lags, so a later search can find a call that fits better than a probable one. */
export function lacksAuthor({ recordedAs, author }: ConfigurationChange): boolean {
  return recordedAs !== undefined && author?.status !== 'found';
}

/** Adds who made each change to AWS. One at a time, so that the first changes are named if time runs out. */
export async function withAuthors<Some extends Cause>(cause: Some, search: Searcher): Promise<Some> {
  const changes: ConfigurationChange[] = [];
  for (const change of cause.changes) {
    const call = lacksAuthor(change) && change.recordedAs;
    const author = call && (await search(call));
    changes.push(author && (author.identity || !change.author?.identity) ? { ...change, author } : change);
  }
  return { ...cause, changes };
}
