import type { Database, Tables } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS, NodeReport, PoolSetting, SandboxReport, Snapshot, shapeKey } from "@kilnbox/model";
import { z } from "zod";

const Inventory = z.object({ sandboxes: z.array(SandboxReport), snapshots: z.array(Snapshot) });
type Inventory = z.infer<typeof Inventory>;

export interface RegisteredNode {
  id: string;
  state: Tables["nodes"]["state"];
  renewals: number;
}

/** The nodes that have joined, and what the operator has said of them. */
export class NodeRegistry {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  async add(id: string): Promise<void> {
    await this.#db
      .insertInto("nodes")
      .values({ id, state: "active" })
      .onConflict((known) => known.doNothing())
      .execute();
  }

  list(): Promise<RegisteredNode[]> {
    return this.#db.selectFrom("nodes").select(["id", "state", "renewals"]).execute();
  }

  get(id: string): Promise<RegisteredNode | undefined> {
    return this.#db.selectFrom("nodes").select(["id", "state", "renewals"]).where("id", "=", id).executeTakeFirst();
  }

  /** False if it is dead, or unknown. */
  async setDraining(id: string, draining: boolean): Promise<boolean> {
    const { numUpdatedRows } = await this.#db
      .updateTable("nodes")
      .set({ state: draining ? "draining" : "active" })
      .where("id", "=", id)
      .where("state", "!=", "dead")
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0n;
  }

  /** Gives those that aren't dead. It must succeed before a node is given a lease, so that one which has a lease is never taken for dead. */
  async renew(ids: string[]): Promise<string[]> {
    if (ids.length === 0) return [];
    const rows = await this.#db
      .updateTable("nodes")
      .set((is) => ({ renewals: is("renewals", "+", 1) }))
      .where("id", "in", ids)
      .where("state", "!=", "dead")
      .returning("id")
      .execute();
    return rows.map(({ id }) => id);
  }

  /** How these nodes stand, by id. One that isn't known is left out. */
  async standings(ids: string[]): Promise<Map<string, RegisteredNode["state"] | "revoked">> {
    const rows = await this.#db
      .selectFrom("nodes")
      .select(["id", "state", "revoked_ms"])
      .where("id", "in", ids)
      .execute();
    return new Map(rows.map(({ id, state, revoked_ms }) => [id, revoked_ms === null ? state : "revoked"]));
  }

  /** For a dead node that has removed all that it had. */
  async readmit(id: string): Promise<void> {
    await this.#db
      .updateTable("nodes")
      .set({ state: "active" })
      .where("id", "=", id)
      .where("state", "=", "dead")
      .where("revoked_ms", "is", null)
      .execute();
  }

  /** For good. Safe to repeat. */
  async revoke(id: string): Promise<void> {
    await this.#db
      .updateTable("nodes")
      .set({ revoked_ms: Date.now() })
      .where("id", "=", id)
      .where("revoked_ms", "is", null)
      .execute();
  }

  /** When each revoked node was revoked, by its id. */
  async revocations(): Promise<Map<string, number>> {
    const rows = await this.#db
      .selectFrom("nodes")
      .select(["id", "revoked_ms"])
      .where("revoked_ms", "is not", null)
      .orderBy("id")
      .execute();
    return new Map(rows.map(({ id, revoked_ms }) => [id, revoked_ms ?? 0]));
  }

  async isRevoked(id: string): Promise<boolean> {
    const row = await this.#db.selectFrom("nodes").select("revoked_ms").where("id", "=", id).executeTakeFirst();
    return typeof row?.revoked_ms === "number";
  }

  /** So that Redis can be rebuilt while the node is unreachable. A node that is reachable has no inventory here, since it can be asked. */
  async remember(report: NodeReport, inventory?: Inventory): Promise<void> {
    const texts = { report: JSON.stringify(report), inventory: inventory ? JSON.stringify(inventory) : null };
    await this.#db.updateTable("nodes").set(texts).where("id", "=", report.nodeId).execute();
  }

  async remembered(id: string): Promise<{ report: NodeReport; inventory?: Inventory } | undefined> {
    const row = await this.#db.selectFrom("nodes").selectAll().where("id", "=", id).executeTakeFirst();
    if (!row?.report) return undefined;
    const inventory = row.inventory ? Inventory.parse(JSON.parse(row.inventory)) : undefined;
    return { report: NodeReport.parse(JSON.parse(row.report)), inventory };
  }

  /** Whether a node that may be given a saved state or an image runs an agent of the first release. */
  async hasFirstReleaseAgent(): Promise<boolean> {
    const old = this.#db.selectFrom("nodes").select("id").where("state", "!=", "dead");
    return (await old.where("report", "not like", '%"templateBlobs":true%').executeTakeFirst()) !== undefined;
  }

  async pools(): Promise<PoolSetting[]> {
    const rows = await this.#db.selectFrom("pools").selectAll().orderBy("shape").execute();
    return rows.map(({ setting }) => PoolSetting.parse(JSON.parse(setting)));
  }

  async setPool(pool: PoolSetting): Promise<void> {
    const row = { shape: shapeKey(pool.shape), setting: JSON.stringify(pool) };
    await this.#db.transaction().execute(async (db) => {
      // Pools belong to no organization, so they are counted under the lock of the ledger's one row.
      await db
        .updateTable("ledger")
        .set((is) => ({ counter: is.ref("counter") }))
        .execute();
      const others = await db.selectFrom("pools").select("shape").where("shape", "!=", row.shape).execute();
      if (others.length >= LIMITS.maxPools)
        throw new ServiceError(
          "quota_exceeded",
          `A fleet may have ${LIMITS.maxPools} pools, and this one does. Delete one.`,
        );
      await db
        .insertInto("pools")
        .values(row)
        .onConflict((known) => known.column("shape").doUpdateSet(row))
        .execute();
    });
  }

  async removePool(shape: PoolSetting["shape"]): Promise<void> {
    await this.#db.deleteFrom("pools").where("shape", "=", shapeKey(shape)).execute();
  }
}
