import type { Database, Sealer, Tables } from "@kilnbox/database";
import { DAY_MS, recoveriesAt, SavedState } from "@kilnbox/model";
import { useBlobs } from "./blobs.ts";
import { StoreKeys } from "./store-keys.ts";
import { saveVolumes } from "./volume-table.ts";

type Row = Tables["saved"];
type Ref = Pick<SavedState, "id" | "orgId" | "epoch">;

/** Which node a saved state belongs to. */
export interface SavedHead extends Ref {
  kind: string;
  nodeId: string;
  state: Row["state"];
  /** False while the node has yet to fetch it, after a move. */
  imported: boolean;
  /** It has been offered, and so has files. */
  filled: boolean;
  machine: string | undefined;
}

const HEAD = ["id", "kind", "org_id", "node_id", "state", "epoch", "arrived", "version", "machine"] as const;
/** Above every epoch. */
const FOR_GOOD = Number.MAX_SAFE_INTEGER;

const headOf = (row: Pick<Row, (typeof HEAD)[number]>): SavedHead => ({
  id: row.id,
  kind: row.kind,
  orgId: row.org_id,
  nodeId: row.node_id,
  state: row.state,
  epoch: row.epoch,
  imported: row.arrived === 1,
  filled: row.kind !== "",
  machine: row.machine ?? undefined,
});

/** Takes the row for this transaction, making an empty one if there is none. */
function lock(db: Database, nodeId: string, { id, orgId, epoch }: Ref): Promise<Row> {
  const flags = { arrived: 1, recovered: 0, wake: 0 };
  return db
    .insertInto("saved")
    .values({
      id,
      kind: "",
      org_id: orgId,
      node_id: nodeId,
      state: "awake",
      epoch,
      version: -1,
      ...flags,
      changed_ms: Date.now(),
    })
    .onConflict((known) => known.column("id").doUpdateSet({ changed_ms: Date.now() }))
    .returningAll()
    .executeTakeFirstOrThrow();
}

export async function fence(db: Database, nodeId: string, id: string, belowEpoch = FOR_GOOD): Promise<void> {
  await db
    .insertInto("fences")
    .values({ node_id: nodeId, id, below_epoch: belowEpoch })
    .onConflict((known) =>
      known
        .columns(["node_id", "id"])
        .doUpdateSet({ below_epoch: belowEpoch })
        .where("fences.below_epoch", "<", belowEpoch),
    )
    .execute();
}

export interface TombstoneOptions {
  /** A node that couldn't be told. */
  stillOn?: string;
  /** Only copies up to this epoch are meant. */
  ifEpoch?: number;
}

const belowEpochOf = ({ ifEpoch }: TombstoneOptions): number => (ifEpoch === undefined ? FOR_GOOD : ifEpoch + 1);

/** `db` must be a transaction. */
export async function writeTombstone(db: Database, id: string, options: TombstoneOptions): Promise<void> {
  const belowEpoch = belowEpochOf(options);
  const row = await db
    .updateTable("saved")
    .set({ state: "gone", report: null, sealed: null, files: null, changed_ms: Date.now() })
    .where("id", "=", id)
    .where("state", "!=", "gone")
    .where("epoch", "<", belowEpoch)
    .returningAll()
    .executeTakeFirst();
  if (row) await useBlobs(db, { id, orgId: row.org_id }, []);
  for (const nodeId of [row?.node_id, options.stillOn]) if (nodeId) await fence(db, nodeId, id, belowEpoch);
}

class Refused extends Error {
  readonly outcome: "fenced" | "expired";

  constructor(outcome: Refused["outcome"]) {
    super(outcome);
    this.outcome = outcome;
  }
}

/**
 * What is in the store, and which one node may run it. A sandbox moves to another node only while it is `asleep`, and its node must make it
 * `awake` before waking it. Each is one transaction on its row, so no two nodes ever both run it.
 */
