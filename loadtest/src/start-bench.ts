import { setTimeout as sleep } from "node:timers/promises";
import { type Isolation, Sandbox } from "@kilnbox/sdk";
import { runcRunMs } from "./baselines.ts";
import { type BenchCluster, type BenchOptions, untilPoolsAreFull } from "./bench-cluster.ts";
import { availableMib } from "./host-memory.ts";
import { against, baseline, memory, type Row } from "./report.ts";
import { median, medianOf } from "./statistics.ts";
import { coldBootMs } from "./vm-baselines.ts";

/** Taken first and thrown away, since the services' JavaScript is interpreted until it has run a few times. */
const WARM_UP_SAMPLES = 10;
const COLD_BOOTS = 5;
const IDLE_MICROVMS = 30;
const SETTLE_MS = 5000;

/** One at a time and with the pools full, through the SDK and so through the HTTP API. Every answer is checked. */
async function timeStarts(
  cluster: BenchCluster,
  isolation: Isolation,
  start: string,
  { samples, signal }: BenchOptions,
): Promise<{ createMs: number; readyMs: number }> {
  const { url, apiKey } = cluster;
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
    await untilPoolsAreFull(cluster, signal);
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

export async function benchStarts(options: BenchOptions): Promise<Row[]> {
  const { assets, samples, startCluster, say, signal } = options;
  const withCluster = async <T>(size: number, work: (cluster: BenchCluster) => Promise<T>): Promise<T> => {
    await using cluster = await startCluster({ shared: size, dedicated: size });
    return await work(cluster);
  };

  say("Timing runc, before there is a node...");
  const runc = baseline("runc run /bin/true", median(await runcRunMs(assets, samples)));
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
  const coldBoot = baseline(
    "cold boot",
    await medianOf(COLD_BOOTS, signal, () => coldBootMs(assets, acceleration === "kvm")),
  );

  return [
    runc,
    coldBoot,
    against(runc, 1 / 3, "microVM create, pooled", microvm.createMs),
    against(runc, 1 / 3, "shared create, pooled", shared.createMs),
    against(runc, 1 / 2, "shared create + command, pooled", shared.readyMs),
    against(coldBoot, 1 / 30, "microVM create + command, pooled", microvm.readyMs),
    against(coldBoot, 1 / 8, "microVM create + command, pool empty", unpooled.readyMs),
    memory("idle microVM", idleMib, 50),
  ];
}
