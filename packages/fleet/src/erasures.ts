import type { Database } from "@kilnbox/database";

/** Which nodes have yet to remove what they have of a deleted organization. A node that is away is told when it is back. */
export class Erasures {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Safe to repeat. Says whether every node has done it, apart from those that are dead. */
  async order(orgId: string): Promise<boolean> {
    const told = this.#db.selectFrom("erasures").select("node_id").where("org_id", "=", orgId);
    for (const { id } of await this.#db.selectFrom("nodes").select("id").where("id", "not in", told).execute())
      await this.#db
        .insertInto("erasures")
        .values({ node_id: id, org_id: orgId, done: 0 })
        .onConflict((known) => known.doNothing())
        .execute();
    const waiting = this.#db
      .selectFrom("nodes")
      .select("id")
      .where("id", "in", told.where("done", "=", 0));
    return !(await waiting.where("state", "!=", "dead").executeTakeFirst());
  }

  /** Takes a node's word of the organizations that it has erased. */
  async report(nodeId: string, erased: string[]): Promise<void> {
    if (erased.length > 0)
      await this.#db
        .updateTable("erasures")
        .set({ done: 1 })
        .where("node_id", "=", nodeId)
        .where("org_id", "in", erased)
        .execute();
  }

  /** What these nodes have yet to erase, or the first of it. */
  leftFor(nodeIds: string[]): Promise<{ nodeId: string; orgId: string }[]> {
    return this.#db
      .selectFrom("erasures")
      .select(["node_id as nodeId", "org_id as orgId"])
      .where("node_id", "in", nodeIds)
      .where("done", "=", 0)
      .orderBy("org_id")
      .limit(100 * nodeIds.length)
      .execute();
  }
}