export class Catalogue {
  readonly #db: Database;
  readonly #sealer: Sealer;

  constructor(db: Database, sealer: Sealer) {
    this.#db = db;
    this.#sealer = sealer;
  }

  /** A node says that the store has something as it now is. Safe to repeat, and harmless if it comes late. */
  offer(nodeId: string, saved: SavedState): Promise<"ok" | Refused["outcome"]> {
    return this.#asHolder(nodeId, saved, async (db, row) => {
      if (saved.version <= row.version) return;
      if (!(await useBlobs(db, saved, saved.files)) || !(await saveVolumes(db, nodeId, saved, saved.files)))
        throw new Refused("expired");
      const { id, kind, version, machine = null, report, body, files } = saved;
      const content = {
        kind,
        version,
        machine,
        report,
        sealed: this.#sealer.seal(body, [id]),
        files: JSON.stringify(files),
      };
      await db
        .updateTable("saved")
        .set({ ...content, state: "asleep", arrived: 1, recovered: 0, wake: 0 })
        .where("id", "=", id)
        .execute();
    });
  }

  claim(nodeId: string, claim: Ref & { version: number }): Promise<"ok" | Refused["outcome"]> {
    return this.#asHolder(nodeId, claim, async (db, { id, version }) => {
      if (claim.version >= version)
        await db
          .updateTable("saved")
          .set({ state: "awake", arrived: 1, version: claim.version })
          .where("id", "=", id)
          .execute();
    });
  }

  /** Gives a saved state that is `asleep` to another node, unless it has moved or resumed since it was read. */
  handOver({ id, epoch, nodeId }: SavedHead, toNodeId: string): Promise<boolean> {
    return this.#db.transaction().execute(async (db) => {
      const { numUpdatedRows } = await db
        .updateTable("saved")
        .set({ node_id: toNodeId, epoch: epoch + 1, arrived: 0, changed_ms: Date.now() })
        .where((is) => is.and({ id, epoch, state: "asleep" }))
        .executeTakeFirstOrThrow();
      if (numUpdatedRows === 0n) return false;
      await fence(db, nodeId, id, epoch + 1);
      await db
        .updateTable("volume_uses")
        .set({ node_id: toNodeId, epoch: epoch + 1 })
        .where("sandbox_id", "=", id)
        .execute();
      return true;
    });
  }

  /**
   * Marks a node dead and makes every copy on it stale. What it had stored can be handed over from then on. With `renewals`, only if it
   * has had no lease since that count.
   */
  disown(nodeId: string, wereRunning: string[], renewals?: number): Promise<boolean> {
    return this.#db.transaction().execute(async (db) => {
      let node = db.updateTable("nodes").set({ state: "dead" }).where("id", "=", nodeId).where("state", "!=", "dead");
      if (renewals !== undefined) node = node.where("renewals", "=", renewals);
      if ((await node.executeTakeFirstOrThrow()).numUpdatedRows === 0n) return false;
      const own = db.updateTable("saved").where("node_id", "=", nodeId).where("state", "!=", "gone");
      await own.set({ state: "gone" }).where("kind", "=", "").execute();
      await own.set({ recovered: 1 }).where("state", "=", "awake").execute();
      for (const id of wereRunning) await own.set({ wake: 1 }).where("id", "=", id).execute();
      await own.set((is) => ({ state: "asleep", arrived: 0, epoch: is("epoch", "+", 1) })).execute();
      return true;
    });
  }

  /** It has been deleted, or has ended. This writes nothing for the usual sandbox, which was never stored. */
  async tombstone(id: string, options: TombstoneOptions = {}): Promise<void> {
    if (options.stillOn) await fence(this.#db, options.stillOn, id, belowEpochOf(options));
    if (((await this.head(id))?.state ?? "gone") === "gone") return;
    await this.#db.transaction().execute((db) => writeTombstone(db, id, { ifEpoch: options.ifEpoch }));
  }

  async head(id: string): Promise<SavedHead | undefined> {
    const row = await this.#db.selectFrom("saved").select(HEAD).where("id", "=", id).executeTakeFirst();
    return row && headOf(row);
  }

  /** All but those that are gone. */
  async onNode(nodeId: string): Promise<SavedHead[]> {
    return (
      await this.#db
        .selectFrom("saved")
        .select(HEAD)
        .where("node_id", "=", nodeId)
        .where("state", "!=", "gone")
        .execute()
    ).map(headOf);
  }

  /** With its files' keys, for a node that is to fetch it. */
  async read(id: string): Promise<(SavedState & Pick<SavedHead, "nodeId" | "state">) | undefined> {
    const row = await this.#db.selectFrom("saved").selectAll().where("id", "=", id).executeTakeFirst();
    if (!row?.sealed || !row.files) return undefined;
    const { nodeId, state, ...head } = headOf(row);
    const content = {
      report: row.report,
      body: this.#sealer.open(row.sealed, [id], `The saved state of ${id}`),
      files: await new StoreKeys(this.#db, this.#sealer).attachTo(JSON.parse(row.files)),
    };
    return {
      ...SavedState.parse({
        ...head,
        ...content,
        version: row.version,
        recovered: row.recovered === 1,
        wake: row.wake === 1,
      }),
      nodeId,
      state,
    };
  }

  /** By id: the epoch below which the node's copy is stale. */
  async fencesOn(nodeId: string): Promise<Map<string, number>> {
    const rows = await this.#db.selectFrom("fences").selectAll().where("node_id", "=", nodeId).execute();
    return new Map(rows.map(({ id, below_epoch }) => [id, below_epoch]));
  }

  /** The nodes that have a copy to remove, or something to fetch. */
  async unsettledNodes(): Promise<Set<string>> {
    const moving = this.#db
      .selectFrom("saved")
      .select("node_id")
      .where((is) => is("arrived", "=", is.lit(0)))
      .where("state", "!=", "gone");
    const rows = await this.#db.selectFrom("fences").select("node_id").union(moving).execute();
    return new Set(rows.map(({ node_id }) => node_id));
  }

  async liftFence(nodeId: string, id: string, belowEpoch: number): Promise<void> {
    await this.#db
      .deleteFrom("fences")
      .where((is) => is.and({ node_id: nodeId, id, below_epoch: belowEpoch }))
      .execute();
  }

  async expire(nowMs: number): Promise<void> {
    await this.#db
      .deleteFrom("saved")
      .where("state", "=", "gone")
      .where("changed_ms", "<", nowMs - DAY_MS)
      .execute();
  }

  async #asHolder(
    nodeId: string,
    ref: Ref,
    change: (db: Database, row: Row) => Promise<void>,
  ): Promise<"ok" | Refused["outcome"]> {
    try {
      await this.#db.transaction().execute(async (db) => {
        let row = await lock(db, nodeId, ref);
        // It failed, and has been recovered since.
        if (row.state === "gone" && recoveriesAt(ref.epoch) > recoveriesAt(row.epoch)) {
          await db.deleteFrom("saved").where("id", "=", ref.id).execute();
          row = await lock(db, nodeId, ref);
        }
        const [node, fenced] = [
          await db.selectFrom("nodes").select("state").where("id", "=", nodeId).executeTakeFirst(),
          await db
            .selectFrom("fences")
            .select("id")
            .where((is) => is.and({ node_id: nodeId, id: ref.id }))
            .where("below_epoch", ">", ref.epoch)
            .executeTakeFirst(),
        ];
        const holds =
          row.node_id === nodeId && row.epoch === ref.epoch && row.org_id === ref.orgId && row.state !== "gone";
        if (!holds || fenced || node?.state === "dead") throw new Refused("fenced");
        await change(db, row);
      });
      return "ok";
    } catch (error) {
      if (error instanceof Refused) return error.outcome;
      throw error;
    }
  }
}
