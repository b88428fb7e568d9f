import { derivedId, HOUR_MS, type LifecycleEvent, type Reading, type Terms, type UsageEntry } from "@kilnbox/model";
import type { Counters, OpenInterval, Outbox } from "./outbox.ts";

export interface Clocks {
  bootId: string;
  /** Since the host booted. Nothing steps it. */
  uptimeMs(): number;
  wallMs(): number;
}

/** What something is used as now. */
export interface Use {
  terms: Terms;
  gaugeId?: string;
  /** Its gauge's totals now. */
  counters?: Counters;
}

export interface Told {
  event: Omit<LifecycleEvent, "atMs">;
  traceparent?: string;
}

export const NOTHING: Counters = { cpuUs: 0, egressBytes: 0 };

const TOLERANCE_MS = 2000;
/** The wall clock is followed forward once it has been ahead for so long that this was a correction, and no slip. */
const FOLLOW_AFTER_MS = 600_000;

const greater = (a: Counters, b: Counters): Counters => ({
  cpuUs: Math.max(a.cpuUs, b.cpuUs),
  egressBytes: Math.max(a.egressBytes, b.egressBytes),
});

const readingOf = ({ id, startMs, atStart }: OpenInterval, atMs: number, now: Counters): Reading => ({
  id,
  durationMs: atMs - startMs,
  cpuUs: now.cpuUs - atStart.cpuUs,
  egressBytes: now.egressBytes - atStart.egressBytes,
});

/**
 * Cuts what a node runs and stores into usage intervals. The node's time is its host's uptime plus an anchor, so a step of the wall
 * clock changes no length, and it never goes back. It stands where the last agent left it until `carryOn`.
 */
export class Intervals {
  readonly #outbox: Outbox;
  readonly #clocks: Clocks;
  #anchorMs: number | undefined;
  #aheadSinceMs: number | undefined;

  constructor(outbox: Outbox, clocks: Clocks) {
    this.#outbox = outbox;
    this.#clocks = clocks;
    if (!outbox.clock) outbox.change({ atMs: clocks.wallMs() });
  }

