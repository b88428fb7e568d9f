import type { SavedState } from "@kilnbox/model";
import { SnapshotRecord } from "../storage/records.ts";
import { recordIn } from "../storage/remote-store.ts";
import type { OpenSnapshot } from "./restore.ts";
import type { SnapshotServices } from "./services.ts";

const KEEP_MS = 600_000;
const KEEP_A_FORKS_MS = 5000;

interface CachedSnapshot {
  orgId: string;
  savedState: string;
  fetched: Promise<void>;
  users: number;
  timer?: NodeJS.Timeout;
}

/** Copies of other nodes' snapshots, kept while they are being started from. No record names them, so they go with the agent. */
export class CachedSnapshots {
  readonly #services: SnapshotServices;
  readonly #entries = new Map<string, CachedSnapshot>();
  #made = 0;

  constructor(services: SnapshotServices) {
    this.#services = services;
  }

  get ids(): string[] {
    return [...this.#entries.keys()];
  }

  /** Its files stay until this is disposed of, and for a while longer. */
  async open(saved: SavedState): Promise<OpenSnapshot & Disposable> {
    const record = recordIn(saved, SnapshotRecord);
    const entry = this.#entries.get(saved.id) ?? this.#fetch(saved);
    clearTimeout(entry.timer);
    entry.users++;
    const close = (): void => {
      const keepMs = record.snapshot.kind === "fork" ? KEEP_A_FORKS_MS : KEEP_MS;
      if (--entry.users === 0) entry.timer = setTimeout(() => this.#giveUp(saved.id, entry), keepMs).unref();
    };
    await entry.fetched.catch((error: unknown) => {
      close();
      throw error;
    });
    return { record, savedState: entry.savedState, [Symbol.dispose]: close };
  }

  /** For one that has been deleted. */
  drop(id: string): void {
    const entry = this.#entries.get(id);
    if (entry?.users === 0) void this.#giveUp(id, entry);
  }

  async erase(orgId: string): Promise<void> {
    for (const [id, entry] of this.#entries) if (entry.orgId === orgId) await this.#giveUp(id, entry);
  }

  #fetch(saved: SavedState): CachedSnapshot {
    const savedState = `${saved.id}.cached${++this.#made}`;
    const entry = {
      orgId: saved.orgId,
      savedState,
      fetched: this.#services.remoteStore.fetch(saved, savedState, { durable: false }),
      users: 0,
    };
    entry.fetched.catch(() => this.#entries.delete(saved.id));
    this.#entries.set(saved.id, entry);
    return entry;
  }

  #giveUp(id: string, entry: CachedSnapshot): Promise<void> {
    const { savedStates } = this.#services;
    clearTimeout(entry.timer);
    if (this.#entries.get(id) === entry) this.#entries.delete(id);
    return savedStates.remove(entry.savedState);
  }
}
