import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "@kilnbox/errors";
import type { Testbed } from "../testbed/testbed.ts";
import { Observer } from "./observer.ts";

const HANG_MS = 120_000;
const PATIENCE_MS = 120_000;
/** What a caller may be told while there are faults, and can do nothing about but try again. */
const PASSING = ["unavailable", "connection_failed", "no_capacity", "not_ready", "interrupted"];

export const isPassing = (error: unknown): boolean => hasCode(error, ...PASSING);

/** One seed's run: what has been done to the fleet, and what has been found wrong. */
export class Trial implements Disposable {
  readonly bed: Testbed;
  readonly seed: number;
  readonly signal: AbortSignal;
  readonly observer: Observer;
  readonly problems = new Set<string>();
  readonly faults: { atMs: number; what: string }[] = [];
  /** Sandboxes whose VMM was killed. */
  readonly shot = new Set<string>();
  readonly calls = { answered: 0, refused: 0, slowestMs: 0 };
  readonly #startedMs = performance.now();

  constructor(bed: Testbed, seed: number, signal: AbortSignal) {
    this.bed = bed;
    this.seed = seed;
    this.signal = signal;
    this.observer = new Observer(bed, (problem) => this.problems.add(problem));
  }

  note(what: string): void {
    this.faults.push({ atMs: Math.round(performance.now() - this.#startedMs), what });
  }

  sleep(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.signal });
  }

  /** A call to the API, which must end. */
  async call<T>(what: string, make: (options: { signal: AbortSignal }) => Promise<T>): Promise<T> {
    const [startedMs, hung] = [performance.now(), AbortSignal.timeout(HANG_MS)];
    try {
      const result = await make({ signal: AbortSignal.any([hung, this.signal]) });
      this.calls.answered++;
      return result;
    } catch (error) {
      this.calls.refused++;
      throw hung.aborted ? new Error(`A call to ${what} hung for ${HANG_MS / 1000} s.`) : error;
    } finally {
      this.calls.slowestMs = Math.max(this.calls.slowestMs, Math.round(performance.now() - startedMs));
    }
  }

  /** Makes it again for as long as it is refused for a passing reason. */
  async insist<T>(what: string, make: (options: { signal: AbortSignal }) => Promise<T>): Promise<T> {
    for (const deadlineMs = performance.now() + PATIENCE_MS; ; await this.sleep(300)) {
      try {
        return await this.call(what, make);
      } catch (error) {
        if (!isPassing(error)) throw error;
        if (performance.now() > deadlineMs)
          throw new Error(`The fleet goes on refusing to ${what}. ${messageOf(error)}`);
      }
    }
  }

  [Symbol.dispose](): void {
    this.observer[Symbol.dispose]();
  }
}
