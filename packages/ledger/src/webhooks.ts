import { createHmac } from "node:crypto";
import type { Database } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { type RawBuilder, sql } from "kysely";
import { z } from "zod";
import { appendEvents } from "./event-log.ts";
import { batches, inLedgerTransaction } from "./transaction.ts";

export interface Webhook {
  id: string;
  url: string;
  /** Null is all of them. */
  types: string[] | null;
  /** Deliveries that haven't succeeded yet, and will be tried. */
  pending: number;
  lastAttemptAt: string | null;
  /** Why the last attempt failed, if it did. */
  lastError: string | null;
  createdAt: string;
}

export interface DueDelivery {
  webhookId: string;
  eventNumber: number;
  eventId: string;
  body: string;
  /** With this one. */
  attempts: number;
}

/** Derived, so that the database holds nothing to forge a delivery with. */
export const webhookSecret = (secretKey: string, id: string): Buffer =>
  createHmac("sha256", secretKey).update(`kilnbox webhook 1 ${id}`).digest();

async function find(db: Database, orgId: string, id: string): Promise<Webhook> {
  const found = (await new Webhooks(db).list(orgId)).find((each) => each.id === id);
  if (found) return found;
  throw new ServiceError(
    "not_found",
    "The organization has no webhook with that id. List them to see which there are.",
  );
}

