import type { AuditLog } from "@kilnbox/ledger";
import type { AuditBatch, AuditEntry } from "@kilnbox/model";
import { counter, type Logger } from "@kilnbox/telemetry";

const FLUSH_EVERY_MS = 500;
const BATCH_ENTRIES = 1000;
const MAX_WAITING = 100_000;
const NOTE_USE_EVERY_MS = 10_000;

const dropped = counter("audit_entries_dropped", "Audit entries that were lost while SQL took none");

/** Takes entries to the audit log by way of the meter, which keeps SQL's waits out of the gateway, or else straight to SQL. */
export class AuditTrail {
  readonly #store: AuditLog;
  readonly #send: (batch: AuditBatch) => Promise<void>;
  readonly #log: Logger;
  readonly #waiting: AuditEntry[] = [];
  readonly #noted = new Set<string>();
  readonly #timers = [
    setInterval(() => void this.#flush(), FLUSH_EVERY_MS),
    setInterval(() => this.#noted.clear(), NOTE_USE_EVERY_MS),
  ];
  #uses: AuditBatch["keysUsedAtMs"] = {};
  #flushing: Promise<void> | undefined;

  constructor(store: AuditLog, send: (batch: AuditBatch) => Promise<void>, log: Logger) {
    this.#store = store;
    this.#send = send;
    this.#log = log;
  }

  add(entry: AuditEntry): void {
    if (this.#waiting.length < MAX_WAITING) this.#waiting.push(entry);
    else dropped.inc();
  }

  /** For what changes who may do what, which is in the log before it is answered. */
  write(entry: AuditEntry): Promise<void> {
    return this.#store.record({ entries: [entry], keysUsedAtMs: {} }).catch(() => this.add(entry));
  }

  noteUse(keyId: string): void {
    if (!this.#noted.has(keyId)) this.#uses[keyId] = Date.now();
    this.#noted.add(keyId);
  }

  async close(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    await this.#flushing;
    await this.#flush();
  }

  #flush(): Promise<void> {
    this.#flushing ??= this.#drain()
      .catch((err: unknown) => this.#log.error({ err }, "the audit log can't be written"))
      .finally(() => {
        this.#flushing = undefined;
      });
    return this.#flushing;
  }

  async #drain(): Promise<void> {
    let meterIsAway = false;
    do {
      const batch = { entries: this.#waiting.slice(0, BATCH_ENTRIES), keysUsedAtMs: this.#uses };
      if (batch.entries.length === 0 && Object.keys(this.#uses).length === 0) return;
      this.#uses = {};
      meterIsAway ||= await this.#send(batch).then(
        () => false,
        () => true,
      );
      if (meterIsAway) await this.#store.record(batch);
      this.#waiting.splice(0, batch.entries.length);
    } while (this.#waiting.length >= BATCH_ENTRIES);
  }
}
