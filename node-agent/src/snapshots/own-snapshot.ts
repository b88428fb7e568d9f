import { ServiceError } from "@kilnbox/errors";
import type { Snapshot } from "@kilnbox/model";
import { Mutex } from "async-mutex";
import { retryBriefly, retryUpload } from "../host/retry.ts";
import { Wakeup } from "../host/wakeup.ts";
import type { WarmPool } from "../pools/warm-pool.ts";
import type { SnapshotRecord } from "../storage/records.ts";
import { type OpenSnapshot, poolOf } from "./restore.ts";
import type { SnapshotServices } from "./services.ts";

/** A snapshot that this node holds: its record, its pool, and its upload. */
export class OwnSnapshot {
  record: SnapshotRecord;
  pool: WarmPool | undefined;
  readonly #services: SnapshotServices;
  readonly #id: string;
  readonly #mutex = new Mutex();
  readonly #onVoid: () => Promise<void>;
  /** Starts that are reading its files. */
  #readers = 0;
  readonly #readerLeft = new Wakeup();
  #uploading: AbortController | undefined;
  #removed = false;

  /** `onVoid` is called if the catalogue says that the snapshot is now another node's, or deleted. */
  constructor(services: SnapshotServices, record: SnapshotRecord, onVoid: () => Promise<void>) {
    this.record = record;
    this.pool = poolOf(services, record);
    this.#services = services;
    this.#id = record.snapshot.id;
    this.#onVoid = onVoid;
  }

  /** Its files stay until this is disposed of. */
  open(): OpenSnapshot & Disposable {
    this.#readers++;
    const close = (): void => {
      this.#readers--;
      this.#readerLeft.notify();
    };
    return { record: this.record, savedState: this.#id, pool: this.pool, [Symbol.dispose]: close };
  }

  update(changes: Partial<Pick<Snapshot, "poolSize" | "name">>): Promise<Snapshot> {
    return this.#mutex.runExclusive(async () => {
      if (this.#removed) throw snapshotDeleted(this.#id);
      const { version, snapshot } = this.record;
      const { id, epoch, source } = snapshot;
      try {
        // The claim keeps the catalogue's copy from moving to another node until it has the change.
        if (!(await this.#services.remoteStore.claim({ id, orgId: source.orgId, epoch, version })))
          throw new ServiceError("unavailable", `Snapshot ${id} is moving to another node. Retry shortly.`);
        await this.#revise({ ...changes, revision: snapshot.revision + 1, stored: false });
      } catch (error) {
        // Only an offer of a later version ends the claim.
        this.record = { ...this.record, version: version + 1, snapshot: { ...snapshot, stored: false } };
        throw this.#services.diskSpace.explain(error);
      } finally {
        this.uploadInBackground();
      }
      if (this.record.snapshot.poolSize === snapshot.poolSize) return this.record.snapshot;
      await this.pool?.close();
      this.pool = poolOf(this.#services, this.record);
      return this.record.snapshot;
    });
  }

  uploadInBackground(): void {
    this.#uploading?.abort();
    this.#uploading = new AbortController();
    const { signal } = this.#uploading;
    void retryUpload({ log: this.#services.log, id: this.#id, signal }, () => this.upload(signal));
  }

  async upload(signal: AbortSignal): Promise<void> {
    const [{ remoteStore }, { record }] = [this.#services, this];
    const { id, epoch, source } = record.snapshot;
    const upload = await remoteStore.upload(source.orgId, id, { signal });
    const [{ orgId }, report] = [source, JSON.stringify(record.snapshot)];
    signal.throwIfAborted();
    if (
      !(await remoteStore.offer(
        { id, kind: "snapshot", orgId, epoch, version: record.version, report },
        record,
        upload,
      ))
    )
      return this.#onVoid();
    await this.#mutex.runExclusive(async () => {
      if (!signal.aborted && !this.#removed && this.record === record) await this.#revise({ stored: true });
    });
  }

  /** `onErased` is called at the instant that the snapshot ceases to exist. */
  remove(onErased: () => void): Promise<void> {
    const { journal, savedStates, closing } = this.#services;
    this.#uploading?.abort();
    return this.#mutex.runExclusive(async () => {
      if (this.#removed) return;
      this.#uploading?.abort();
      await retryBriefly(() => journal.snapshots.erase(this.#id, { durable: true }));
      this.#removed = true;
      onErased();
      while (this.#readers > 0) await this.#readerLeft.wait(closing);
      await this.pool?.close();
      await savedStates.remove(this.#id);
    });
  }

  async close(): Promise<void> {
    this.#uploading?.abort();
    await this.pool?.close();
  }

  async #revise(changes: Partial<Snapshot>): Promise<void> {
    const { version, snapshot } = this.record;
    const record = { ...this.record, version: version + 1, snapshot: { ...snapshot, ...changes } };
    await this.#services.journal.snapshots.write(this.#id, record, { durable: true });
    this.record = record;
  }
}

export const snapshotDeleted = (id: string): ServiceError =>
  new ServiceError("snapshot_not_found", `Snapshot ${id} has been deleted. List the snapshots to see which there are.`);
