import { Undo } from "@kilnbox/errors/undo";
import { LIMITS, type SavedState, type Snapshot } from "@kilnbox/model";
import type { Manifest } from "../storage/manifest.ts";
import { FORMAT, type SandboxDetails, SnapshotRecord } from "../storage/records.ts";
import { recordIn } from "../storage/remote-store.ts";
import { CachedSnapshots } from "./cached-snapshots.ts";
import { OwnSnapshot, snapshotDeleted } from "./own-snapshot.ts";
import type { OpenSnapshot } from "./restore.ts";
import type { SnapshotServices } from "./services.ts";

/** A fork's gateway or the controller removes it much sooner, if either can reach this node. */
const KEEP_A_FORKS_MS = 30 * 60_000;

type Ref = { id: string; orgId: string };
export type SnapshotRequest = Pick<Snapshot, "id" | "name" | "kind" | "poolSize">;
export type Taken = { snapshot: Snapshot; stoppedMs: number };

/** An unsealed saved state of a sandbox that carries on. */
export interface SandboxCopy {
  details: SandboxDetails;
  manifest: Manifest;
  stoppedMs: number;
}

/** The snapshots on this node. */
export class Snapshots {
  readonly cached: CachedSnapshots;
  readonly #services: SnapshotServices;
  readonly #own = new Map<string, OwnSnapshot>();
  /** Those that are being taken or fetched. They are listed, and a deletion waits for them. */
  readonly #coming = new Map<string, Promise<Taken>>();

  constructor(services: SnapshotServices) {
    this.#services = services;
    this.cached = new CachedSnapshots(services);
  }

  adopt(record: SnapshotRecord): void {
    const { id, kind, stored, source, epoch } = record.snapshot;
    if (this.#own.has(id)) return;
    const own = new OwnSnapshot(this.#services, record, () => this.evict(id, epoch + 1));
    this.#services.usage.snapshot(record.snapshot);
    this.#own.set(id, own);
    if (kind === "fork")
      setTimeout(() => this.delete({ id, orgId: source.orgId }).catch(() => {}), KEEP_A_FORKS_MS).unref();
    else if (!stored) own.uploadInBackground();
  }

  /** Removes the kept disks that have expired, and an organization's oldest if it has too many. */
  async expireKeptDisks(): Promise<void> {
    const counts = new Map<string, number>();
    for (const { id, source, ended } of this.#newestFirst("recovery")) {
      const count = (counts.get(source.orgId) ?? 0) + 1;
      counts.set(source.orgId, count);
      if (count > LIMITS.maxKeptDisks || (ended?.failure?.keptUntilMs ?? 0) <= Date.now())
        await this.delete({ id, orgId: source.orgId });
    }
  }

  #newestFirst(kind: Snapshot["kind"]): Snapshot[] {
    const all = [...this.#own.values()].map(({ record }) => record.snapshot);
    return all.filter((snapshot) => snapshot.kind === kind).sort((a, b) => b.createdAtMs - a.createdAtMs);
  }

  /** `copy` fills the saved state that has the snapshot's id. Safe to repeat. */
  take(request: SnapshotRequest, copy: () => Promise<SandboxCopy>): Promise<Taken> {
    return this.#once(request.id, async () => {
      const taken = await this.#take(request, copy);
      if (request.kind === "fork")
        await this.find({ ...taken.snapshot.source, id: request.id }).upload(AbortSignal.timeout(KEEP_A_FORKS_MS));
      return taken;
    });
  }

