import { hasCode } from "@kilnbox/errors";
import type { MeasureSandboxResponse, ResourceSample } from "@kilnbox/proto";
import { type Logger, repeat } from "@kilnbox/telemetry";
import type { Instance } from "../instances/instance.ts";
import { type LinkBytes, readLinks } from "../metering/gauges.ts";
import type { UsageRecorder } from "../metering/recorder.ts";
import { linkOf } from "../network/addresses.ts";
import type { Slot } from "../slots/slots.ts";
import type { Sandbox } from "./sandbox.ts";

const SAMPLE_EVERY_MS = 10_000;
/** An hour's. */
const MAX_SAMPLES = 360;
/** In vCPUs. A guest that has used less has changed nothing, and isn't woken to be asked. */
const IDLE_BELOW = 0.005;
const ANSWER_TIMEOUT_MS = 2000;
const AT_ONCE = 32;

type Used = Pick<ResourceSample, "memoryUsedBytes" | "memoryCacheBytes" | "diskUsedBytes">;

/** The host's counters for a slot, as they stood at the last sample. */
interface Mark extends LinkBytes {
  slot: Slot;
  atMs: number;
  cpuUs: number;
  rates?: Pick<MeasureSandboxResponse, "sentBytesPerSecond" | "receivedBytesPerSecond">;
}

/** Gives nothing if the guest has been paused or has ended meanwhile. */
async function askGuest({ guest, runtime, handle }: Instance, signal: AbortSignal): Promise<Used | undefined> {
  try {
    const used = await guest.measure(signal);
    // A guest that shares the host's kernel leaves this to the host.
    return runtime.capabilities.ownKernel ? used : { ...used, memoryUsedBytes: (await handle.stats()).memoryBytes };
  } catch (error) {
    if (hasCode(error, "interrupted", "ENOENT")) return undefined;
    throw error;
  }
}

/** What sandboxes use, now and over the last hour that they ran. The history is in memory alone. */
export class SandboxMetrics {
  readonly #usage: UsageRecorder;
  readonly #histories = new WeakMap<Sandbox, { mark?: Mark; samples: ResourceSample[] }>();

  constructor(usage: UsageRecorder) {
    this.#usage = usage;
  }

  /** Empty unless it is running. */
  async now(sandbox: Sandbox, signal: AbortSignal): Promise<Partial<MeasureSandboxResponse>> {
    const [{ instance }, { mark } = {}] = [sandbox, this.#histories.get(sandbox)];
    const used = instance && (await askGuest(instance, signal));
    if (!instance || !used) return {};
    return { ...used, ...(mark?.slot === instance.slot && mark.rates), cpuUsed: this.#usage.cpuUsedBy(instance.slot) };
  }

  /** Oldest first. */
  history(sandbox: Sandbox): ResourceSample[] {
    return this.#histories.get(sandbox)?.samples ?? [];
  }

  keepHistory(all: () => Sandbox[], options: { signal: AbortSignal; log: Logger }): Promise<void> {
    return repeat("sample sandboxes", SAMPLE_EVERY_MS, options, async () => {
      const [sandboxes, links] = [all(), readLinks()];
      // One that ends or doesn't answer goes without this sample.
      for (let at = 0; at < sandboxes.length; at += AT_ONCE)
        await Promise.allSettled(sandboxes.slice(at, at + AT_ONCE).map((each) => this.#sample(each, links)));
    });
  }

  async #sample(sandbox: Sandbox, links: Map<string, LinkBytes>): Promise<void> {
    const { instance } = sandbox;
    if (!instance) return;
    const [{ slot }, { mark: before, samples = [] } = {}] = [instance, this.#histories.get(sandbox)];
    const link = links.get(linkOf(slot.number)) ?? { sentBytes: 0, receivedBytes: 0 };
    const mark: Mark = { slot, atMs: Date.now(), cpuUs: slot.cgroup.usedCpuUs(), ...link };
    // Kept until the guest has answered, so that there is no moment without them.
    if (before?.slot === slot) mark.rates = before.rates;
    this.#histories.set(sandbox, { mark, samples });
    if (before?.slot !== slot) return;
    const cpuUsed = Math.max(0, Math.round((mark.cpuUs - before.cpuUs) / (mark.atMs - before.atMs)) / 1000);
    const unchanged = cpuUsed < IDLE_BELOW ? samples.at(-1) : undefined;
    const used = unchanged ?? (await askGuest(instance, AbortSignal.timeout(ANSWER_TIMEOUT_MS)));
    if (!used) return;
    const [sentBytes, receivedBytes] = [mark.sentBytes - before.sentBytes, mark.receivedBytes - before.receivedBytes];
    const seconds = (mark.atMs - before.atMs) / 1000;
    mark.rates = { sentBytesPerSecond: sentBytes / seconds, receivedBytesPerSecond: receivedBytes / seconds };
    if (samples.push({ ...used, atMs: mark.atMs, cpuUsed, sentBytes, receivedBytes }) > MAX_SAMPLES) samples.shift();
  }
}
