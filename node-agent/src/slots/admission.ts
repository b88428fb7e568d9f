import { readFileSync, statfsSync } from "node:fs";
import { availableParallelism, freemem, totalmem } from "node:os";
import { ServiceError } from "@kilnbox/errors";
import type { Resources } from "@kilnbox/model";

const MB = 2 ** 20;
const GB = 2 ** 30;
/** Overcommit is a bet that sandboxes use less than they ask for. Below these it is lost, and no more are let in. */
const FLOOR = { memoryMb: 256, diskGb: 2 };

function diskGb(dir: string): { total: number; free: number } {
  const { blocks, bavail, bsize } = statfsSync(dir);
  return { total: (blocks * bsize) / GB, free: (bavail * bsize) / GB };
}

/** The part of the last ten seconds in which some program waited for memory, where the kernel counts that. */
function stalledShare(): number {
  try {
    return Number(/^some avg10=([\d.]+)/.exec(readFileSync("/proc/pressure/memory", "latin1"))?.[1] ?? 0) / 100;
  } catch {
    return 0;
  }
}

/** Decides whether the node can take another sandbox. Redis keeps the same sums to choose a node, but this has the last word. */
export class Admission {
  readonly capacity: Resources;
  readonly #dirs: string[];
  /** The one organization that this node serves, if it is reserved. */
  readonly #orgId: string | undefined;
  // CPU in thousandths, so that sums stay exact.
  readonly #used = { milliCpu: 0, memoryMb: 0, diskGb: 0 };
  #shortage: string | undefined;
  /** From 0 to 1. */
  memoryPressure = 0;

  constructor(
    dataDir: string,
    cacheDir: string,
    { overcommit, orgId }: { overcommit: Resources; orgId: string | undefined },
  ) {
    this.#orgId = orgId;
    this.#dirs = [dataDir, cacheDir];
    const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
    this.capacity = {
      cpu: availableParallelism() * overcommit.cpu,
      memoryMb: Math.floor((memoryBytes / MB) * overcommit.memoryMb),
      diskGb: Math.floor(diskGb(dataDir).total * overcommit.diskGb),
    };
    this.measure();
  }

  get reserved(): Resources {
    return { ...this.#used, cpu: this.#used.milliCpu / 1000 };
  }

  /** Looks at what is really free. It is called on a timer, to keep it off the path of a create. */
  measure(): void {
    this.#shortage = undefined;
    this.memoryPressure = Math.round(100 * Math.min(1, 1 - freemem() / totalmem() + stalledShare())) / 100;
    if (freemem() / MB < FLOOR.memoryMb) this.#shortage = `under ${FLOOR.memoryMb} MB of memory`;
    if (this.#dirs.some((dir) => diskGb(dir).free < FLOOR.diskGb)) this.#shortage = `under ${FLOOR.diskGb} GB of disk`;
  }

  requireOrganization(orgId: string): void {
    if (this.#orgId !== undefined && this.#orgId !== orgId)
      throw new ServiceError("no_capacity", "This node is reserved for another organization. Retry shortly.");
  }

  requireHeadroom(): void {
    if (this.#shortage)
      throw new ServiceError("no_capacity", `The node has ${this.#shortage} free. Delete a sandbox, or retry shortly.`);
  }

  /** All of them or none. */
  admit(...wanted: Resources[]): void {
    this.requireHeadroom();
    for (const each of wanted) this.charge(each, 1);
    const { milliCpu, memoryMb, diskGb } = this.#used;
    if (milliCpu <= this.capacity.cpu * 1000 && memoryMb <= this.capacity.memoryMb && diskGb <= this.capacity.diskGb)
      return;
    for (const each of wanted) this.charge(each, -1);
    throw new ServiceError(
      "no_capacity",
      "The node is full. Pause or delete a sandbox, ask for less, or retry shortly.",
    );
  }

  /** Admits one size in place of another, and gives the undo. Nothing that only shrinks is refused. */
  exchange(wanted: Resources, { inPlaceOf: old }: { inPlaceOf: Resources | undefined }): () => void {
    const shrinks = old && wanted.cpu <= old.cpu && wanted.memoryMb <= old.memoryMb && wanted.diskGb <= old.diskGb;
    const restoreOld = (): void => old && this.charge(old, 1);
    if (old) this.charge(old, -1);
    try {
      if (shrinks) this.charge(wanted, 1);
      else this.admit(wanted);
    } catch (error) {
      restoreOld();
      throw error;
    }
    return () => {
      this.charge(wanted, -1);
      restoreOld();
    };
  }

  requireRoom(...change: Parameters<Admission["exchange"]>): void {
    this.exchange(...change)();
  }

  charge({ cpu, memoryMb, diskGb }: Resources, sign: 1 | -1): void {
    this.#used.milliCpu += sign * Math.round(cpu * 1000);
    this.#used.memoryMb += sign * memoryMb;
    this.#used.diskGb += sign * diskGb;
  }
}
