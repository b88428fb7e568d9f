import type { Database } from "@kilnbox/database";
import { LIMITS, type LifecycleEvent } from "@kilnbox/model";
import { z } from "zod";
import { batches, inLedgerTransaction, type LedgerTransaction } from "./transaction.ts";

const PAGE_EVENTS = 500;

const EventView = z.looseObject({
  id: z.string(),
  type: z.string(),
  sandboxId: z.string().optional(),
  metadata: z.record(z.string(), z.string()),
});
type EventView = z.infer<typeof EventView>;

/** As a stream and a webhook give it. */
function eventView({ id, type, atMs, orgId, resourceId, name, labels, reason }: LifecycleEvent): EventView {
  const subject = resourceId && { [`${type.split(".")[0]}Id`]: resourceId, name: name ?? null };
  return { id, type, at: new Date(atMs).toISOString(), orgId, ...subject, metadata: labels, reason };
}

/** Stores those that are new, and in the same transaction owes each to the webhooks that want it, or to one alone. */
export async function appendEvents(
  { db, number }: LedgerTransaction,
  events: LifecycleEvent[],
  onlyTo?: string,
): Promise<void> {
  for (const batch of batches(events.map((event, index) => ({ event, number: number + index })))) {
    const rows = batch.map(({ event, number }) => ({
      number,
      id: event.id,
      org_id: event.orgId,
      at_ms: event.atMs,
      body: JSON.stringify(eventView(event)),
    }));
    const inserted = await db
      .insertInto("events")
      .values(rows)
      .onConflict((known) => known.doNothing())
      .returning("number")
      .execute();
    const fresh = new Set(inserted.map((row) => row.number));
    const orgIds = [...new Set(rows.map((row) => row.org_id))];
    const hooks = await db.selectFrom("webhooks").selectAll().where("org_id", "in", orgIds).execute();
    const owed = hooks.flatMap(({ id, org_id, types }) =>
      batch
        .filter(
          ({ event, number }) =>
            fresh.has(number) &&
            event.orgId === org_id &&
            (onlyTo ? id === onlyTo : (types?.includes(`"${event.type}"`) ?? true)),
        )
        .map(({ number }) => ({ webhook_id: id, event_number: number, attempts: 0, due_ms: 0 })),
    );
    for (const some of batches(owed)) await db.insertInto("deliveries").values(some).execute();
  }
}

export class EventLog {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** `change` is what the events tell of. It is committed with them, or not at all. */
  append(events: LifecycleEvent[], change?: (db: Database) => Promise<void>): Promise<void> {
    return inLedgerTransaction(this.#db, events.length, async (transaction) => {
      await change?.(transaction.db);
      await appendEvents(transaction, events);
    });
  }

  /** Every event that is stored from now on has a greater number. */
  async lastNumber(): Promise<number> {
    return (await this.#db.selectFrom("ledger").selectAll().executeTakeFirstOrThrow()).counter;
  }

  /** The next page, which is empty only at the end. */
  async after(orgId: string, number: number): Promise<{ number: number; event: EventView }[]> {
    const query = this.#db
      .selectFrom("events")
      .select(["number", "body"])
      .where("org_id", "=", orgId)
      .where("number", ">", number);
    const rows = await query.orderBy("number").limit(PAGE_EVENTS).execute();
    return rows.map((row) => ({ number: row.number, event: EventView.parse(JSON.parse(row.body)) }));
  }

  /** Removes some that are past their time, and says whether there may be more. */
  async expire(nowMs: number): Promise<boolean> {
    const old = this.#db
      .selectFrom("events")
      .select("number")
      .where("at_ms", "<", nowMs - LIMITS.eventRetentionMs);
    const { numDeletedRows } = await this.#db
      .deleteFrom("events")
      .where("number", "in", old.limit(PAGE_EVENTS))
      .executeTakeFirstOrThrow();
    return numDeletedRows > 0;
  }
}
