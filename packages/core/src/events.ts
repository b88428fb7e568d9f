import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "@kilnbox/errors";
import type { Ledger } from "@kilnbox/ledger";
import { LIMITS } from "@kilnbox/model";
import type { Caller } from "./caller.ts";

const POLL_MS = 250;

type EventLog = Ledger["events"];
type Numbered = Awaited<ReturnType<EventLog["after"]>>[number];

export interface EventQuery {
  /** The number of the last event that was read. Without it, only new events are given. */
  after?: number;
  follow: boolean;
  /** Or a name. */
  sandboxId?: string;
  metadata?: Record<string, string>;
}

/** The streams of lifecycle events that are open on one gateway. */
export class EventStreams {
  readonly #log: EventLog;
  readonly #openByOrg = new Map<string, number>();

  constructor(log: EventLog) {
    this.#log = log;
  }

  /** The first item has no event, and gives the number that the stream starts after. */
  async *follow(
    { org, signal }: Caller,
    query: EventQuery,
  ): AsyncGenerator<Numbered | { number: number; event?: undefined }> {
    using _place = this.#takePlace(org.id);
    const labels = Object.entries(query.metadata ?? {});
    let after = query.after ?? (await this.#log.lastNumber());
    yield { number: after };
    for (;;) {
      const found = await this.#log.after(org.id, after);
      for (const { number, event } of found) {
        after = number;
        if (
          (!query.sandboxId || (event.sandboxId && [event.sandboxId, event.name].includes(query.sandboxId))) &&
          labels.every(([label, value]) => event.metadata[label] === value)
        )
          yield { number, event };
      }
      if (found.length === 0 && !query.follow) return;
      await sleep(found.length > 0 ? 0 : POLL_MS, undefined, { signal });
    }
  }

  #takePlace(orgId: string): Disposable {
    const count = (change: number): void => {
      const open = (this.#openByOrg.get(orgId) ?? 0) + change;
      if (open > 0) this.#openByOrg.set(orgId, open);
      else this.#openByOrg.delete(orgId);
    };
    if ((this.#openByOrg.get(orgId) ?? 0) >= LIMITS.maxEventStreams)
      throw new ServiceError(
        "rate_limited",
        `An organization may have ${LIMITS.maxEventStreams} event streams on a gateway. Close one.`,
      );
    count(1);
    return { [Symbol.dispose]: () => count(-1) };
  }
}
