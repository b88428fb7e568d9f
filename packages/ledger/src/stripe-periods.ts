import type { Database, Tables } from "@kilnbox/database";
import { derivedId } from "@kilnbox/model";
import { labelOf } from "./pricing.ts";
import { batches } from "./turn.ts";
import { UsageReader } from "./usage-reader.ts";

export type StripePeriod = Tables["stripe_periods"];

/** So many periods in one go, when the meter has been away. */
const MAX_AT_ONCE = 24;

/** What each Stripe customer is to be charged for each period, written once and before anything is sent. */
export class StripePeriods {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Adds up the periods that have become complete. */
  async close(periodMs: number): Promise<void> {
    const reader = new UsageReader(this.#db);
    const floor = (ms: number): number => ms - (ms % periodMs);
    const behind = this.#db.selectFrom("organizations").selectAll();
    for (const org of await behind.where("stripe_through_ms", "<", floor(await reader.reportedThroughMs())).execute()) {
      const completeMs = floor(await reader.completeThroughMs({ orgId: org.id }));
      let fromMs = org.stripe_through_ms ?? completeMs;
      for (let count = 0; fromMs < completeMs && count < MAX_AT_ONCE; count++) {
        const toMs = floor(fromMs) + periodMs;
        const costs = new Map<string, bigint>();
        for await (const page of reader.slices({ orgId: org.id, fromMs, toMs })) {
          for (const { row, cost } of page) {
            const customer =
              (org.stripe_customer_label && labelOf(row, org.stripe_customer_label)) || org.stripe_customer_id;
            if (customer && cost > 0n) costs.set(customer, (costs.get(customer) ?? 0n) + cost);
          }
        }
        await this.#add(org.id, fromMs, toMs, costs);
        fromMs = toMs;
      }
    }
  }

  #add(orgId: string, fromMs: number, toMs: number, costs: Map<string, bigint>): Promise<void> {
    return this.#db.transaction().execute(async (db) => {
      const { numUpdatedRows } = await db
        .updateTable("organizations")
        .set({ stripe_through_ms: toMs })
        .where("id", "=", orgId)
        .where("stripe_through_ms", "=", fromMs)
        .executeTakeFirstOrThrow();
      // Another meter was first.
      if (numUpdatedRows === 0n) return;
      const rows = [...costs].map(([customer, cost]) => ({
        id: derivedId("b", orgId, customer, String(fromMs), String(toMs)),
        org_id: orgId,
        customer,
        from_ms: fromMs,
        to_ms: toMs,
        cost: cost.toString(),
        state: "pending" as const,
        due_ms: 0,
      }));
      for (const batch of batches(rows)) await db.insertInto("stripe_periods").values(batch).execute();
    });
  }

  /**
   * Takes one to send, so that no other meter does before `untilMs`. It is in doubt from now until it is settled. What is given
   * is how it stood before.
   */
  async claim(nowMs: number, untilMs: number): Promise<StripePeriod | undefined> {
    const due = this.#db
      .selectFrom("stripe_periods")
      .selectAll()
      .where("state", "=", "pending")
      .where("due_ms", "<=", nowMs);
    for (;;) {
      const period = await due.orderBy("due_ms").limit(1).executeTakeFirst();
      if (!period) return undefined;
      const { numUpdatedRows } = await this.#db
        .updateTable("stripe_periods")
        .set({ due_ms: untilMs, in_doubt_ms: period.in_doubt_ms ?? nowMs })
        .where((is) => is.and({ id: period.id, state: "pending", due_ms: period.due_ms }))
        .executeTakeFirstOrThrow();
      if (numUpdatedRows > 0n) return period;
    }
  }

  async settle(
    id: string,
    changes: Partial<Pick<StripePeriod, "state" | "in_doubt_ms" | "due_ms" | "error">>,
  ): Promise<void> {
    await this.#db.updateTable("stripe_periods").set(changes).where("id", "=", id).execute();
  }

  /** Newest first. */
  unsent(limit: number): Promise<StripePeriod[]> {
    const query = this.#db
      .selectFrom("stripe_periods")
      .selectAll()
      .where("state", "in", ["pending", "refused", "unknown"]);
    return query.orderBy("to_ms", "desc").limit(limit).execute();
  }
}
