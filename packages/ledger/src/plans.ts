import type { Database, Tables } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS, MAX_INTERVAL_MS, newId } from "@kilnbox/model";
import { sql } from "kysely";
import { lockOpenRows } from "./open-rows.ts";
import { PlanTerms, Rates, type Tariff, tariffOf } from "./pricing.ts";
import { inLedgerTransaction, type LedgerTransaction } from "./transaction.ts";

/** A plan for "now" by its sender's clock may be a little late by the ledger's. */
const LATE_BY_MS = 10_000;

export interface Plan extends PlanTerms {
  id: string;
  name: string;
  effectiveMs: number;
  rates: Rates;
}

const planOf = ({ id, name, effective_ms, rates, terms }: Tables["price_plans"]): Plan => ({
  id,
  name,
  effectiveMs: effective_ms,
  rates: Rates.parse(JSON.parse(rates)),
  ...PlanTerms.parse(JSON.parse(terms ?? "{}")),
});

/** The time before which an organization's prices can't change. */
async function pricedThroughMs({ db, completeThroughMs }: LedgerTransaction, orgId: string): Promise<number> {
  await lockOpenRows(db, "exclusive");
  const { endMs } = await db
    .selectFrom("usage")
    .select(sql<number | null>`max(start_ms + duration_ms)`.as("endMs"))
    .where("org_id", "=", orgId)
    .where("start_ms", ">=", completeThroughMs - MAX_INTERVAL_MS)
    .executeTakeFirstOrThrow();
  return Math.max(completeThroughMs, endMs ?? 0);
}

const alreadyPriced = (throughMs: number, remedy: string): ServiceError =>
  new ServiceError(
    "invalid_request",
    `Usage through ${new Date(throughMs).toISOString()} has its price, which never changes. ${remedy}`,
  );

/** Each holds from its date of effect until the next one's. Usage before the first is free. */
export class Plans {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Oldest first. */
  async list(orgId: string): Promise<Plan[]> {
    const query = this.#db.selectFrom("price_plans").selectAll().where("org_id", "=", orgId);
    return (await query.orderBy("effective_ms").execute()).map(planOf);
  }

  async tariffs(orgId: string): Promise<Tariff[]> {
    return (await this.list(orgId)).map((plan) => tariffOf(plan.id, plan.effectiveMs, plan));
  }

  /** Replaces one with the same date. Returns what now has that id, which is an earlier one on a repeat. */
  add(
    orgId: string,
    { id, name, rates, effectiveMs, ...terms }: Omit<Plan, "effectiveMs"> & { effectiveMs?: number },
  ): Promise<Plan> {
    return inLedgerTransaction(this.#db, 1, async (transaction) => {
      const { db } = transaction;
      const plans = await new Plans(db).list(orgId);
      const known = plans.find((plan) => plan.id === id);
      if (known) return known;
      if (plans.length >= LIMITS.maxPlans)
        throw new ServiceError(
          "quota_exceeded",
          `An organization may have ${LIMITS.maxPlans} plans, and this one does.`,
        );
      const throughMs = await pricedThroughMs(transaction, orgId);
      if (effectiveMs !== undefined && effectiveMs < throughMs - LATE_BY_MS)
        throw alreadyPriced(throughMs, "Give a later effectiveFrom, or leave it out.");
      const row = {
        id,
        org_id: orgId,
        name,
        effective_ms: Math.max(effectiveMs ?? Date.now(), throughMs),
        rates: JSON.stringify(rates),
        terms: JSON.stringify(terms),
      };
      await db
        .deleteFrom("price_plans")
        .where("org_id", "=", orgId)
        .where("effective_ms", "=", row.effective_ms)
        .execute();
      await db.insertInto("price_plans").values(row).execute();
      return planOf(row);
    });
  }

  /** For an organization that is deleted: nothing costs anything from now on. */
  end(orgId: string): Promise<void> {
    return inLedgerTransaction(this.#db, 1, async (transaction) => {
      const { db } = transaction;
      const effective_ms = Math.max(Date.now(), await pricedThroughMs(transaction, orgId));
      await db
        .deleteFrom("price_plans")
        .where("org_id", "=", orgId)
        .where("effective_ms", ">=", effective_ms)
        .execute();
      await db
        .insertInto("price_plans")
        .values({ id: newId("p"), org_id: orgId, name: "deleted", effective_ms, rates: "{}" })
        .execute();
    });
  }

  remove(orgId: string, id: string): Promise<void> {
    return inLedgerTransaction(this.#db, 1, async (transaction) => {
      const plan = (await new Plans(transaction.db).list(orgId)).find((each) => each.id === id);
      if (!plan) return;
      const throughMs = await pricedThroughMs(transaction, orgId);
      if (plan.effectiveMs < throughMs) throw alreadyPriced(throughMs, "Add a plan that follows this one.");
      await transaction.db.deleteFrom("price_plans").where("id", "=", id).execute();
    });
  }
}
