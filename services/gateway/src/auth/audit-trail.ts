import type { Directory } from "@kilnbox/directory";
import type { AuditLog } from "@kilnbox/ledger";
import type { AuditBatch, AuditEntry } from "@kilnbox/model";
import { counter, type Logger } from "@kilnbox/telemetry";
import { Mutex } from "async-mutex";
import { LRUCache } from "lru-cache";

const FLUSH_EVERY_MS = 500;
const BATCH_ENTRIES = 1000;
const MAX_WAITING = 100_000;
const NOTE_USE_EVERY_MS = 10_000;
const MAX_NOTED_KEYS = 10_000;
/** A gateway that works removes its copies sooner. One that is merely slow has its entries stored twice, which is harmless. */
const ABANDONED_AFTER_MS = 3000;
const SWEEP_EVERY_MS = 2000;

const dropped = counter("audit_entries_dropped", "Audit entries that were lost while SQL took none");

interface Waiting {
  entry: AuditEntry;
  /** Of its copy in Redis, if that could be made. */
  copyId: Promise<string | undefined> | string;
}

/**
 * Takes entries to the audit log in batches, by way of the meter, which keeps SQL's waits out of the gateway, or else straight
 * to SQL. Until SQL has an entry, it is both here and in Redis, so it outlasts the loss of either. Every gateway also stores the
 * copies that a killed one has left in Redis.
 */
export class AuditTrail {
  readonly #store: AuditLog;
  readonly #directory: Directory;
  readonly #send: (batch: AuditBatch) => Promise<void>;
  readonly #log: Logger;
  readonly #waiting: Waiting[] = [];
  /** The keys whose use was noted a moment ago. */
  readonly #noted = new LRUCache<string, true>({ max: MAX_NOTED_KEYS, ttl: NOTE_USE_EVERY_MS, ttlResolution: 0 });
  readonly #flushing = new Mutex();
  readonly #timer = setInterval(() => void (this.#flushing.isLocked() || this.#flush()), FLUSH_EVERY_MS);
  #nextSweepAtMs = 0;
  #uses: AuditBatch["keysUsedAtMs"] = {};

  constructor(store: AuditLog, directory: Directory, send: (batch: AuditBatch) => Promise<void>, log: Logger) {
    this.#store = store;
    this.#directory = directory;
    this.#send = send;
    this.#log = log;
  }

  /** Says whether the entry would now outlast this gateway. Its copy is on its way to Redis before this returns. */
  async add(entry: AuditEntry): Promise<boolean> {
    const copyId = this.#directory.connected
      ? this.#directory.audit.add(entry).catch(() => undefined)
      : Promise.resolve(undefined);
    const hasRoom = this.#waiting.length < MAX_WAITING;
    if (hasRoom) this.#waiting.push({ entry, copyId });
    const durable = (await copyId) !== undefined || (await this.#writeToSql(entry));
    if (!durable && !hasRoom) dropped.inc();
    return durable;
  }

  /** The same, for what changes who may do what. If SQL works, the entry can be read by the time that this returns. */
  async write(entry: AuditEntry): Promise<boolean> {
    return (await this.#writeToSql(entry)) || this.add(entry);
  }

  noteUse(keyId: string): void {
    if (this.#noted.has(keyId)) return;
    this.#uses[keyId] = Date.now();
    this.#noted.set(keyId, true);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#flush();
  }

  #writeToSql(entry: AuditEntry): Promise<boolean> {
    return this.#store.record({ entries: [entry], keysUsedAtMs: {} }).then(
      () => true,
      () => false,
    );
  }

  #flush(): Promise<void> {
    return this.#flushing
      .runExclusive(() => this.#drain())
      .catch((err: unknown) => this.#log.error({ err }, "the audit log can't be written"));
  }

  async #drain(): Promise<void> {
    let meterIsAway = false;
    const deliver = async (waiting: Waiting[], keysUsedAtMs: AuditBatch["keysUsedAtMs"]): Promise<void> => {
      if (waiting.length === 0 && Object.keys(keysUsedAtMs).length === 0) return;
      // A call's later entry stands for its earlier one.
      const batch = { entries: [...new Map(waiting.map(({ entry }) => [entry.id, entry])).values()], keysUsedAtMs };
      meterIsAway ||= await this.#send(batch).then(
        () => false,
        () => true,
      );
      if (meterIsAway) await this.#store.record(batch);
    };

    do {
      const [own, uses] = [this.#waiting.slice(0, BATCH_ENTRIES), this.#uses];
      this.#uses = {};
      await deliver(own, uses);
      this.#waiting.splice(0, own.length);
      // Not waited for, so that a slow Redis holds no entry up. A copy that stays is taken for abandoned later.
      this.#removeCopies(own).catch(() => {});
    } while (this.#waiting.length >= BATCH_ENTRIES);

    if (performance.now() < this.#nextSweepAtMs) return;
    this.#nextSweepAtMs = performance.now() + SWEEP_EVERY_MS;
    while (this.#directory.connected && this.#waiting.length < BATCH_ENTRIES) {
      const abandoned = await this.#directory.audit.olderThan(ABANDONED_AFTER_MS, BATCH_ENTRIES);
      await deliver(abandoned, {});
      await this.#removeCopies(abandoned);
      if (abandoned.length < BATCH_ENTRIES) return;
    }
  }

  async #removeCopies(delivered: Waiting[]): Promise<void> {
    const ids = await Promise.all(delivered.map(({ copyId }) => copyId));
    await this.#directory.audit.remove(ids.filter((id) => id !== undefined));
  }
}