  /** What is still open was in use all the while that no agent ran, unless the host has restarted. */
  carryOn(): void {
    const { clock } = this.#outbox;
    if (clock?.bootId === this.#clocks.bootId) this.#anchorMs = clock.anchorMs;
    if (this.#anchorMs === undefined || this.offsetMs > TOLERANCE_MS) this.#anchor();
  }

  get nowMs(): number {
    return Math.max(this.#outbox.atMs, this.#anchorMs === undefined ? 0 : this.#anchorMs + this.#clocks.uptimeMs());
  }

  /** How far the wall clock is ahead of the node's time. */
  get offsetMs(): number {
    return this.#clocks.wallMs() - this.nowMs;
  }

  /** Ends the resource's usage interval if it has one, with its gauge at `last`, and begins the next if it is still in use. */
  turn(resourceId: string, last: Counters | undefined, next: Use | undefined, told?: Told): void {
    let atMs = this.nowMs;
    const old = this.#cutAtHours(resourceId, atMs, last);
    // Never of no length, or what was measured in it would have no time to belong to.
    if (old) atMs = Math.max(atMs, old.startMs + 1);
    const counters = old ? greater(old.seen, last ?? NOTHING) : NOTHING;
    const carried = old?.gaugeId === next?.gaugeId ? counters : NOTHING;
    this.#replace(
      old && { old, atMs, counters },
      next && { ...next, atMs, counters: greater(carried, next.counters ?? NOTHING) },
      {
        atMs,
        posted: told ? [{ ...told, event: { ...told.event, atMs } }] : [],
      },
    );
  }

  /** For an event that changes no usage interval. */
  post(told: Told): void {
    const atMs = this.nowMs;
    this.#replace(undefined, undefined, { atMs, posted: [{ ...told, event: { ...told.event, atMs } }] });
  }

  /** Takes the gauges' totals, by their ids, and gives every open usage interval's up to now. */
  tick(gauges: ReadonlyMap<string, Counters>): { throughMs: number; readings: Reading[] } {
    const atMs = this.nowMs;
    const seen: [string, number, number][] = [];
    for (const [resourceId, { gaugeId = "" }] of [...this.#outbox.open]) {
      const last = this.#cutAtHours(resourceId, atMs, gauges.get(gaugeId))?.seen ?? NOTHING;
      const { cpuUs, egressBytes } = greater(last, gauges.get(gaugeId) ?? NOTHING);
      if (cpuUs > last.cpuUs || egressBytes > last.egressBytes) seen.push([resourceId, cpuUs, egressBytes]);
    }
    this.#outbox.change({ atMs, seenAtMs: atMs, seen });
    this.#followWallClock();
    const throughMs = this.#outbox.atMs;
    return {
      throughMs,
      readings: [...this.#outbox.open.values()].map((each) => readingOf(each, throughMs, each.seen)),
    };
  }

  /** What the gauge has added since it was last seen is spread evenly up to `toMs`. */
  #cutAtHours(resourceId: string, toMs: number, counters = NOTHING): OpenInterval | undefined {
    for (;;) {
      const old = this.#outbox.open.get(resourceId);
      const atMs = old ? old.startMs - (old.startMs % HOUR_MS) + HOUR_MS : toMs;
      if (!old || atMs >= toMs) return old;
      const [fromMs, end] = [Math.min(atMs, Math.max(old.startMs, this.#outbox.seenAtMs)), greater(old.seen, counters)];
      const between = (name: keyof Counters): number =>
        old.seen[name] + Math.floor((end[name] - old.seen[name]) * ((atMs - fromMs) / (toMs - fromMs)));
      const cut = { atMs, counters: { cpuUs: between("cpuUs"), egressBytes: between("egressBytes") } };
      this.#replace({ old, ...cut }, { terms: old.terms, gaugeId: old.gaugeId, ...cut }, { atMs });
    }
  }

  #followWallClock(): void {
    if (this.offsetMs <= TOLERANCE_MS) this.#aheadSinceMs = undefined;
    else this.#aheadSinceMs ??= this.nowMs;
    if (this.nowMs - (this.#aheadSinceMs ?? this.nowMs) >= FOLLOW_AFTER_MS) this.#anchor();
  }

  /** Moves the node's time on to the wall clock's. The gap that this leaves is in no usage interval. */
  #anchor(): void {
    const [endMs, { bootId, uptimeMs, wallMs }] = [this.nowMs, this.#clocks];
    const open = [...this.#outbox.open.keys()].flatMap((resourceId) => this.#cutAtHours(resourceId, endMs) ?? []);
    // All end before the time moves, and begin after it, so that a crash in between bills no gap.
    for (const old of open) this.#replace({ old, atMs: endMs, counters: old.seen }, undefined, { atMs: endMs });
    const atMs = Math.max(wallMs(), endMs + 1);
    this.#anchorMs = atMs - uptimeMs();
    this.#outbox.change({ clock: { bootId, anchorMs: this.#anchorMs }, atMs });
    for (const { terms, gaugeId, seen } of open)
      this.#replace(undefined, { terms, gaugeId, atMs, counters: seen }, { atMs });
  }

  #replace(
    end: { old: OpenInterval; atMs: number; counters: Counters } | undefined,
    begin: (Use & { atMs: number; counters: Counters }) | undefined,
    { atMs, posted = [] }: { atMs: number; posted?: UsageEntry[] },
  ): void {
    // An agent that has to cut an hour again then makes the same usage interval, and not a second one.
    const opened = begin && {
      id: derivedId("u", begin.terms.resourceId, String(begin.atMs)),
      startMs: begin.atMs,
      terms: begin.terms,
    };
    this.#outbox.change({
      atMs,
      ended: end?.old.terms.resourceId,
      began: opened && { ...opened, gaugeId: begin.gaugeId, atStart: begin.counters, seen: begin.counters },
      posted: [
        ...(end ? [{ closed: readingOf(end.old, end.atMs, end.counters) }] : []),
        ...(opened ? [{ opened }] : []),
        ...posted,
      ],
    });
  }
}
