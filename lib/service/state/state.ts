import * as z from 'zod';
import { migrateFinding } from '../../model/findings/stored.js';
import type { Finding } from '../../model/findings/types.js';
import { eventSchema, findingHeadSchema, standingSchema } from '../events.js';
import { targetSchema } from '../keys.js';

export const STATE_VERSION = 1;

const time = z.iso.datetime();
const storedFinding = findingHeadSchema.extend({ evidence: z.array(z.object({ text: z.string().optional() })) });
const findingSchema = z.custom<Finding>((value) => storedFinding.safeParse(value).success).transform(migrateFinding);

/** Each event waits with the names of the sinks that have yet to acknowledge it. */
const outboxSchema = z.array(z.object({ event: eventSchema, sinks: z.array(z.string()) }));

const openFindingSchema = z.object({
  finding: findingSchema,
  openedAt: time,
  /** The worst that people were told, when it was last that bad, and which sinks have heard of it. */
  told: standingSchema.extend({ heldAt: time, sinks: z.array(z.string()) }),
  /** The incidents that it was announced in, the latest last. Without it, the finding is its own. */
  incidentIds: z.array(z.string()).optional(),
  /** A change that awaits confirmation. */
  doubt: z.object({ change: z.enum(['worse', 'absent']), since: time }).optional(),
  /** Since when whole reads have left it unknown, and so have neither shown it nor resolved it. */
  hiddenSince: time.optional(),
  /** It came back soon after it was resolved. */
  relapsed: z.boolean().optional(),
  /** A read of only part of the cluster has shown it too. */
  seenInPart: z.boolean().optional(),
  /** Where and when it was last queued for Security Hub, and whether any import of it has been accepted. */
  hub: z.object({ destination: z.string(), queuedAt: time, imported: z.boolean() }).optional(),
});

const hubUpdateSchema = z.object({
  finding: findingSchema,
  openedAt: time,
  updatedAt: time,
  archived: z.boolean(),
  /** Archived without being resolved. */
  withdrawn: z.boolean().optional(),
  importedBefore: z.boolean(),
});

export const clusterStateSchema = z.object({
  version: z.literal(STATE_VERSION),
  cluster: targetSchema.extend({ arn: z.string() }),
  /** When the read behind this state began. It only moves forward. */
  observedAt: time,
  deleted: z.boolean(),
  owner: z.string().optional(),
  /** The cluster's tags that routes ask about, as they were last read. */
  tags: z.record(z.string(), z.string()).optional(),
  /** The PagerDuty routes of that read, by which a renamed one is recognised. */
  pagers: z.record(z.string(), z.string()).optional(),
  /** Whether the read was whole, and whether the one before it was. */
  complete: z.boolean(),
  wasComplete: z.boolean(),
  open: z.array(openFindingSchema),
  /** New findings that await a second read. */
  unconfirmed: z.array(z.object({ id: z.string(), firstSeenAt: time })),
  recentlyResolved: z.array(z.object({ id: z.string(), at: time, was: standingSchema.optional() })),
  outbox: outboxSchema,
  /** At most one for each finding: the hub wants the latest standing, not the history. */
  hubUpdates: z.array(hubUpdateSchema),
});

export const fleetStateSchema = z.object({
  version: z.literal(STATE_VERSION),
  observedAt: time,
  /** What people have been told is not covered, as paths: account, region, cluster, part. */
  uncovered: z.array(z.string()),
  /** How many places the run at `observedAt` was the first to miss. */
  newlyUncovered: z.int(),
  outbox: outboxSchema,
});

export type Outbox = z.output<typeof outboxSchema>;
export type OpenFinding = z.output<typeof openFindingSchema>;
export type HubUpdate = z.output<typeof hubUpdateSchema>;
export type ClusterState = z.output<typeof clusterStateSchema>;
export type FleetState = z.output<typeof fleetStateSchema>;
