import { type Database, syncHoldings, type Tables, withOrganizationLock } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { filesOfVolume, type Mount, SavedFile } from "@kilnbox/model";
import { useBlobs } from "./blobs.ts";

export interface Volume {
  id: string;
  orgId: string;
  name: string;
  sizeGb: number;
  files: SavedFile[];
  nodeId: string | undefined;
  savedAtMs: number | undefined;
  createdAtMs: number;
}

export interface VolumeUse {
  sandboxId: string;
  writes: boolean;
  nodeId: string;
}

type Holder = { id: string; orgId: string; epoch: number };

const volumeOf = (row: Tables["volumes"]): Volume => ({
  id: row.id,
  orgId: row.org_id,
  name: row.name,
  sizeGb: row.size_gb,
  files: SavedFile.array().parse(JSON.parse(row.files)),
  nodeId: row.node_id ?? undefined,
  savedAtMs: row.saved_ms ?? undefined,
  createdAtMs: row.created_ms,
});

export const noSuchVolume = (name: string): ServiceError =>
  new ServiceError(
    "volume_not_found",
    `There is no volume ${JSON.stringify(name.slice(0, 64))} in your organization. List them to see which there are.`,
  );

/** Takes the row for this transaction, and refuses if a sandbox uses the volume in a way that conflicts. */
async function lock(
  db: Database,
  { id, name }: Pick<Volume, "id" | "name">,
  against: "writers" | "all",
): Promise<Volume> {
  const row = await db.updateTable("volumes").set({ id }).where("id", "=", id).returningAll().executeTakeFirst();
  if (!row) throw noSuchVolume(name);
  const uses = db.selectFrom("volume_uses").selectAll().where("volume_id", "=", id);
  const use = await (against === "all" ? uses : uses.where("writes", "=", 1)).executeTakeFirst();
  if (!use) return volumeOf(row);
  throw new ServiceError(
    "volume_busy",
    `Sandbox ${use.sandbox_id} has the volume "${name}" for ${use.writes ? "writing" : "reading"}, and a volume has one writer or many readers. Delete that sandbox first.`,
  );
}

/** Makes a sandbox's files the content of the volumes that it writes to, if this copy of it holds them. False if a blob has been collected. */
export async function saveVolumes(
  db: Database,
  nodeId: string,
  { id, orgId, epoch }: Holder,
  all: SavedFile[],
): Promise<boolean> {
  const uses = await db
    .selectFrom("volume_uses")
    .selectAll()
    .where((is) => is.and({ sandbox_id: id, node_id: nodeId, epoch, writes: 1 }))
    .orderBy("volume_id")
    .execute();
  for (const { volume_id, slot } of uses) {
    const files = filesOfVolume(all, slot);
    if (files.length === 0) continue;
    const content = { files: JSON.stringify(files), node_id: nodeId, saved_ms: Date.now() };
    await db.updateTable("volumes").set(content).where("id", "=", volume_id).execute();
    if (!(await useBlobs(db, { id: volume_id, orgId }, files))) return false;
  }
  return true;
}

