import { OrgLimits } from "@kilnbox/model";
import type { Selectable } from "kysely";
import { z } from "zod";
import type { Database } from "./database.ts";
import type { Tables } from "./tables.ts";
import { inTransaction } from "./transaction.ts";

export interface Organization {
  id: string;
  name: string;
  currency: string;
  limits: OrgLimits;
  stripeCustomerId: string | null;
  stripeCustomerLabel: string | null;
  prepaid: boolean;
  creditExhausted: boolean;
  /** The shares of a spend limit or of its credit at which it is warned. */
  warnAt: number[];
  suspended: boolean;
  zeroRetention: boolean;
  revision: number;
  createdAt: string;
  deletedAt: string | null;
  erasedAt: string | null;
}

/** What is left out stays as it is, and null removes. */
export type OrganizationChanges = { [Name in keyof OrgLimits]?: OrgLimits[Name] | null } & Partial<
  Pick<Organization, "stripeCustomerId" | "stripeCustomerLabel" | "prepaid" | "warnAt" | "suspended" | "zeroRetention">
>;

type Row = Selectable<Tables["organizations"]>;

export const organizationOf = (row: Row): Organization => ({
  id: row.id,
  name: row.name.replace(/~.*/, ""),
  currency: row.currency,
  limits: OrgLimits.parse(JSON.parse(row.limits)),
  stripeCustomerId: row.stripe_customer_id,
  stripeCustomerLabel: row.stripe_customer_label,
  prepaid: row.prepaid === 1,
  creditExhausted: row.exhausted === 1,
  warnAt: z.array(z.number()).parse(JSON.parse(row.warn_at ?? "[]")),
  suspended: row.suspended === 1,
  zeroRetention: row.zero_retention === 1,
  revision: row.revision,
  createdAt: row.created_at,
  deletedAt: row.deleted_at,
  erasedAt: row.erased_at,
});

/** Runs a change to what an organization is allowed, in turn with every other. Gives nothing if there is no such one. */
export function revising<T>(
  db: Database,
  id: string,
  change: (db: Database, row: Row) => Promise<T>,
): Promise<T | undefined> {
  return inTransaction(db, async (within) => {
    const row = await within
      .updateTable("organizations")
      .set((is) => ({ revision: is("revision", "+", 1) }))
      .where("id", "=", id)
      .returningAll()
      .executeTakeFirst();
    return row && change(within, row);
  });
}

/**
 * Makes this transaction wait for every other that counts what the organization has against a limit. It should be the
 * transaction's first statement: SQLite can't start to write in a transaction that has read what another has since changed.
 */
export async function lockOrganization(transaction: Database, id: string): Promise<void> {
  await transaction
    .updateTable("organizations")
    .set((is) => ({ revision: is.ref("revision") }))
    .where("id", "=", id)
    .execute();
}

/** A transaction that holds the organization's lock, so that what it counts stays true until it commits. */
export function withOrganizationLock<T>(db: Database, id: string, work: (db: Database) => Promise<T>): Promise<T> {
  return inTransaction(db, async (within) => {
    await lockOrganization(within, id);
    return work(within);
  });
}

type Settings = Omit<Row, "id" | "name" | "currency" | "revision" | "created_at" | "deleted_at" | "erased_at">;

const NO_SETTINGS: Settings = {
  limits: "{}",
  stripe_customer_id: null,
  stripe_customer_label: null,
  stripe_through_ms: null,
  prepaid: 0,
  // So that one which starts as prepaid can run nothing before it has credit.
  exhausted: 1,
  warn_at: null,
  suspended: 0,
  zero_retention: 0,
};

