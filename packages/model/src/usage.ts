import { z } from "zod";
import { derivedId, Id, newId } from "./ids.ts";
import { HOUR_MS } from "./limits.ts";

// The fields are explained in usage.proto.

/** A usage interval ends with its hour, or a moment later if it began just before that. */
export const MAX_INTERVAL_MS = HOUR_MS + 1000;

const Amount = z.int().min(0);
const Labels = z.record(z.string(), z.string());

export const Terms = z.object({
  kind: z.string().regex(/^[a-z]+$/),
  resourceId: Id,
  orgId: Id,
  keyId: Id.optional(),
  name: z.string().optional(),
  labels: Labels,
  milliCpu: Amount,
  memoryMb: Amount,
  diskGb: Amount,
  storedBytes: Amount,
  runtime: z.string().optional(),
  image: z.string().optional(),
});
export type Terms = z.infer<typeof Terms>;

export const UsageInterval = z.object({ id: Id, startMs: Amount, terms: Terms });
export type UsageInterval = z.infer<typeof UsageInterval>;

export const Reading = z.object({
  id: Id,
  durationMs: Amount.max(MAX_INTERVAL_MS),
  cpuUs: Amount,
  egressBytes: Amount,
});
export type Reading = z.infer<typeof Reading>;

export const EventType = z.enum([
  "sandbox.created",
  "sandbox.paused",
  "sandbox.resumed",
  "sandbox.reverted",
  "sandbox.resized",
  "sandbox.recovered",
  "sandbox.killed",
  "sandbox.failed",
  "snapshot.created",
  "snapshot.deleted",
  "spend_limit.reached",
  "spend_limit.warning",
  "credit.low",
  "credit.exhausted",
  "invoice.finalized",
]);
export type EventType = z.infer<typeof EventType>;

/** Its type is any text, so that a meter passes on those of a newer node. */
export const LifecycleEvent = z.object({
  id: Id,
  type: z.string().regex(/^[a-z_]+\.[a-z_]+$/),
  atMs: Amount,
  orgId: Id,
  resourceId: Id.optional(),
  name: z.string().optional(),
  labels: Labels,
  reason: z.string().optional(),
});
export type LifecycleEvent = z.infer<typeof LifecycleEvent>;

export const UsageEntry = z.object({
  opened: UsageInterval.optional(),
  closed: Reading.optional(),
  event: LifecycleEvent.optional(),
  traceparent: z.string().optional(),
});
export type UsageEntry = z.infer<typeof UsageEntry>;

export const UsageTick = z.object({
  incarnation: z.string(),
  lastNumber: Amount,
  entries: z.array(UsageEntry),
  readings: z.array(Reading),
  throughMs: Amount.optional(),
  region: z.string().optional(),
});
export type UsageTick = z.infer<typeof UsageTick>;

export const AuditEntry = z.object({
  id: Id,
  atMs: Amount,
  orgId: Id.optional(),
  actorType: z.string(),
  actorId: z.string().optional(),
  address: z.string(),
  action: z.string(),
  targets: z.array(z.string()),
  outcome: z.string(),
  traceId: z.string(),
});
export type AuditEntry = z.infer<typeof AuditEntry>;

export const AuditBatch = z.object({ entries: z.array(AuditEntry), keysUsedAtMs: z.record(Id, Amount) });
export type AuditBatch = z.infer<typeof AuditBatch>;

/**
 * An end has one id whoever tells of it, since that may be its node, a gateway or a controller, and the ledger keeps the first. So has
 * a start, which an agent tells of again if a full disk kept the last agent from recording what came after.
 */
export function eventId(type: EventType, resourceId: string, recoveries = 0): string {
  if (type === "sandbox.created") return derivedId("e", resourceId, "start");
  if (!/\.(killed|failed|deleted)$/.test(type)) return newId("e");
  return derivedId("e", resourceId, recoveries > 0 ? `end ${recoveries}` : "end");
}