/** Volumes, and which sandboxes have them. */
export class VolumeTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** False if the name or the id is taken. A clone shares its source's blobs. `check` sees the new volume, and undoes it by throwing. */
  add(
    volume: Pick<Volume, "id" | "orgId" | "name" | "sizeGb">,
    source?: Volume,
    check?: (db: Database) => Promise<void>,
  ): Promise<boolean> {
    return withOrganizationLock(this.#db, volume.orgId, async (db) => {
      const { id, orgId, name, sizeGb } = volume;
      const { files = [], nodeId = null, savedAtMs = null } = source ? await lock(db, source, "writers") : {};
      const row = {
        id,
        org_id: orgId,
        name,
        size_gb: sizeGb,
        files: JSON.stringify(files),
        node_id: nodeId,
        saved_ms: savedAtMs,
      };
      const added = await db
        .insertInto("volumes")
        .values({ ...row, created_ms: Date.now() })
        .onConflict((known) => known.doNothing())
        .executeTakeFirstOrThrow();
      if (!added.numInsertedOrUpdatedRows) return false;
      await check?.(db);
      await syncHoldings(db, orgId);
      return useBlobs(db, volume, files);
    });
  }

  async find(orgId: string, idOrName: string): Promise<Volume | undefined> {
    const rows = await this.#db
      .selectFrom("volumes")
      .selectAll()
      .where("org_id", "=", orgId)
      .where((is) => is.or({ id: idOrName, name: idOrName }))
      .execute();
    const row = rows.find(({ id }) => id === idOrName) ?? rows[0];
    return row && volumeOf(row);
  }

  async list(orgId: string): Promise<Volume[]> {
    return (await this.#db.selectFrom("volumes").selectAll().where("org_id", "=", orgId).orderBy("name").execute()).map(
      volumeOf,
    );
  }

  remove(volume: Volume): Promise<void> {
    return withOrganizationLock(this.#db, volume.orgId, async (db) => {
      await lock(db, volume, "all");
      await useBlobs(db, volume, []);
      await db.deleteFrom("volumes").where("id", "=", volume.id).execute();
      await syncHoldings(db, volume.orgId);
    });
  }

  /** All of them or none. Gives each one's files, by slot. */
  attach(sandboxId: string, nodeId: string, mounts: Mount[], epoch = 0): Promise<SavedFile[][]> {
    return this.#db.transaction().execute(async (db) => {
      // Those of an attempt to recover it that failed.
      await db.deleteFrom("volume_uses").where("sandbox_id", "=", sandboxId).where("epoch", "<", epoch).execute();
      const contents = mounts.map((): SavedFile[] => []);
      // In one order, so that two of these can't each wait for the other.
      for (const [slot, mount] of [...mounts.entries()].sort(([, a], [, b]) => a.id.localeCompare(b.id))) {
        if (mount.image) continue;
        contents[slot] = (await lock(db, mount, mount.readOnly ? "writers" : "all")).files;
        const use = { volume_id: mount.id, sandbox_id: sandboxId, slot, writes: Number(!mount.readOnly) };
        await db
          .insertInto("volume_uses")
          .values({ ...use, node_id: nodeId, epoch })
          .execute();
      }
      return contents;
    });
  }

  /** Some may be of sandboxes that have ended. */
  async usesOf(volumeId: string): Promise<VolumeUse[]> {
    const rows = await this.#db
      .selectFrom("volume_uses")
      .selectAll()
      .where("volume_id", "=", volumeId)
      .orderBy("sandbox_id")
      .execute();
    return rows.map((row) => ({ sandboxId: row.sandbox_id, writes: row.writes === 1, nodeId: row.node_id }));
  }

  /** Those that are being written to on a node, or are on their way back from it. */
  async writtenOn(nodeId: string): Promise<Volume[]> {
    const ids = this.#db
      .selectFrom("volume_uses")
      .select("volume_id")
      .where((is) => is.and({ node_id: nodeId, writes: 1 }));
    return (await this.#db.selectFrom("volumes").selectAll().where("id", "in", ids).execute()).map(volumeOf);
  }

  /** Its volumes stay as they were last stored. */
  async release(sandboxId: string): Promise<void> {
    await this.#db.deleteFrom("volume_uses").where("sandbox_id", "=", sandboxId).execute();
  }

  /** Does nothing for a copy of the sandbox that is stale. Throws if a blob has been collected. */
  checkIn(nodeId: string, sandbox: Holder, files: SavedFile[]): Promise<void> {
    return this.#db.transaction().execute(async (db) => {
      const own = { sandbox_id: sandbox.id, node_id: nodeId, epoch: sandbox.epoch };
      // Locks them, so that they aren't released meanwhile.
      await db
        .updateTable("volume_uses")
        .set(own)
        .where((is) => is.and(own))
        .execute();
      if (!(await saveVolumes(db, nodeId, sandbox, files)))
        throw new Error("A volume's upload was collected before it was checked in");
      await db
        .deleteFrom("volume_uses")
        .where((is) => is.and(own))
        .execute();
    });
  }
}
