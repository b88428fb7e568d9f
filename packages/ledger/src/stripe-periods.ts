import type { Database, Tables } from "@kilnbox/database";
import { DAY_MS, derivedId } from "@kilnbox/model";
import type { Selectable } from "kysely";
import { Credits } from "./credits.ts";
import type { Window } from "./plan-months.ts";
import { labelOf } from "./pricing.ts";
import { batches } from "./transaction.ts";
import { UsageReader } from "./usage-reader.ts";

export type StripePeriod = Tables["stripe_periods"];

/** So many periods in one go, when the meter has been away. */
const MAX_AT_ONCE = 24;
const RETENTION_MS = 400 * DAY_MS;
/** The states that wait for the operator. */
const STUCK = ["refused", "unknown"] as const;

/** What each Stripe customer is to be charged for each period, written once and before anything is sent. */
export class StripePeriods {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Adds up the periods that have become complete. Gives the organizations for which that failed, which hold up no other. */
  async close(periodMs: number): Promise<{ orgId: string; err: unknown }[]> {
    const reportedMs = await new UsageReader(this.#db).reportedThroughMs();
    const behind = this.#db
      .selectFrom("organizations")
      .selectAll()
      .where("stripe_through_ms", "<", reportedMs - (reportedMs % periodMs));
    const failures: { orgId: string; err: unknown }[] = [];
    for (const org of await behind.execute())
      await this.#closeFor(org, periodMs).catch((err: unknown) => failures.push({ orgId: org.id, err }));
    return failures;
  }

  async #closeFor(org: Selectable<Tables["organizations"]>, periodMs: number): Promise<void> {
    const reader = new UsageReader(this.#db);
    const floor = (ms: number): number => ms - (ms % periodMs);
    const completeMs = floor(await reader.completeThroughMs({ orgId: org.id }));
    let fromMs = org.stripe_through_ms ?? completeMs;
    for (let count = 0; fromMs < completeMs && count < MAX_AT_ONCE; count++) {
      const toMs = floor(fromMs) + periodMs;
      await this.#add(org.id, fromMs, toMs, await this.#costsByCustomer(org, { fromMs, toMs }));
      fromMs = toMs;
    }
  }

  /** Credit comes off each customer's usage in proportion to its cost. Fees go to the organization's own customer. */
  async #costsByCustomer(org: Selectable<Tables["organizations"]>, window: Window): Promise<Map<string, bigint>> {
    const [own, label] = [org.stripe_customer_id ?? "", org.stripe_customer_label];
    const costs = new Map<string, bigint>();
    let usage = 0n;
    for await (const page of new UsageReader(this.#db).slices({ orgId: org.id, ...window }))
      for (const { row, cost } of page) {
        const customer = (label && labelOf(row, label)) || own;
        if (cost > 0n) costs.set(customer, (costs.get(customer) ?? 0n) + cost);
        usage += cost;
      }
    const { fees, credits } = await new Credits(this.#db).adjustmentsIn(org.id, window);
    let credit = credits.reduce((sum, { used }) => sum + used, 0n);
    for (const [customer, cost] of costs) {
      const share = (credit * cost) / usage;
      costs.set(customer, cost - share);
      [credit, usage] = [credit - share, usage - cost];
    }
    for (const { amount } of fees) costs.set(own, (costs.get(own) ?? 0n) + amount);
    return new Map([...costs].filter(([customer, cost]) => customer && cost > 0n));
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
  async lease(nowMs: number, untilMs: number): Promise<StripePeriod | undefined> {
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

  /** Holds only while the lease does, so that a stalled meter can't undo what another did since. That it was sent always holds. */
  async settle(
    id: string,
    leasedUntilMs: number,
    changes: Partial<Pick<StripePeriod, "state" | "in_doubt_ms" | "due_ms" | "error">>,
  ): Promise<void> {
    const update = this.#db.updateTable("stripe_periods").set(changes).where("id", "=", id);
    const whileLeased = update.where("state", "=", "pending").where("due_ms", "=", leasedUntilMs);
    await (changes.state === "sent" ? update : whileLeased).execute();
  }

  /** Has periods sent again, and says how many. One that may have arrived is sent only if it is named. */
  async resend(ids?: string[], nowMs = Date.now()): Promise<number> {
    const reopen = async (state: (typeof STUCK)[number], in_doubt_ms: number | null): Promise<number> => {
      const update = this.#db
        .updateTable("stripe_periods")
        .set({ state: "pending", due_ms: 0, in_doubt_ms })
        .where("state", "=", state);
      return Number((await (ids ? update.where("id", "in", ids) : update).executeTakeFirstOrThrow()).numUpdatedRows);
    };
    // The doubt stays, since Stripe's refusal of a repeat looks like any other refusal.
    return (await reopen("refused", null)) + (ids ? await reopen("unknown", nowMs) : 0);
  }

  /** Gives up on periods that the operator has dealt with, and says how many. */
  async dismiss(ids: string[]): Promise<number> {
    const { numUpdatedRows } = await this.#db
      .updateTable("stripe_periods")
      .set({ state: "dismissed" })
      .where("id", "in", ids)
      .where("state", "in", STUCK)
      .executeTakeFirstOrThrow();
    return Number(numUpdatedRows);
  }

  /** Those of these ids that no period has. */
  async missing(ids: string[]): Promise<string[]> {
    const rows = await this.#db.selectFrom("stripe_periods").select("id").where("id", "in", ids).execute();
    const known = new Set(rows.map(({ id }) => id));
    return ids.filter((id) => !known.has(id));
  }

  /** Removes some that were dealt with long ago, and says whether there may be more. */
  async expire(nowMs: number): Promise<boolean> {
    const old = this.#db
      .selectFrom("stripe_periods")
      .select("id")
      .where("state", "in", ["sent", "dismissed"])
      // The time of its last try.
      .where("due_ms", "<", nowMs - RETENTION_MS);
    const { numDeletedRows } = await this.#db
      .deleteFrom("stripe_periods")
      .where("id", "in", old.limit(1000))
      .executeTakeFirstOrThrow();
    return numDeletedRows > 0;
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
