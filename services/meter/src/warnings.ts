import type { Ledger } from "@kilnbox/ledger";
import type { LifecycleEvent } from "@kilnbox/model";
import { LRUCache } from "lru-cache";

const MAX_REMEMBERED = 100_000;

/** The highest of these shares that `part` of `whole` has reached. */
export const highestReached = (shares: number[], part: bigint, whole: bigint): number | undefined =>
  shares.toSorted((a, b) => b - a).find((share) => part * 10_000n >= whole * BigInt(Math.round(share * 10_000)));

export const percent = (share: number): string => `${Number((share * 100).toFixed(2))}%`;

/** Tells of what stays true for many rounds. The ledger keeps one event for each id, and this saves asking it again. */
export class Warnings {
  readonly #events: Ledger["events"];
  readonly #told = new LRUCache<string, true>({ max: MAX_REMEMBERED });

  constructor(events: Ledger["events"]) {
    this.#events = events;
  }

  async tell(event: Omit<LifecycleEvent, "atMs">): Promise<void> {
    if (this.#told.has(event.id)) return;
    await this.#events.append([{ ...event, atMs: Date.now() }]);
    this.#told.set(event.id, true);
  }
}
