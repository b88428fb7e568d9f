import { setImmediate } from "node:timers/promises";
import type { Database } from "@kilnbox/database";
import { hourStart } from "@kilnbox/model";
import { sql } from "kysely";

const PAGE_ROWS = 1000;

/** Deletes old usage, for an operator who asks for that. */
export class UsageRetention {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Removes the rows that ended before this time, except those that haven't been invoiced, or added up for Stripe, yet. */
  async expire(beforeMs: number, signal: AbortSignal): Promise<void> {
    const orgs = this.#db.selectFrom("organizations").innerJoin("books", "org_id", "id");
    for (const org of await orgs.select(["id", "stripe_through_ms", "invoiced_ms"]).execute()) {
      const sentMs = org.stripe_through_ms === null ? beforeMs : hourStart(org.stripe_through_ms);
      const throughMs = Math.min(beforeMs, sentMs, org.invoiced_ms);
      const old = this.#db
        .selectFrom("usage")
        .select("id")
        .where("org_id", "=", org.id)
        .where("start_ms", "<", throughMs)
        .where(sql<boolean>`start_ms + duration_ms <= ${throughMs} and closed_in + 0 > 0`)
        .limit(PAGE_ROWS);
      for (let deleted = PAGE_ROWS; deleted === PAGE_ROWS && !signal.aborted; await setImmediate()) {
        const result = await this.#db.deleteFrom("usage").where("id", "in", old).executeTakeFirstOrThrow();
        deleted = Number(result.numDeletedRows);
      }
    }
  }
}
