import { ServiceError } from "@kilnbox/errors";
import { LIMITS, markOf, type SandboxSpec, Snapshot } from "@kilnbox/model";
import { z } from "zod";
import { keys } from "./keys.ts";
import { quotaRefusal, rebuilding } from "./refusals.ts";
import type { Quotas } from "./reservation.ts";
import type { Entry } from "./sandboxes.ts";
import { idAt, scanIndex } from "./scan.ts";
import type { Shard, Shards } from "./shards.ts";

export interface SnapshotEntry {
  snapshot: Snapshot;
  node: Entry["node"];
}

export interface SnapshotReservation {
  id: string;
  source: SandboxSpec;
  nodeId: string;
  name: string | undefined;
  /** Another snapshot may have the name until this one is confirmed. */
  moveName?: boolean;
  poolSize: number;
  /** Once it has been taken. */
  sizeBytes?: number;
  quotas: Quotas;
  /** Of the request, if the id came from an Idempotency-Key. */
  fingerprint?: string;
}

const Maybe = z.string().nullable();
const Rows = z.array(z.tuple([z.string(), z.string(), Maybe, Maybe, Maybe]));

const NO_ROOM = `Your organization may keep ${LIMITS.maxSnapshots} snapshots, and does. Checkpoints and the kept disks of failed sandboxes count too. Delete one.`;

export class SnapshotDirectory {
  readonly #shards: Shards;

  constructor(shards: Shards) {
    this.#shards = shards;
  }

  /** Once before the snapshot is taken, and once with its size. */
  async reserve(request: SnapshotReservation): Promise<void> {
    const { maxSnapshots } = LIMITS;
    const { run } = this.#shards.of(request.source.orgId);
    const words = z
      .array(z.string())
      .parse(await run("reserveSnapshot", { ...request, maxSnapshots, createdAtMs: Date.now() }));
    const [outcome] = words;
    if (outcome === "reserved") return;
    if (outcome === "rebuilding") throw rebuilding();
    if (outcome === "quota_exceeded") throw quotaRefusal(words, request.quotas);
    const refusals: Record<string, ConstructorParameters<typeof ServiceError>> = {
      deleted: ["snapshot_not_found", `Snapshot ${request.id} has been deleted. Take a new one.`],
      idempotency_mismatch: [
        "idempotency_mismatch",
        "This Idempotency-Key was used for another request. Use a new key for each.",
      ],
      name_taken: [
        "name_taken",
        `A snapshot already has the name "${request.name}". Delete it, choose another name, or move the name with moveName.`,
      ],
      snapshot_quota: ["quota_exceeded", NO_ROOM],
    };
    const known = refusals[String(outcome)];
    throw known ? new ServiceError(...known) : new Error(`The snapshot script answered "${outcome}"`);
  }

  /** A node takes checkpoints without asking, and a failed sandbox leaves its own. So it is turning them on that needs room. */
  async requireRoomForCheckpoints(orgId: string): Promise<void> {
    if ((await this.#shards.of(orgId).redis.zcard(keys.index(orgId, "snapshots"))) >= LIMITS.maxSnapshots)
      throw new ServiceError("quota_exceeded", NO_ROOM);
  }

  /** False if it has been deleted, or is another node's by now. */
  async confirm(nodeId: string, snapshot: Snapshot): Promise<boolean> {
    const { run } = this.#shards.of(snapshot.source.orgId);
    return (await run("confirmSnapshot", { nodeId, snapshot: JSON.stringify(snapshot), mark: markOf(snapshot) })) === 1;
  }

  /** Gives up a reservation, unless the snapshot has been confirmed since. */
  async cancel(id: string): Promise<void> {
    await this.#shards.each(({ run }) => run("dropSnapshot", { id, ifPending: true }));
  }

  async drop(id: string, ifNode?: string): Promise<void> {
    await this.#shards.each(({ run }) => run("dropSnapshot", { id, ifNode, retentionMs: LIMITS.retentionMs }));
  }

  async wasDeleted(orgId: string, id: string): Promise<boolean> {
    const [org, deleted] = await this.#shards.of(orgId).redis.hmget(keys.snapshot(id), "org", "deleted");
    return org === orgId && deleted !== null;
  }

  /** By id, or else by name. Another organization's is not told apart from one that doesn't exist. */
  async get(orgId: string, idOrName: string): Promise<SnapshotEntry | undefined> {
    const shard = this.#shards.of(orgId);
    const [built, named] = await Promise.all([
      shard.redis.exists(shard.builtKey),
      shard.redis.hget(keys.snapshotNames(orgId), idOrName),
    ]);
    const ids = [...(/^[a-z0-9]+$/.test(idOrName) ? [idOrName] : []), ...(named ? [named] : [])];
    const entry = (await this.#taken(shard, ids)).find(({ snapshot }) => snapshot.source.orgId === orgId);
    if (!entry && !built) throw rebuilding();
    return entry;
  }

  /** Newest first, starting below the cursor. */
  scan(orgId: string, cursor?: string): AsyncGenerator<{ entry: SnapshotEntry; cursor: string }> {
    const shard = this.#shards.of(orgId);
    const read = async (ids: string[]): Promise<[string, SnapshotEntry][]> =>
      (await this.#taken(shard, ids)).map((entry) => [entry.snapshot.id, entry]);
    return scanIndex(shard, keys.index(orgId, "snapshots"), cursor, read);
  }

  /** Those that are only reserved have no `snapshot`. */
  async onNode(nodeId: string): Promise<{ id: string; sinceMs: number; snapshot: Snapshot | undefined }[]> {
    return this.#shards.gather(async (shard) =>
      this.#read(shard, await shard.redis.smembers(keys.nodeSnapshots(nodeId))),
    );
  }

  async #taken(shard: Shard, ids: string[]): Promise<SnapshotEntry[]> {
    return (await this.#read(shard, ids)).flatMap(({ snapshot, node }) => (snapshot ? { snapshot, node } : []));
  }

  async #read(
    { run }: Shard,
    ids: string[],
  ): Promise<{ id: string; sinceMs: number; snapshot: Snapshot | undefined; node: Entry["node"] }[]> {
    return Rows.parse(await run("readSnapshots", { ids })).map(([nodeId, position, text, address, unreachable]) => ({
      id: idAt(position),
      sinceMs: Number.parseInt(position, 10),
      snapshot: text ? Snapshot.parse(JSON.parse(text)) : undefined,
      node: { id: nodeId, address: address ?? undefined, unreachable: unreachable === "1" },
    }));
  }
}
