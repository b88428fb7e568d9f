import { type Database, revising } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS, monthStart } from "@kilnbox/model";
import { type Credit, creditsAt, creditsUsedIn } from "./credit-use.ts";
import { feesIn, type Window } from "./plan-months.ts";
import { Plans } from "./plans.ts";
import { inLedgerTransaction } from "./transaction.ts";

export interface Grant {
  id: string;
  amount: bigint;
  note: string;
  expiresMs: number | null;
}

/** What a window adds to the cost of its usage, and takes off it. */
export interface Adjustments {
  fees: ReturnType<typeof feesIn>;
  credits: Credit[];
}

/** Like a plan, a grant or a withdrawal never reaches back before what is complete. */
export class Credits {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Returns what now has that id, which is an earlier one on a repeat. */
  grant(orgId: string, grant: Grant, nowMs = Date.now()): Promise<Grant & { grantedMs: number }> {
    return inLedgerTransaction(this.#db, 1, async ({ db, completeThroughMs }) => {
      const all = await db.selectFrom("credits").selectAll().where("org_id", "=", orgId).execute();
      const known = all.find(({ id }) => id === grant.id);
      if (known)
        return { ...known, amount: BigInt(known.amount), expiresMs: known.expires_ms, grantedMs: known.granted_ms };
      const [{ id, amount, note, expiresMs }, grantedMs] = [grant, Math.max(nowMs, completeThroughMs)];
      if (expiresMs !== null && expiresMs <= grantedMs)
        throw new ServiceError("invalid_request", "That expiresAt has passed. Give a time to come.");
      if (all.length >= LIMITS.maxCredits)
        throw new ServiceError(
          "quota_exceeded",
          `An organization may be granted credit ${LIMITS.maxCredits} times, and this one has been. Give it a plan with includedCredit.`,
        );
      await db
        .insertInto("credits")
        .values({ id, org_id: orgId, amount: amount.toString(), note, granted_ms: grantedMs, expires_ms: expiresMs })
        .execute();
      await revising(db, orgId, () =>
        db.updateTable("organizations").set({ exhausted: 0 }).where("id", "=", orgId).execute(),
      );
      return { ...grant, grantedMs };
    });
  }

  /** What has been used of it stays used. False if the organization has no such credit. */
  withdraw(orgId: string, id: string, nowMs = Date.now()): Promise<boolean> {
    return inLedgerTransaction(this.#db, 1, async ({ db, completeThroughMs }) => {
      const { numUpdatedRows } = await db
        .updateTable("credits")
        .set((is) => ({ withdrawn_ms: is.fn.coalesce("withdrawn_ms", is.val(Math.max(nowMs, completeThroughMs))) }))
        .where((is) => is.and({ id, org_id: orgId }))
        .executeTakeFirstOrThrow();
      return numUpdatedRows > 0n;
    });
  }

  at(orgId: string, atMs: number): Promise<Credit[]> {
    return creditsAt(this.#db, orgId, atMs);
  }

  /** Of each calendar month in a window, from the first plan on. */
  async *adjustmentsByMonth(
    orgId: string,
    { fromMs: sinceMs, toMs: untilMs }: Window,
  ): AsyncGenerator<Adjustments & Window> {
    const [first] = await new Plans(this.#db).list(orgId);
    for (
      let fromMs = Math.max(sinceMs, first?.effectiveMs ?? untilMs);
      fromMs < untilMs;
      fromMs = monthStart(fromMs, 1)
    ) {
      const window = { fromMs, toMs: Math.min(untilMs, monthStart(fromMs, 1)) };
      yield { ...window, ...(await this.adjustmentsIn(orgId, window)) };
    }
  }

  async adjustmentsIn(orgId: string, window: Window): Promise<Adjustments> {
    const fees = feesIn(await new Plans(this.#db).list(orgId), window);
    return { fees, credits: await creditsUsedIn(this.#db, orgId, window) };
  }
}
