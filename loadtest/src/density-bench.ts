import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Isolation } from "@kilnbox/sdk";
import { type BenchCluster, type BenchOptions, type RuntimeList, untilPoolsAreFull } from "./bench-cluster.ts";
import { mountsAndLoopsIn } from "./chaos/audit.ts";
import { cgroupOf, foldersIn, namesIn, pidsIn } from "./chaos/observer.ts";
import { availableMib, residentMib } from "./host-use.ts";
import { PlainApi } from "./plain-api.ts";
import { against, memory, type Row } from "./report.ts";
import { repeat } from "./statistics.ts";

const SETTLE_MS = 10_000;
const AT_ONCE = 8;
const WARM_UP_CYCLES = 500;
/** Of so many cycles, one is a microVM's and one is gVisor's. */
const OWN_KERNEL_EVERY = 200;
const ALWAYS_AWAKE = { idleTimeoutMs: null };

/** What the whole host has less of, divided: processes, the guests' pages, the kernel's structures and the services'. */
export async function weigh(
  isolation: Isolation,
  count: number,
  { startCluster, say, signal }: BenchOptions,
  runtime?: RuntimeList,
): Promise<number> {
  await using cluster = await startCluster({}, { runtime });
  const api = new PlainApi(cluster);
  const start = async (): Promise<string> => {
    const id = await api.create({ isolation, lifecycle: ALWAYS_AWAKE });
    await api.run(id);
    return id;
  };
  await api.delete(await start());
  await sleep(SETTLE_MS / 2, undefined, { signal });
  say(`Starting ${count} ${isolation} sandboxes...`);
  const beforeMib = availableMib();
  const ids = await repeat(count, AT_ONCE, signal, start);
  await sleep(SETTLE_MS, undefined, { signal });
  const eachMib = (beforeMib - availableMib()) / count;
  await repeat(count, 2, signal, (index) => api.run(ids[index] ?? ""));
  return eachMib;
}

export async function benchDensity(options: BenchOptions): Promise<Row[]> {
  return [
    memory("each of 1,000 shared, all answering", await weigh("shared", 1000, options), 8),
    memory("each of 200 idle microVMs, all answering", await weigh("dedicated", 200, options), 35),
  ];
}

function census({ dir, pids }: BenchCluster): Row[] {
  const node = join(dir, "nodes/1");
  const cgroup = cgroupOf({ dir: node }) ?? "";
  const descriptors = (pid: number): string[] => namesIn(`/proc/${pid}/fd`);
  const lists = {
    "the agent's descriptors": descriptors(pids.agent),
    "the gateway's descriptors": descriptors(pids.gateway),
    cgroups: foldersIn(cgroup),
    "sandboxes' processes": pidsIn(cgroup),
    "mounts and loop devices": mountsAndLoopsIn(dir),
    links: readFileSync("/proc/self/net/dev", "utf8").match(/^\s*kiln/gm) ?? [],
    "the node's files": ["plots", "sandboxes", "generations"].flatMap((name) =>
      readdirSync(join(node, name), { recursive: true, encoding: "utf8" }),
    ),
  };
  return [
    ...Object.entries(lists).map(([name, { length }]): Row => ({ name, value: length, unit: "count" })),
    memory("the agent's memory", residentMib(pids.agent)),
    memory("the gateway's memory", residentMib(pids.gateway)),
  ];
}

/** The first failure ends it. Counts must come back exactly; a JavaScript heap's size wanders. */
export async function benchCycles({ cycles, startCluster, say, signal }: BenchOptions): Promise<Row[]> {
  await using cluster = await startCluster({ shared: 2, dedicated: 1 }, { runtime: ["qemu", "gvisor"] });
  const api = new PlainApi(cluster);
  const cycle = async (index: number): Promise<void> => {
    if (index % 1000 === 999) say(`${index + 1} of ${cycles} cycles...`);
    const runtime = (["qemu", "gvisor"] as const)[(index % OWN_KERNEL_EVERY) / (OWN_KERNEL_EVERY / 2)];
    const id = await api.create({ isolation: runtime ? "dedicated" : "shared", runtime });
    await api.run(id, ["echo", id], id);
    await api.delete(id);
  };
  const after = async (count: number): Promise<Row[]> => {
    await repeat(count, AT_ONCE, signal, cycle);
    await untilPoolsAreFull(cluster, signal);
    await sleep(3 * SETTLE_MS, undefined, { signal });
    return census(cluster);
  };
  const [before, last] = [await after(WARM_UP_CYCLES), await after(cycles)];
  return before.map((row, index) =>
    against(
      { ...row, name: `${row.value.toFixed(0)} before` },
      row.unit === "MiB" ? 1.25 : 1,
      `after ${cycles} cycles, ${row.name}`,
      last[index]?.value ?? Number.NaN,
    ),
  );
}
