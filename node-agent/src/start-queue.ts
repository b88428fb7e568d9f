import { availableParallelism } from "node:os";
import { ServiceError } from "@kilnbox/errors";
import { FairQueue } from "./fair-queue.ts";

const MIN_AT_ONCE = 4;

/** For starts that no pool could serve. More at once than this would only make each slower. */
export class StartQueue {
  readonly #queue = new FairQueue(Math.max(MIN_AT_ONCE, 2 * availableParallelism()));
  readonly #timeoutMs: number;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  get waiting(): number {
    return this.#queue.waiting;
  }

  enter(orgId: string): Promise<Disposable> {
    return this.#queue.enter(orgId, AbortSignal.timeout(this.#timeoutMs)).catch(() => {
      throw new ServiceError(
        "no_capacity",
        `The node has too many sandboxes to start, and this one waited ${this.#timeoutMs / 1000} s. Retry shortly.`,
      );
    });
  }
}
