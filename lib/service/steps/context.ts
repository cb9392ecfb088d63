import * as z from 'zod';
import { type AwsAccess, assumeRole } from '../../collect/access.js';
import { MEMBER_ROLE_NAME } from '../../collect/cluster-role.js';
import { accountIdSchema } from '../../model/config/deploy.js';
import type { AlertRoute } from '../../model/config/routes.js';
import { configSchema } from '../../model/config/schema.js';
import type { AuditEvent } from '../events.js';
import { keys } from '../keys.js';
import { type Place, sinkName, sinksFor } from '../sinks/routing.js';
import type { Pagers } from '../state/pages.js';
import type { Policy } from '../state/reconcile.js';
import type { Store } from '../store.js';
import { asksFor, runRequestSchema } from './request.js';

/** What every step works with. */
export interface Services {
  store: Store;
  /** The auditor's own account and region. */
  access: AwsAccess;
  now: () => Date;
}

export const gapSchema = z.object({
  accountId: z.string().optional(),
  region: z.string().optional(),
  cluster: z.string().optional(),
  code: z.string(),
  reason: z.string(),
});

export const exclusionSchema = gapSchema.omit({ code: true });

const planSchema = z.object({
  version: z.literal(1),
  runId: z.string(),
  startedAt: z.iso.datetime(),
  config: configSchema,
  request: runRequestSchema,
  /** All that are in scope, whichever of them the request visits. */
  accounts: z.array(accountIdSchema),
  /** Only the tags that can name an owner. */
  accountTags: z.record(z.string(), z.record(z.string(), z.string())),
  excluded: z.array(exclusionSchema),
  gaps: z.array(gapSchema),
});
export type Plan = z.output<typeof planSchema>;

export async function readPlan({ store }: Services, runId: string): Promise<Plan> {
  const plan = await store.getJson(keys.plan(runId));
  if (plan === undefined) throw new Error(`${store.url(keys.plan(runId))} does not exist`);
  return planSchema.parse(plan);
}

/** An account id can also come from audited data, as a shared VPC's owner does. Only planned accounts are entered. */
export async function enterAccount({ access }: Services, plan: Plan, accountId: string): Promise<AwsAccess> {
  if (!plan.accounts.includes(accountId)) throw new Error(`account ${accountId} is not among the audited accounts`);
  return assumeRole(access, accountId, MEMBER_ROLE_NAME);
}

export function policyOf({ config: { deploy, routes } }: Plan): Policy {
  return {
    sinksFor: (event: AuditEvent, places?: readonly Place[]): string[] => sinksFor(routes, event, places),
    pagers: pagersOf(routes),
    hubDestination: deploy.securityHub === 'off' ? undefined : deploy.securityHub,
    confirmAfterMs: deploy.confirmAfterSeconds * 1000,
  };
}

function pagersOf(routes: AlertRoute[]): Pagers {
  return Object.fromEntries(
    routes.flatMap((route) => (route.pagerDuty ? [[sinkName(route), route.pagerDuty.routingKeySecret]] : [])),
  );
}

export function accountsToVisit({ accounts, request }: Plan): string[] {
  return request.archive ? [] : accounts.filter((accountId) => asksFor(request, { accountId }));
}
