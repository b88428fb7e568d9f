import { messageOf } from "@kilnbox/errors";
import { encodeIntoCompressedBase64 } from "hdr-histogram-js";
import { addSeconds, type Measure, newHistogram } from "./report.ts";

/** The times of one kind of call. None is ever left out. */
export class Recorder {
  readonly histogram = newHistogram();
  failed = 0;
  readonly #seconds: Measure["seconds"] = {};
  readonly #failures = new Map<string, { count: number; example: string }>();
  readonly #timeoutMs: number;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  /** A failure counts as having taken the whole timeout, so that failing fast can't improve a percentile. */
  add(sinceMs: number, failure?: { error: unknown }): void {
    const ms = Math.max(performance.now() - sinceMs, failure ? this.#timeoutMs : 0);
    this.histogram.recordValue(Math.round(1000 * ms));
    const second = Math.floor((performance.timeOrigin + sinceMs) / 1000);
    const [known, own] = [this.#seconds[second], { count: 1, failures: failure ? 1 : 0, sumMs: ms, maxMs: ms }];
    this.#seconds[second] = known ? addSeconds(known, own) : own;
    if (!failure) return;
    const { error } = failure;
    const code =
      error instanceof Error
        ? "code" in error && typeof error.code === "string"
          ? error.code
          : error.name
        : "unknown";
    const kind = this.#failures.get(code) ?? { count: 0, example: messageOf(error).slice(0, 300) };
    this.#failures.set(code, { ...kind, count: kind.count + 1 });
    this.failed++;
  }

  get measure(): Measure {
    return {
      histogram: encodeIntoCompressedBase64(this.histogram),
      seconds: this.#seconds,
      failures: Object.fromEntries(this.#failures),
    };
  }
}