  /** Takes one from the store. Safe to repeat. */
  async receive(saved: SavedState): Promise<Snapshot> {
    const { id, epoch, version } = saved;
    const { admission, remoteStore, diskSpace } = this.#services;
    admission.requireOrganization(saved.orgId);
    await this.evict(id, epoch);
    const fetch = async (): Promise<Taken> => {
      const old = recordIn(saved, SnapshotRecord);
      const record = { ...old, version: version + 1, snapshot: { ...old.snapshot, epoch, stored: false } };
      await using undo = this.#undoFor(id);
      await remoteStore.fetch(saved, id, { durable: true });
      await this.#record(record, undo).catch((error: unknown) => Promise.reject(diskSpace.explain(error)));
      return { snapshot: record.snapshot, stoppedMs: 0 };
    };
    return (await this.#once(id, fetch)).snapshot;
  }

  /** `saved` is for one that may be another node's. */
  async open(ref: Ref, saved: SavedState | undefined): Promise<OpenSnapshot & Disposable> {
    return saved?.orgId === ref.orgId && !this.#own.has(ref.id) ? this.cached.open(saved) : this.find(ref).open();
  }

  find({ id, orgId }: Ref): OwnSnapshot {
    const own = this.#own.get(id);
    if (own?.record.snapshot.source.orgId !== orgId) throw snapshotDeleted(id);
    return own;
  }

  /** Removes a sandbox's checkpoints, all but the newest `keep`. */
  async removeCheckpoints({ id, orgId }: Ref, keep = 0): Promise<void> {
    const checkpoints = this.#newestFirst("checkpoint").filter(({ source }) => source.id === id);
    for (const snapshot of checkpoints.slice(keep)) await this.delete({ id: snapshot.id, orgId });
  }

  reviewPools(): void {
    for (const { pool } of this.#own.values()) pool?.review();
  }

  /** Sandboxes that came from it lose nothing, since they have their own links to its files. Says whether it was here. */
  async delete({ id, orgId }: Ref): Promise<boolean> {
    await this.#coming.get(id)?.catch(() => {});
    const own = this.#own.get(id);
    if (own?.record.snapshot.source.orgId !== orgId) return false;
    await own.remove(() => {
      this.#own.delete(id);
      this.#services.usage.snapshotDeleted(id);
    });
    return true;
  }

  async evict(id: string, belowEpoch: number): Promise<void> {
    const own = this.#own.get(id);
    if (!own || own.record.snapshot.epoch >= belowEpoch) return;
    await own.remove(() => {
      this.#own.delete(id);
      this.#services.usage.stopBilling(id);
    });
  }

  list(): { id: string; snapshot: Snapshot | undefined }[] {
    return [...new Set([...this.#own.keys(), ...this.#coming.keys()])].map((id) => ({
      id,
      snapshot: this.#own.get(id)?.record.snapshot,
    }));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#own.values()].map((own) => own.close()));
  }

  async #once(id: string, make: () => Promise<Taken>): Promise<Taken> {
    const own = this.#own.get(id);
    if (own && !this.#coming.has(id)) return { snapshot: own.record.snapshot, stoppedMs: 0 };
    const coming = this.#coming.get(id) ?? make().finally(() => this.#coming.delete(id));
    this.#coming.set(id, coming);
    return coming;
  }

  async #take(request: SnapshotRequest, copy: () => Promise<SandboxCopy>): Promise<Taken> {
    const { savedStates, runtimes, diskSpace } = this.#services;
    const { id, kind } = request;
    await using undo = this.#undoFor(id);
    try {
      const { details, manifest, stoppedMs } = await copy();
      const createdAtMs = Date.now();
      // A checkpoint is seldom started from, and must be cheap to take.
      const clones = kind === "checkpoint" ? 1 : Number.POSITIVE_INFINITY;
      const shared = await runtimes.shareMemory({ dir: savedStates.dirOf(id), manifest }, clones);
      const sizeBytes = await savedStates.sizeBytes(await savedStates.seal(id, shared, { durable: true }));
      const memory = manifest.memory !== undefined;
      const fresh = { epoch: 0, revision: 0, stored: false };
      const snapshot = { ...request, source: details.spec, memory, sizeBytes, createdAtMs, ...fresh };
      await this.#record({ format: FORMAT, version: 0, snapshot, context: details.context }, undo);
      return { snapshot, stoppedMs };
    } catch (error) {
      throw diskSpace.explain(error);
    }
  }

  #undoFor(id: string): Undo {
    const undo = new Undo(this.#services.log);
    undo.defer(() => this.#services.savedStates.remove(id));
    return undo;
  }

  /** For a snapshot whose files are complete. */
  async #record(record: SnapshotRecord, undo: Undo): Promise<void> {
    const [{ snapshots }, { id }] = [this.#services.journal, record.snapshot];
    // First, since a write that fails may have been renamed into place all the same.
    undo.defer(() => snapshots.erase(id, { durable: false }), "a snapshot's record could not be removed", { id });
    await snapshots.write(id, record, { durable: true });
    undo.keep();
    this.adopt(record);
  }
}
