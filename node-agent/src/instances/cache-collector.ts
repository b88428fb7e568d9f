import { repeat } from "@kilnbox/telemetry";
import { freeBytes } from "../host/disk-space.ts";
import type { Host } from "../host/host.ts";
import type { Runtimes } from "../runtimes/runtimes.ts";
import type { Slots } from "../slots/slots.ts";
import type { LocalStates } from "../storage/saved-states.ts";

const LOOK_EVERY_MS = 2000;
const COLLECT_EVERY_MS = { usually: 300_000, whenTight: 10_000 };
/** Well above the point at which the node refuses sandboxes, so that what it merely has cached never causes that. */
const TIGHT_BELOW_BYTES = 4 * 2 ** 30;

interface Options {
  host: Host;
  slots: Slots;
  savedStates: LocalStates;
  runtimes: Runtimes;
}

/** Removes unused templates and images from the cache: from time to time, when one has been added, and when its disk is tight. */
export function collectCache({ host, slots, savedStates, runtimes }: Options): {
  /** Removes every organization's images and templates that nothing uses, now. */
  dropTenants(): Promise<void>;
  close(): Promise<void>;
} {
  const stop = new AbortController();
  let collectedAtMs = Number.NEGATIVE_INFINITY;
  host.pins.onGrowth = () => {
    collectedAtMs = Number.NEGATIVE_INFINITY;
  };
  // In this order: a guest that is paused meanwhile is seen in one or the other, and one that resumes pins its template.
  const findNeeded = async (): Promise<string[]> => [...(await slots.pinned()), ...(await savedStates.pinned())];
  async function collect(keep: Parameters<Host["pins"]["collect"]>[1]): Promise<void> {
    await host.pins.collect(findNeeded, keep);
    for (const runtime of runtimes.all) await runtime.collect?.();
  }
  const running = repeat("collect the cache", LOOK_EVERY_MS, { signal: stop.signal, log: host.log }, async () => {
    const tight = freeBytes(host.assets.dirs.cacheDir) < TIGHT_BELOW_BYTES;
    if (performance.now() - collectedAtMs < COLLECT_EVERY_MS[tight ? "whenTight" : "usually"]) return;
    collectedAtMs = performance.now();
    await collect({ keepIdle: !tight });
  });
  return {
    dropTenants: () => collect({ keepTenants: false }),
    close() {
      stop.abort();
      return running;
    },
  };
}
