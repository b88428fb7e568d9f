import { readFileSync } from "node:fs";
import { type Logger, repeat } from "@kilnbox/telemetry";
import { type DiskSpace, ENOUGH_ABOVE_BYTES, SHORT_BELOW_BYTES } from "../host/disk-space.ts";
import type { Instance } from "../instances/instance.ts";
import type { Sandbox } from "./sandbox.ts";
import { stopAndSave } from "./stop.ts";
import { NO_SPACE, suspend } from "./suspend.ts";

/** The more room there is, the longer the wait: as long as filling it would take at this rate, which no disk reaches. */
const MEASURE = { minMs: 100, maxMs: 1000, bytesPerMs: 30 * 2 ** 20 };
const SWEEP_EVERY_MS = 250;
/** A disk can fill and empty again between two measurements, so one sandbox in turn is checked this often. */
const SPOT_CHECK_EVERY_MS = 2000;
/** What a microVM may still add to its disks while the node is short. */
const ALLOWANCE_BYTES = 16 * 2 ** 20;

interface Options {
  diskSpace: DiskSpace;
  sandboxes(): Sandbox[];
  /** The node has become short of disk, or has enough again. */
  onChange(): void;
  log: Logger;
}

const hostUnwrittenBytes = (): number =>
  [...readFileSync("/proc/meminfo", "latin1").matchAll(/^(?:Dirty|Writeback): +(\d+)/gm)].reduce(
    (sum, [, kibibytes]) => sum + 1024 * Number(kibibytes),
    0,
  );

/**
 * Keeps a full host disk from damaging sandboxes. While the node is short it suspends every container, whose file system would
 * break on a refused write, and each microVM that goes on writing. Their own timers resume them once there is room.
 */
export class DiskWatch {
  readonly #options: Options;
  readonly #stop = new AbortController();
  readonly #jobs: Promise<void>[];
  /** Those that have a check waiting for its turn. */
  readonly #checking = new Set<Sandbox>();
  #sizesWhenShort = new WeakMap<Instance, number>();
  #measured = false;
  #nextSpot = 0;
  #waitMs = MEASURE.minMs;

  constructor(options: Options) {
    this.#options = options;
    const running = { signal: this.#stop.signal, log: options.log };
    this.#jobs = [
      repeat(
        "measure disk",
        () => this.#waitMs,
        running,
        () => this.#measure(),
      ),
      repeat(
        "suspend writers",
        () => Math.max(SWEEP_EVERY_MS, this.#waitMs),
        running,
        async () => {
          if (options.diskSpace.short) this.#sweep();
        },
      ),
      repeat("check a disk", SPOT_CHECK_EVERY_MS, running, async () => this.#spotCheck()),
    ];
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#jobs);
  }

  async #measure(): Promise<void> {
    const { diskSpace, onChange, log } = this.#options;
    const [free, wanted] = [diskSpace.freeBytes, diskSpace.short ? ENOUGH_ABOVE_BYTES : SHORT_BELOW_BYTES];
    // The host's total is quick to read, and includes the containers' part.
    const room = free - hostUnwrittenBytes() - wanted;
    this.#waitMs = Math.min(MEASURE.maxMs, Math.max(MEASURE.minMs, room / MEASURE.bytesPerMs));
    const short = room < 0 && free - this.#containersUnwrittenBytes() < wanted;
    if (short === diskSpace.short && this.#measured) return;
    const changed = short !== diskSpace.short;
    this.#measured = true;
    this.#sizesWhenShort = new WeakMap();
    const adjusted = short ? diskSpace.becomeShort() : diskSpace.becomeEnough();
    if (changed) {
      if (short) log.error({ freeBytes: free }, "the node is short of disk, so it suspends sandboxes that write");
      else log.info({ freeBytes: free }, "the node has enough disk again");
      this.#sweep();
      onChange();
    }
    await adjusted;
  }

  #containersUnwrittenBytes(): number {
    const containers = this.#options
      .sandboxes()
      .flatMap(({ instance }) => (instance?.runtime.capabilities.waitsForSpace === false ? instance : []));
    return containers.reduce((sum, { slot }) => sum + slot.cgroup.unwrittenBytes(), 0);
  }

  #sweep(): void {
    for (const sandbox of this.#options.sandboxes()) this.#check(sandbox);
  }

  #spotCheck(): void {
    const running = this.#options.sandboxes().filter(({ instance }) => instance);
    const sandbox = running[this.#nextSpot++ % running.length];
    if (sandbox) this.#check(sandbox);
  }

  #check(sandbox: Sandbox): void {
    if (!sandbox.instance || this.#checking.has(sandbox)) return;
    this.#checking.add(sandbox);
    void this.#tend(sandbox, sandbox.instance)
      .catch((err: unknown) => {
        // One that has been paused or deleted meanwhile can't be asked, and needn't be.
        if (sandbox.instance)
          this.#options.log.warn({ err, sandboxId: sandbox.spec.id }, "a sandbox's disk could not be checked");
      })
      .then(() => this.#checking.delete(sandbox));
  }

  /** It looks first, and takes the sandbox's lock only if there is something to do, so that no call waits for a check. */
  async #tend(sandbox: Sandbox, instance: Instance): Promise<void> {
    const { runtime, handle } = instance;
    const { diskSpace } = this.#options;
    if (diskSpace.short && (!runtime.capabilities.waitsForSpace || (await this.#hasGrown(instance))))
      return waitForSpace(sandbox, instance);
    const state = await handle.checkDisk({ flush: false });
    if (state === "waiting") await waitForSpace(sandbox, instance);
    if (state === "failed") await salvage(sandbox, instance);
  }

  async #hasGrown(instance: Instance): Promise<boolean> {
    const size = (await instance.handle.stats()).diskBytes;
    const first = this.#sizesWhenShort.get(instance) ?? size;
    this.#sizesWhenShort.set(instance, first);
    return size - first > ALLOWANCE_BYTES;
  }
}

/** Suspends this instance of the sandbox's, and writes out what the host has cached for it while there is still room. */
function waitForSpace(sandbox: Sandbox, instance: Instance): Promise<void> {
  return sandbox.call(undefined, async () => {
    if (sandbox.instance !== instance) return;
    await suspend(sandbox, NO_SPACE);
    // A guest that waits for space has nothing cached on the host, and can't be asked while it is frozen.
    if (instance.runtime.capabilities.waitsForSpace) return;
    const state = sandbox.settled;
    if (state.phase === "suspended" && (await instance.handle.checkDisk({ flush: true })) === "failed")
      await stopAndSave(sandbox, state, { memory: false, salvage: true });
  });
}

/** For a guest whose disk has failed: ends its processes, and keeps the disk to boot from. */
function salvage(sandbox: Sandbox, instance: Instance): Promise<void> {
  return sandbox.call(undefined, async () => {
    if (sandbox.instance === instance)
      await stopAndSave(sandbox, { phase: "running", instance }, { memory: false, salvage: true });
  });
}
