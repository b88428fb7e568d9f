import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "./logger.ts";

/** However slow a job gets, it leaves most of the time to the service's other work. */
const REST_FOR_EACH_MS = 3;
const MAX_REST_FACTOR = 3;

/** Runs a job until the signal, one round at a time. A round that fails is logged, and followed by the next. */
export async function repeat(
  job: string,
  period: number | (() => number),
  { signal, log }: { signal: AbortSignal; log: Logger },
  round: () => Promise<void>,
): Promise<void> {
  while (!signal.aborted) {
    const before = performance.eventLoopUtilization();
    await round().catch((err: unknown) => log.warn({ err, job }, "a round failed"));
    const everyMs = typeof period === "number" ? period : period();
    const restMs = Math.min(
      REST_FOR_EACH_MS * performance.eventLoopUtilization(before).active,
      MAX_REST_FACTOR * everyMs,
    );
    await sleep(Math.max(everyMs, restMs), undefined, { signal }).catch(() => {});
  }
}
