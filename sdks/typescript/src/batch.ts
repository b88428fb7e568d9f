import { KilnboxError } from "./error.ts";
import { type CallOptions, type ConnectionOptions, newIdempotencyKey } from "./http.ts";
import { Sandbox } from "./sandbox.ts";
import type { SandboxSettings } from "./types.ts";

export interface BatchOptions extends SandboxSettings, ConnectionOptions, CallOptions {
  /** 10 unless given. */
  concurrency?: number;
  /** How often an input is tried again after a fault of the infrastructure. 2 unless given. */
  retries?: number;
  /** `done` counts those that failed too. */
  onProgress?(progress: { done: number; failed: number; total: number }): unknown;
}

export type Outcome<Input, Value> = { input: Input; attempts: number; sandboxId?: string } & (
  | { ok: true; value: Value }
  | { ok: false; error: unknown }
);

const LABEL = "kilnbox.batch";
const WAIT_MS = 240_000;
/** If the program is killed, its sandboxes pause when they are idle, and are deleted this much later. */
const ABANDONED_MS = 3_600_000;
const FAULTS = ["connection_failed", "unavailable", "no_capacity", "host_disk_full", "internal", "start_failed"];
/** A sandbox that crashed in another way was brought down by the code that it ran. */
const CRASHES = ["host_lost", "vmm_exit", "unknown"];

const hasCode = (error: unknown, codes: string[]): boolean =>
  error instanceof KilnboxError && codes.includes(error.code);

async function isInfrastructureFault(error: unknown, box: Sandbox | undefined): Promise<boolean> {
  if (!box || !hasCode(error, ["not_running", "sandbox_failed", "interrupted"])) return hasCode(error, FAULTS);
  const info = await box.refresh().catch(() => undefined);
  return !info || (info.failure ? CRASHES.includes(info.failure.kind) : info.recoveredFrom !== null);
}

/**
 * Calls `work` for each input, each time with a new sandbox, and gives the outcomes in the inputs' order. Only a fault of the
 * infrastructure is tried again. An abort deletes every sandbox, and then throws.
 *
 * @example const outcomes = await mapSandboxes(tasks, (box, task) => box.commands.run(task), { fromSnapshot: "prepared" });
 */
export async function mapSandboxes<Input, Value>(
  inputs: Iterable<Input>,
  work: (box: Sandbox, input: Input, options: { signal: AbortSignal }) => Promise<Value>,
  { concurrency = 10, retries = 2, onProgress, signal: outer, ...given }: BatchOptions = {},
): Promise<Outcome<Input, Value>[]> {
  if (!(concurrency >= 1 && retries >= 0))
    throw new RangeError("Give a concurrency of at least 1, and retries of at least 0.");
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, ...(outer ? [outer] : [])]);
  const label = { [LABEL]: newIdempotencyKey() };
  const lifecycle = { pausedTtlMs: ABANDONED_MS, failedTtlMs: 0, ...given.lifecycle };
  const settings = { waitMs: WAIT_MS, ...given, lifecycle, metadata: { ...given.metadata, ...label }, signal };
  const all = [...inputs];
  const waiting = all.entries();
  const outcomes: Outcome<Input, Value>[] = [];
  const progress = { done: 0, failed: 0, total: all.length };
  let running = 0;

  async function create(): Promise<Sandbox> {
    for (;;) {
      const others = running > 0;
      try {
        return await Sandbox.create(settings);
      } catch (error) {
        // The batch's own sandboxes may be what is in the way, and they will end.
        if (!hasCode(error, ["quota_exceeded", "no_capacity"]) || !(others || running > 0)) throw error;
        await new Promise((resolve) => setTimeout(resolve, 1000));
      }
    }
  }

  async function attempt(input: Input, attempts: number): Promise<Outcome<Input, Value>> {
    let box: Sandbox | undefined;
    try {
      box = await create();
      running++;
      return { input, attempts, sandboxId: box.id, ok: true, value: await work(box, input, { signal }) };
    } catch (error) {
      const isFinal = signal.aborted || attempts > retries || !(await isInfrastructureFault(error, box));
      if (isFinal) return { input, attempts, sandboxId: box?.id, ok: false, error };
    } finally {
      await box?.kill().catch(() => {});
      if (box) running--;
    }
    return attempt(input, attempts + 1);
  }

  async function worker(): Promise<void> {
    for (const [index, input] of waiting) {
      const outcome = await attempt(input, 1);
      signal.throwIfAborted();
      outcomes[index] = outcome;
      progress.done++;
      if (!outcome.ok) progress.failed++;
      await onProgress?.({ ...progress });
    }
  }

  signal.throwIfAborted();
  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  try {
    await Promise.race([aborted, Promise.all(Array.from({ length: Math.min(concurrency, all.length) }, worker))]);
    return outcomes;
  } finally {
    stop.abort();
    const { url, apiKey, headers } = given;
    await Sandbox.killAll({ url, apiKey, headers, metadata: label }).catch(() => {});
  }
}
