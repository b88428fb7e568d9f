import { readFileSync } from "node:fs";
import { chown, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { set, unless } from "./cgroup-files.ts";
import { killAllIn, removeCgroup } from "./cgroup-removal.ts";
import type { CgroupRoot } from "./cgroup-root.ts";
import type { DeviceLimit, JailSpec } from "./launcher.ts";
import { pollUntil } from "./retry.ts";

const DELEGATED_TO_GUESTS = "+cpu +memory +pids";
export const DELEGATED = `${DELEGATED_TO_GUESTS} +io`;
const PERIOD_US = 100_000;
const FREEZE_TIMEOUT_MS = 60_000;

/** The part of its cgroup that a container may divide up. The limits are on the level above, out of its reach. */
export const CONTAINER_CGROUP = "box";

/** How fast one sandbox may write to its disks. */
export interface WriteLimit {
  bytesPerSecond: number;
  operationsPerSecond: number;
}

/** One instance's cgroup, under either version. */
export class Cgroup {
  readonly name: string;
  readonly #unified: boolean;
  readonly #dirs: { controller: string; mountName: string; dir: string }[];

  constructor(root: CgroupRoot, name: string) {
    this.name = name;
    this.#unified = root.version === 2;
    const parents = root.version === 1 ? root.hierarchies : [{ controller: "unified", mountName: "", dir: root.dir }];
    this.#dirs = parents.map((parent) => ({ ...parent, dir: join(parent.dir, name) }));
  }

  #file(controller: string, name: string): string {
    return join(this.#dirs.find((each) => this.#unified || each.controller === controller)?.dir ?? "", name);
  }

  async create({ memoryMb, tasks }: { memoryMb: number; tasks: number }): Promise<void> {
    await Promise.all(this.#dirs.map(({ dir }) => mkdir(dir, { recursive: true })));
    const swap = this.#unified ? "memory.swap.max" : "memory.swappiness";
    await Promise.all([
      this.limitMemory(memoryMb),
      set(this.#file("memory", swap), 0).catch(unless("ENOENT")),
      set(this.#file("pids", "pids.max"), tasks),
    ]);
  }

  async limitMemory(memoryMb: number): Promise<void> {
    await set(this.#file("memory", this.#unified ? "memory.max" : "memory.limit_in_bytes"), memoryMb * 2 ** 20);
  }

  /** Its share of a busy host, where 1 is what a sandbox of one vCPU gets. */
  async weigh(share: number): Promise<void> {
    if (this.#unified) await set(this.#file("cpu", "cpu.weight"), Math.max(1, Math.round(100 * share)));
    else await set(this.#file("cpu", "cpu.shares"), Math.max(2, Math.round(1024 * share)));
  }

  async throttle(cpu: number): Promise<void> {
    const quota = Math.round(cpu * PERIOD_US);
    if (this.#unified) await set(this.#file("cpu", "cpu.max"), `${quota} ${PERIOD_US}`);
    // Version 1 refuses a quota above its parent's, and in that case the parent's already holds.
    else await set(this.#file("cpu", "cpu.cfs_quota_us"), quota).catch(unless("EINVAL"));
  }

  /** Gives 0 once it has been removed. */
  usedCpuUs(): number {
    const counting = this.#dirs.some(({ controller }) => controller === "cpuacct") ? "cpuacct" : "cpu";
    try {
      const text = readFileSync(this.#file(counting, this.#unified ? "cpu.stat" : "cpuacct.usage"), "latin1");
      return Number(this.#unified ? /^usage_usec (\d+)/m.exec(text)?.[1] : BigInt(text) / 1000n);
    } catch (error) {
      return unless("ENOENT", "ENODEV")(error) ?? 0;
    }
  }

  /** Without the files that it merely has cached. */
  async usedMemoryBytes(): Promise<number> {
    const stat = await readFile(this.#file("memory", "memory.stat"), "latin1");
    const lines = stat.matchAll(this.#unified ? /^(?:anon|shmem) (\d+)/gm : /^total_(?:rss|shmem) (\d+)/gm);
    return [...lines].reduce((sum, [, bytes]) => sum + Number(bytes), 0);
  }

  /** What it has written to files that hasn't reached their disk yet. Gives 0 once it has been removed. */
  unwrittenBytes(): number {
    try {
      const stat = readFileSync(this.#file("memory", "memory.stat"), "latin1");
      const lines = stat.matchAll(/^(?:file|total)_(?:dirty|writeback) (\d+)/gm);
      return [...lines].reduce((sum, [, bytes]) => sum + Number(bytes), 0);
    } catch (error) {
      return unless("ENOENT", "ENODEV")(error) ?? 0;
    }
  }

  /** For a jailed program that watches what the cgroup uses. */
  usageFiles(): { memoryStat: string; taskCount: string; oomKills: string } {
    return {
      memoryStat: this.#file("memory", "memory.stat"),
      taskCount: this.#file("pids", "pids.current"),
      oomKills: this.#file("memory", this.#unified ? "memory.events" : "memory.oom_control"),
    };
  }

  /** How many of its processes the kernel has killed for want of memory, and how many tasks it has refused. */
  async limitsHit(): Promise<{ oomKills: number; refusedTasks: number }> {
    const count = async (file: string, name: string): Promise<number> =>
      Number(new RegExp(`^${name} (\\d+)`, "m").exec(await readFile(file, "latin1"))?.[1] ?? 0);
    return {
      oomKills: await count(this.usageFiles().oomKills, "oom_kill"),
      refusedTasks: await count(this.#file("pids", "pids.events"), "max"),
    };
  }

  /** How the jail puts a program here. */
  membership(): Pick<NonNullable<JailSpec["confine"]>, "unifiedCgroup" | "legacyCgroups"> {
    const dirs = this.#dirs.map(({ dir }) => dir);
    return this.#unified ? { unifiedCgroup: dirs[0] } : { legacyCgroups: dirs };
  }

  /** Shows runc this cgroup as if it were the root, and gives the guest agent the part below that. */
  async delegate(uid: number): Promise<{ binds: JailSpec["binds"]; trees: { name: string; dir: string }[] }> {
    if (this.#unified) await set(this.#file("", "cgroup.subtree_control"), DELEGATED_TO_GUESTS);
    const owned = this.#unified ? ["", "cgroup.procs", "cgroup.subtree_control"] : ["", "tasks"];
    const trees = this.#dirs
      .filter(({ controller }) => !["devices", "freezer", "cpuacct", "blkio"].includes(controller))
      .map(({ controller, dir }) => ({ name: controller, dir: join(dir, CONTAINER_CGROUP) }));
    await Promise.all(
      trees.map(async ({ dir }) => {
        await mkdir(dir);
        await Promise.all(owned.map((name) => chown(join(dir, name), uid, uid)));
      }),
    );
    const binds = this.#dirs.map(({ dir, mountName }) => ({
      source: dir,
      target: join("/sys/fs/cgroup", mountName),
      writable: true,
    }));
    return { binds, trees };
  }

  /**
   * What limits writes to a disk that the host mounts, for processes in the cgroup `below` this one. Version 1 has no limit for
   * what the kernel writes out in the background.
   */
  async writeLimits({ bytesPerSecond, operationsPerSecond }: WriteLimit, below: string): Promise<DeviceLimit[]> {
    if (this.#unified)
      return [{ file: this.#file("", "io.max"), value: `wbps=${bytesPerSecond} wiops=${operationsPerSecond}` }];
    // A node that the first release started has no such hierarchy until its host restarts.
    if (!this.#dirs.some(({ controller }) => controller === "blkio")) return [];
    // These limits don't reach cgroups further down, so they go on the processes' own.
    const dir = this.#file("blkio", below);
    await mkdir(dir, { recursive: true });
    return [
      { file: join(dir, "blkio.throttle.write_bps_device"), value: String(bytesPerSecond) },
      { file: join(dir, "blkio.throttle.write_iops_device"), value: String(operationsPerSecond) },
    ];
  }

  /** The pid of a container's PID 1, while that is still its only process. */
  async containerPid(): Promise<number> {
    return Number.parseInt(await readFile(this.#file("pids", `${CONTAINER_CGROUP}/cgroup.procs`), "utf8"), 10);
  }

  /** Whether the pid is still one of this cgroup's, and not a later process's. */
  async holds(pid: number): Promise<boolean> {
    return (
      (await readFile(`/proc/${pid}/cgroup`, "utf8").catch(unless("ENOENT", "ESRCH")))?.includes(`/${this.name}`) ===
      true
    );
  }

  async freeze(signal = AbortSignal.timeout(FREEZE_TIMEOUT_MS)): Promise<void> {
    const [control, value, report, frozen] = this.#unified
      ? ["cgroup.freeze", "1", "cgroup.events", "frozen 1"]
      : ["freezer.state", "FROZEN", "freezer.state", "FROZEN"];
    const isFrozen = async (): Promise<boolean> => {
      // Again each time, since version 1 can miss a process that is forking.
      await set(this.#file("freezer", control), value);
      return (await readFile(this.#file("freezer", report), "utf8")).includes(frozen);
    };
    if (!(await pollUntil(isFrozen, { signal, maxWaitMs: 50 })))
      throw new Error(`The processes in cgroup ${this.name} won't freeze`);
  }

  thaw(): Promise<void> {
    return this.#unified
      ? set(this.#file("", "cgroup.freeze"), 0)
      : set(this.#file("freezer", "freezer.state"), "THAWED");
  }

  /** Signals all that is here, so that none of it runs again even if it is frozen now. */
  async kill(): Promise<void> {
    for (const { dir } of this.#dirs) await killAllIn(dir);
  }

  async remove(): Promise<void> {
    // Dying takes CPU too, and two thousand processes would take seconds over it at a tenth of a core.
    const lift = this.#unified
      ? set(this.#file("cpu", "cpu.max"), "max")
      : set(this.#file("cpu", "cpu.cfs_quota_us"), -1);
    await Promise.all([lift.catch(unless("ENOENT")), set(this.#file("pids", "pids.max"), 0).catch(unless("ENOENT"))]);
    await removeCgroup(this.#dirs.map(({ dir }) => dir));
  }
}
