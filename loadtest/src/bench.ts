import { availableParallelism, cpus, release, totalmem } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Assets } from "@kilnbox/node-agent/host";
import { Admin, type Isolation, Sandbox } from "@kilnbox/sdk";
import { coldBootMs, runcRunMs } from "./baselines.ts";
import { availableMib } from "./host-memory.ts";
import { median } from "./statistics.ts";

/** Taken first and thrown away, since the services' JavaScript is interpreted until it has run a few times. */
const WARM_UP_SAMPLES = 10;
const COLD_BOOTS = 5;
const IDLE_MICROVMS = 30;
const SETTLE_MS = 5000;

export interface BenchCluster extends AsyncDisposable {
  url: string;
  apiKey: string;
  adminKey: string;
}

export interface BenchOptions {
  assets: Assets;
  samples: number;
  startCluster(pools: Record<Isolation, number>): Promise<BenchCluster>;
  say(message: string): void;
  signal: AbortSignal;
}

export interface Row {
  name: string;
  value: number;
  unit: "ms" | "MiB";
  baseline?: string;
  ratio?: number;
  target?: string;
  met?: boolean;
}

export interface BenchReport {
  host: { cpu: string; cores: number; memoryGb: number; kernel: string; acceleration: string };
  rows: Row[];
}

/** One at a time and with the pools full, through the SDK and so through the HTTP API. Every answer is checked. */
async function timeStarts(
  cluster: BenchCluster,
  isolation: Isolation,
  start: string,
  { samples, signal }: BenchOptions,
): Promise<{ createMs: number; readyMs: number }> {
  const { url, apiKey, adminKey } = cluster;
  const admin = new Admin({ url, apiKey: adminKey });
  const taken: { createMs: number; readyMs: number }[] = [];
  while (taken.length < WARM_UP_SAMPLES + samples) {
    const startedMs = performance.now();
    const box = await Sandbox.create({ url, apiKey, isolation, signal });
    const createMs = performance.now() - startedMs;
    const { exitCode } = await box.commands.run(["/bin/true"], { signal });
    taken.push({ createMs, readyMs: performance.now() - startedMs });
    if (exitCode !== 0 || box.info.start !== start || box.info.isolation !== isolation) {
      throw new Error(
        `Expected a ${isolation} sandbox from the ${start} and exit code 0, and got ${box.info.isolation}, ${box.info.start} and ${exitCode}.`,
      );
    }
    await box.kill();
    do await sleep(200, undefined, { signal });
    while ((await admin.nodes()).some(({ pools }) => pools.some(({ ready, target }) => ready < target)));
  }
  const kept = taken.slice(WARM_UP_SAMPLES);
  return {
    createMs: median(kept.map(({ createMs }) => createMs)),
    readyMs: median(kept.map(({ readyMs }) => readyMs)),
  };
}

/** What the whole host has less of, divided: the VMM, the guest's pages, the kernel's structures and the agent's. */
async function idleMicrovmMib({ url, apiKey }: BenchCluster, signal: AbortSignal): Promise<number> {
  await sleep(SETTLE_MS, undefined, { signal });
  const beforeMib = availableMib();
  for (let made = 0; made < IDLE_MICROVMS; made++) {
    const box = await Sandbox.create({ url, apiKey, signal });
    if ((await box.commands.run(["/bin/true"])).exitCode !== 0) throw new Error("/bin/true failed in a microVM.");
  }
  await sleep(SETTLE_MS, undefined, { signal });
  return (beforeMib - availableMib()) / IDLE_MICROVMS;
}

function against(baseline: Row, divisor: number, name: string, value: number): Row {
  const ratio = value / baseline.value;
  return { name, value, unit: "ms", baseline: baseline.name, ratio, target: `1/${divisor}`, met: ratio <= 1 / divisor };
}

export async function runBench(options: BenchOptions): Promise<BenchReport> {
  const { assets, samples, startCluster, say, signal } = options;
  const withCluster = async <T>(size: number, work: (cluster: BenchCluster) => Promise<T>): Promise<T> => {
    await using cluster = await startCluster({ shared: size, dedicated: size, hardened: 0 });
    return await work(cluster);
  };

  say("Timing runc, before there is a node...");
  const runc: Row = { name: "runc run /bin/true", value: median(await runcRunMs(assets, samples)), unit: "ms" };
  const { acceleration, microvm, shared } = await withCluster(2, async (cluster) => {
    say("Timing starts from the pools...");
    return {
      acceleration: (await Sandbox.clusterInfo(cluster)).authority?.dedicated.acceleration ?? "unknown",
      microvm: await timeStarts(cluster, "dedicated", "pool", options),
      shared: await timeStarts(cluster, "shared", "pool", options),
    };
  });
  const { unpooled, idleMib } = await withCluster(0, async (cluster) => {
    say("Timing starts with no pool, and weighing idle microVMs...");
    return {
      unpooled: await timeStarts(cluster, "dedicated", "snapshot", options),
      idleMib: await idleMicrovmMib(cluster, signal),
    };
  });
  say("Timing cold boots...");
  const boots: number[] = [];
  while (boots.length < COLD_BOOTS) {
    signal.throwIfAborted();
    boots.push(await coldBootMs(assets, acceleration === "kvm"));
  }
  const coldBoot: Row = { name: "cold boot", value: median(boots), unit: "ms" };

  return {
    host: {
      cpu: cpus()[0]?.model ?? "unknown",
      cores: availableParallelism(),
      memoryGb: Math.round(totalmem() / 2 ** 30),
      kernel: release(),
      acceleration,
    },
    rows: [
      runc,
      coldBoot,
      against(runc, 3, "microVM create, pooled", microvm.createMs),
      against(runc, 3, "shared create, pooled", shared.createMs),
      against(runc, 2, "shared create + command, pooled", shared.readyMs),
      against(coldBoot, 30, "microVM create + command, pooled", microvm.readyMs),
      against(coldBoot, 8, "microVM create + command, pool empty", unpooled.readyMs),
      { name: "idle microVM", value: idleMib, unit: "MiB", target: "50 MiB", met: idleMib <= 50 },
    ],
  };
}