function changed(
  old: Settings,
  {
    stripeCustomerId = old.stripe_customer_id,
    stripeCustomerLabel = old.stripe_customer_label,
    prepaid = old.prepaid === 1,
    suspended = old.suspended === 1,
    zeroRetention = old.zero_retention === 1,
    warnAt,
    ...limits
  }: OrganizationChanges,
): Settings {
  const given = Object.entries(limits).filter(([, value]) => value !== undefined);
  const merged = Object.entries({ ...JSON.parse(old.limits), ...Object.fromEntries(given) });
  return {
    limits: JSON.stringify(Object.fromEntries(merged.filter(([, value]) => value !== null))),
    stripe_customer_id: stripeCustomerId,
    stripe_customer_label: stripeCustomerLabel,
    stripe_through_ms: stripeCustomerId || stripeCustomerLabel ? (old.stripe_through_ms ?? Date.now()) : null,
    prepaid: Number(prepaid),
    exhausted: prepaid ? old.exhausted : 0,
    warn_at: warnAt ? (warnAt.length > 0 ? JSON.stringify(warnAt) : null) : old.warn_at,
    suspended: Number(suspended),
    zero_retention: Number(zeroRetention),
  };
}

export class Organizations {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Returns what now has that id, which is an earlier one on a repeat, or nothing if another id has the name. */
  async add(
    fixed: Pick<Organization, "id" | "name" | "currency">,
    settings: OrganizationChanges = {},
  ): Promise<Organization | undefined> {
    await this.#db
      .insertInto("organizations")
      .values({ ...fixed, ...changed(NO_SETTINGS, settings), created_at: new Date().toISOString() })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return this.get(fixed.id);
  }

  change(id: string, changes: OrganizationChanges): Promise<Organization | undefined> {
    return revising(this.#db, id, async (db, row) => {
      const settings = changed(row, changes);
      await db.updateTable("organizations").set(settings).where("id", "=", id).execute();
      return organizationOf({ ...row, ...settings });
    });
  }

  async get(id: string): Promise<Organization | undefined> {
    const row = await this.#db.selectFrom("organizations").selectAll().where("id", "=", id).executeTakeFirst();
    return row && organizationOf(row);
  }

  /** False if the organization has changed since it was read, as a grant of credit changes it. */
  async setExhausted({ id, revision }: Organization, exhausted: boolean): Promise<boolean> {
    const { numUpdatedRows } = await this.#db
      .updateTable("organizations")
      .set({ exhausted: Number(exhausted), revision: revision + 1 })
      .where((is) => is.and({ id, revision }))
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0n;
  }

  /** Safe to repeat. */
  async markDeleted(id: string): Promise<void> {
    await revising(this.#db, id, async (db, { name, deleted_at }) => {
      const changes = { name: `${name}~${id}`, deleted_at: new Date().toISOString() };
      if (!deleted_at) await db.updateTable("organizations").set(changes).where("id", "=", id).execute();
    });
  }

  async markErased(id: string): Promise<void> {
    const erased_at = new Date().toISOString();
    await revising(this.#db, id, (db) =>
      db.updateTable("organizations").set({ erased_at }).where("id", "=", id).execute(),
    );
  }

  async awaitingErasure(): Promise<Organization[]> {
    const deleted = this.#db.selectFrom("organizations").selectAll().where("deleted_at", "is not", null);
    return (await deleted.where("erased_at", "is", null).execute()).map(organizationOf);
  }

  /** Those that have been deleted are listed apart from the rest, and after `NAME~ID`. */
  async list(afterName: string, limit: number, deleted = false): Promise<Organization[]> {
    const query = this.#db
      .selectFrom("organizations")
      .selectAll()
      .where("name", ">", afterName)
      .where("deleted_at", deleted ? "is not" : "is", null);
    return (await query.orderBy("name").limit(limit).execute()).map(organizationOf);
  }

  /** Those whose sandboxes the meter may have to pause, or that it may have to warn. */
  async watched(): Promise<Organization[]> {
    const labelled = this.#db.selectFrom("label_limits").select("org_id").where("limits", "like", "%maxSpend%");
    const reached = this.#db.selectFrom("overspent").select("org_id");
    const rows = await this.#db
      .selectFrom("organizations")
      .selectAll()
      .where("deleted_at", "is", null)
      .where((is) =>
        is.or([
          is("limits", "like", "%maxSpend%"),
          is("id", "in", labelled),
          is("id", "in", reached),
          is("warn_at", "is not", null),
          is.or({ prepaid: 1, suspended: 1 }),
        ]),
      )
      .execute();
    return rows.map(organizationOf);
  }
}
