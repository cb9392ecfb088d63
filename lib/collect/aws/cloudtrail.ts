import { CloudTrailClient, type LookupAttribute, paginateLookupEvents } from '@aws-sdk/client-cloudtrail';
import { GLOBAL_REGIONS, isGlobalCall } from '../../model/changing-calls.js';
import type { Author, RecordedCall } from '../../model/findings/cause.js';
import { remember } from '../../util/collections.js';
import type { AwsAccess } from '../access.js';
import { describeFailure, ReadError } from '../failures.js';
import { turnAt } from './pace.js';
import { pagesOf } from './paging.js';
import { authorAmong, readRecord, type TrailRecord } from './trail-records.js';

const MAX_PAGES = 3;
/** A snapshot bears the time at which its read ended. */
const READ_MS = 5 * 60_000;

export interface TrailSearch {
  /** The cluster's account, then the VPC's owner if that is another. */
  accounts: string[];
  accessTo: (accountId: string) => Promise<AwsAccess>;
  region: string;
  from: string;
  to: string;
  /** Ends every lookup, so that nothing waits long for a name. */
  signal: AbortSignal;
}

interface Found {
  records: TrailRecord[];
  isWhole: boolean;
}

/** CloudTrail allows two lookups a second in each account and region. Retries count too. */
function clientFor(access: AwsAccess, region: string): CloudTrailClient {
  const client = new CloudTrailClient(access.clientConfig(region));
  client.middlewareStack.add((next) => (call) => turnAt(access, `cloudtrail ${region}`, 2).then(() => next(call)), {
    step: 'finalizeRequest',
    priority: 'low',
  });
  return client;
}

async function lookUp(client: CloudTrailClient, attribute: LookupAttribute, search: TrailSearch): Promise<Found> {
  search.signal.throwIfAborted();
  const window = { StartTime: new Date(Date.parse(search.from) - READ_MS), EndTime: new Date(search.to) };
  const pages = paginateLookupEvents(
    { client },
    { LookupAttributes: [attribute], ...window },
    { abortSignal: search.signal },
  );
  const records: TrailRecord[] = [];
  let isWhole = true;
  for await (const { Events = [] } of pagesOf(pages, MAX_PAGES, () => (isWhole = false)))
    records.push(...Events.flatMap(({ CloudTrailEvent }) => readRecord(CloudTrailEvent) ?? []));
  return { records, isWhole };
}

function whyNotLookedUp(error: unknown, { signal }: TrailSearch): string {
  if (signal.aborted) return 'CloudTrail took too long';
  if (error instanceof ReadError) return error.message;
  const { code, denied } = describeFailure(error);
  return denied ? 'cloudtrail:LookupEvents was denied' : `CloudTrail answered ${code}`;
}

/** Gives a function that finds who made a call. It never throws, and asks for nothing twice. */
export function trailSearcher(search: TrailSearch): (call: RecordedCall) => Promise<Author> {
  const lookups = new Map<string, Promise<Found>>();
  const entered = new Map<string, Promise<AwsAccess>>();
  const clients = new Map<string, CloudTrailClient>();

  const inAccount = async (accountId: string, call: RecordedCall): Promise<Found> => {
    const access = await remember(entered, accountId, () => search.accessTo(accountId)).catch(() => {
      throw new ReadError('NotEntered', `account ${accountId} could not be entered`);
    });
    const region = (call.names.every(isGlobalCall) && GLOBAL_REGIONS[access.partition]) || search.region;
    const client = remember(clients, `${accountId} ${region}`, () => clientFor(access, region));
    const by = (AttributeKey: 'EventName' | 'ResourceName', AttributeValue = ''): Promise<Found> =>
      remember(lookups, `${accountId} ${region} ${AttributeValue}`, () =>
        lookUp(client, { AttributeKey, AttributeValue }, search),
      );
    // Many calls are not indexed by resource, so that index only helps out where a name has too many records.
    const found: Found[] = [];
    for (const name of call.names) found.push(await by('EventName', name.split(':')[1]));
    const isWhole = found.every((each) => each.isWhole);
    if (!isWhole) found.push(await by('ResourceName', call.ids[0]));
    return { records: found.flatMap(({ records }) => records), isWhole };
  };

  return async (call: RecordedCall): Promise<Author> => {
    let note: string | undefined;
    for (const [index, accountId] of search.accounts.entries()) {
      try {
        const { records, isWhole } = await inAccount(accountId, call);
        const author = authorAmong(records, call, search.from);
        if (author) return author;
        if (!isWhole) note = 'only its latest records were searched';
      } catch (error) {
        const why = whyNotLookedUp(error, search);
        if (index === 0) return { source: 'cloudtrail', status: 'not-checked', note: why };
        note = `that of the VPC's owner was not searched: ${why}`;
      }
    }
    return { source: 'cloudtrail', status: 'not-found', note };
  };
}