export class Webhooks {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Safe to repeat. It is a ledger transaction, as removing one is, so that no event is owed to one that has just gone. */
  async add(orgId: string, { id, url, types }: Pick<Webhook, "id" | "url" | "types">): Promise<void> {
    const row = { id, org_id: orgId, url, types: types && JSON.stringify(types), created_at: new Date().toISOString() };
    await inLedgerTransaction(this.#db, 1, async ({ db }) => {
      const others = await db
        .selectFrom("webhooks")
        .select("id")
        .where("org_id", "=", orgId)
        .where("id", "!=", id)
        .execute();
      if (others.length >= LIMITS.maxWebhooks)
        throw new ServiceError(
          "quota_exceeded",
          `An organization may have ${LIMITS.maxWebhooks} webhooks, and this one does. Delete one.`,
        );
      await db
        .insertInto("webhooks")
        .values(row)
        .onConflict((known) => known.doNothing())
        .execute();
    });
  }

  async remove(orgId: string, id: string): Promise<void> {
    await inLedgerTransaction(this.#db, 1, ({ db }) =>
      db.deleteFrom("webhooks").where("org_id", "=", orgId).where("id", "=", id).execute(),
    );
  }

  /** Owes it, and no other, an event of the type `webhook.test`. */
  test(orgId: string, id: string, eventId: string): Promise<void> {
    return inLedgerTransaction(this.#db, 1, async (transaction) => {
      await find(transaction.db, orgId, id);
      const about = { labels: { webhook: id }, reason: "This is a test." };
      await appendEvents(transaction, [{ id: eventId, type: "webhook.test", atMs: Date.now(), orgId, ...about }], id);
    });
  }

  /** Owes it the kept events of its types again, each with all its tries. Says how many there are. */
  resend(orgId: string, id: string, which: { fromMs?: number; toMs?: number; eventIds?: string[] }): Promise<number> {
    return inLedgerTransaction(this.#db, 1, async ({ db }) => {
      const [{ types }, { fromMs = 0, toMs = Number.MAX_SAFE_INTEGER, eventIds }] = [await find(db, orgId, id), which];
      let query = db
        .selectFrom("events")
        .select("number")
        .where("org_id", "=", orgId)
        .where("at_ms", ">=", fromMs)
        .where("at_ms", "<", toMs);
      if (eventIds) query = query.where("id", "in", eventIds);
      // A body starts with its id and its type. A label could have the same text further on.
      const ofType = (type: string): RawBuilder<boolean> => sql`body like '{"id":"' || id || ${`","type":"${type}"%`}`;
      query = query.where((is) => (types ? is.or(types.map(ofType)) : is.not(ofType("webhook.test"))));
      const events = await query.limit(LIMITS.maxResentEvents + 1).execute();
      if (events.length > LIMITS.maxResentEvents)
        throw new ServiceError(
          "invalid_request",
          `That is over ${LIMITS.maxResentEvents} events. Give a shorter window.`,
        );
      const fresh = { attempts: 0, due_ms: 0 };
      for (const batch of batches(events))
        await db
          .insertInto("deliveries")
          .values(batch.map(({ number }) => ({ webhook_id: id, event_number: number, ...fresh })))
          .onConflict((known) => known.columns(["event_number", "webhook_id"]).doUpdateSet(fresh))
          .execute();
      return events.length;
    });
  }

  async list(orgId: string): Promise<Webhook[]> {
    const rows = await this.#db
      .selectFrom("webhooks")
      .selectAll()
      .select((is) =>
        is
          .selectFrom("deliveries")
          .select(is.fn.countAll<number>().as("count"))
          .whereRef("webhook_id", "=", "webhooks.id")
          .as("pending"),
      )
      .where("org_id", "=", orgId)
      .orderBy("created_at")
      .execute();
    return rows.map((row) => ({
      id: row.id,
      url: row.url,
      types: row.types === null ? null : z.array(z.string()).parse(JSON.parse(row.types)),
      pending: row.pending ?? 0,
      lastAttemptAt: row.last_attempt_ms === null ? null : new Date(row.last_attempt_ms).toISOString(),
      lastError: row.last_error,
      createdAt: row.created_at,
    }));
  }

  /** Those that are owed something now, starting with the one that has waited longest. */
  due(nowMs: number, limit: number): Promise<{ id: string; url: string }[]> {
    return this.#db
      .selectFrom("webhooks")
      .select(["id", "url"])
      .where((is) =>
        is.exists(
          is
            .selectFrom("deliveries")
            .select("due_ms")
            .whereRef("webhook_id", "=", "webhooks.id")
            .where("due_ms", "<=", nowMs),
        ),
      )
      .orderBy((is) => is.fn.coalesce("last_attempt_ms", is.lit(0)))
      .limit(limit)
      .execute();
  }

  /** Takes some, so that no other meter sends them before `untilMs`. */
  async lease(webhookId: string, nowMs: number, untilMs: number, limit: number): Promise<DueDelivery[]> {
    const due = this.#db
      .selectFrom("deliveries")
      .select("event_number")
      .where("webhook_id", "=", webhookId)
      .where("due_ms", "<=", nowMs);
    const taken = await this.#db
      .updateTable("deliveries")
      .set((is) => ({ due_ms: untilMs, attempts: is("attempts", "+", 1) }))
      .where("webhook_id", "=", webhookId)
      .where("due_ms", "<=", nowMs)
      .where("event_number", "in", due.orderBy("due_ms").orderBy("event_number").limit(limit))
      .returning(["event_number", "attempts"])
      .execute();
    if (taken.length === 0) return [];
    const attempts = new Map(taken.map((row) => [row.event_number, row.attempts]));
    const events = await this.#db
      .selectFrom("events")
      .selectAll()
      .where("number", "in", [...attempts.keys()])
      .orderBy("number")
      .execute();
    return events.map(({ number, id, body }) => ({
      webhookId,
      eventNumber: number,
      eventId: id,
      body,
      attempts: attempts.get(number) ?? 1,
    }));
  }

  /** One with no time to try again is done with, whether or not it succeeded. */
  settle(
    webhookId: string,
    outcomes: { eventNumber: number; error?: string; retryAtMs?: number }[],
    nowMs: number,
  ): Promise<void> {
    return this.#db.transaction().execute(async (db) => {
      const last_error = outcomes.findLast(({ error }) => error)?.error ?? null;
      await db
        .updateTable("webhooks")
        .set({ last_attempt_ms: nowMs, last_error })
        .where("id", "=", webhookId)
        .execute();
      for (const { eventNumber, retryAtMs } of outcomes) {
        const key = { webhook_id: webhookId, event_number: eventNumber };
        if (retryAtMs === undefined)
          await db
            .deleteFrom("deliveries")
            .where((is) => is.and(key))
            .execute();
        else
          await db
            .updateTable("deliveries")
            .set({ due_ms: retryAtMs })
            .where((is) => is.and(key))
            .execute();
      }
    });
  }
}
