import {
  OrganizationsClient,
  paginateListAccounts,
  paginateListAccountsForParent,
  paginateListOrganizationalUnitsForParent,
  paginateListTagsForResource,
} from '@aws-sdk/client-organizations';
import type { AwsAccess } from './access.js';
import { turnAt } from './aws/pace.js';
import { allOf } from './aws/paging.js';

export interface Account {
  id: string;
  name: string;
  /** Undefined when they were not read. */
  tags?: Record<string, string>;
}

/** Just under what Organizations allows an account. Once throttled, the SDK would go many times slower. */
const CALLS_A_SECOND = { accounts: 7, children: 4, tags: 9 };

function clientFor(access: AwsAccess, callsASecond: number): OrganizationsClient {
  // Others draw on the same limits, so it must still be able to slow down.
  const client = new OrganizationsClient({ ...access.clientConfig(access.defaultRegion), retryMode: 'adaptive' });
  client.middlewareStack.add(
    (next, { commandName }) =>
      (call) =>
        turnAt(access, `organizations ${commandName}`, 1, 1000 / callsASecond).then(() => next(call)),
  );
  return client;
}

/** The organisation's active accounts. Throws unless the whole list was read. */
export async function listAccounts(access: AwsAccess): Promise<Account[]> {
  const client = clientFor(access, CALLS_A_SECOND.accounts);
  const all = await allOf(paginateListAccounts({ client }, { MaxResults: 20 }), (page) => page.Accounts);
  return all.flatMap(({ Id, Name, State, Status }) =>
    Id && (State ?? Status) === 'ACTIVE' ? { id: Id, name: Name ?? Id } : [],
  );
}

/** The ids of the accounts in these organisational units, at any depth. */
export async function accountsUnder(access: AwsAccess, unitIds: readonly string[]): Promise<Set<string>> {
  const client = clientFor(access, CALLS_A_SECOND.children);
  const accountIds = new Set<string>();
  // A Set's iterator also visits the units that are added on the way.
  const units = new Set(unitIds);
  for (const ParentId of units) {
    const accounts = await allOf(paginateListAccountsForParent({ client }, { ParentId }), (page) => page.Accounts);
    for (const { Id } of accounts) if (Id) accountIds.add(Id);
    const below = paginateListOrganizationalUnitsForParent({ client }, { ParentId });
    for (const { Id } of await allOf(below, (page) => page.OrganizationalUnits)) if (Id) units.add(Id);
  }
  return accountIds;
}

export function accountTagReader(access: AwsAccess): (accountId: string) => Promise<Record<string, string>> {
  const client = clientFor(access, CALLS_A_SECOND.tags);
  return async (ResourceId: string): Promise<Record<string, string>> => {
    const tags = await allOf(paginateListTagsForResource({ client }, { ResourceId }), (page) => page.Tags);
    return Object.fromEntries(tags.map(({ Key = '', Value = '' }) => [Key, Value]));
  };
}
