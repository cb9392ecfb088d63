import pThrottle from 'p-throttle';
import { derived, remember } from '../../util/collections.js';
import type { AwsAccess } from '../access.js';
import type { Transport } from '../transport.js';

const queuesOn = derived((_transport: Transport) => new Map<string, () => Promise<void>>());

/** Waits for a turn at an API whose rate is the account's, and so is shared by all the clusters that are being read. */
export function turnAt({ transport, accountId }: AwsAccess, api: string, calls: number, perMs = 1000): Promise<void> {
  const pace = { limit: calls, interval: perMs, strict: true };
  return remember(queuesOn(transport), `${accountId} ${api}`, () => pThrottle(pace)(async () => {}))();
}
