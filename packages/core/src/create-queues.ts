import { setTimeout as sleep } from "node:timers/promises";
import type { Directory } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { LIMITS, newId } from "@kilnbox/model";

/** The wait between two tries of the first in a queue doubles from the first of these to the second. */
const [FIRST_POLL_MS, MAX_POLL_MS] = [5, 100];

export interface Ticket {
  orgId: string;
  /** Creates that need the same room share a queue. */
  queue: string;
  sinceMs: number;
  untilMs: number;
  signal: AbortSignal;
}

interface Waiter {
  sinceMs: number;
  becomeFirst(): void;
}

const isLackOfRoom = (error: unknown): boolean => hasCode(error, "quota_exceeded", "no_capacity");

/** Has creates wait their turn for quota or capacity. Only a gateway's first in each queue asks Redis, however many wait behind it. */
export class CreateQueues {
  readonly #directory: Directory;
  readonly #gatewayId = newId("w");
  readonly #queues = new Map<string, Waiter[]>();
  readonly #counts = new Map<string, number>();

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  /** Calls `reserve` until it finds room. When the time is up it is called once more, so that the caller gets the true refusal. */
  async inTurn<T>(ticket: Ticket, reserve: () => Promise<T>): Promise<T> {
    const { orgId, queue, sinceMs, untilMs, signal } = ticket;
    const place = { orgId, queue, gatewayId: this.#gatewayId };
    const [key, count] = [`${orgId}/${queue}`, this.#counts.get(orgId) ?? 0];
    if (count >= LIMITS.maxWaitingCreates)
      throw new ServiceError("quota_exceeded", `${count} of your creates are waiting already. Start fewer at once.`);
    const waiters = this.#queues.get(key) ?? [];
    const turn = new AbortController();
    const waiter = { sinceMs, becomeFirst: () => turn.abort() };
    // One that a node has refused comes back with its old time, and goes ahead of all but the one that is being served.
    const later = waiters.findLastIndex((other, index) => index === 0 || other.sinceMs <= sinceMs) + 1;
    waiters.splice(later, 0, waiter);
    this.#queues.set(key, waiters);
    this.#counts.set(orgId, count + 1);
    try {
      if (later > 0)
        await sleep(untilMs - Date.now(), undefined, { signal: AbortSignal.any([signal, turn.signal]) }).catch(
          () => {},
        );
      for (let pollMs = FIRST_POLL_MS; waiters[0] === waiter && Date.now() < untilMs; pollMs *= 2) {
        signal.throwIfAborted();
        try {
          if (await this.#directory.quotas.takeTurn({ ...place, sinceMs })) return await reserve();
        } catch (error) {
          if (!isLackOfRoom(error)) throw error;
        }
        await sleep(Math.min(pollMs, MAX_POLL_MS), undefined, { signal });
      }
      signal.throwIfAborted();
      return await reserve();
    } finally {
      this.#leave(key, waiters, waiter, place);
    }
  }

  #leave(
    key: string,
    waiters: Waiter[],
    waiter: Waiter,
    place: { orgId: string; queue: string; gatewayId: string },
  ): void {
    const [wasFirst, count] = [waiters[0] === waiter, (this.#counts.get(place.orgId) ?? 1) - 1];
    waiters.splice(waiters.indexOf(waiter), 1);
    if (count > 0) this.#counts.set(place.orgId, count);
    else this.#counts.delete(place.orgId);
    if (!wasFirst) return;
    waiters[0]?.becomeFirst();
    if (waiters.length > 0) return;
    this.#queues.delete(key);
    // If this fails, the place is lost in a few seconds anyway.
    this.#directory.quotas.takeTurn(place).catch(() => {});
  }
}
