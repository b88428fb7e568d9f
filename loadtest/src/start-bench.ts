import { type Isolation, Sandbox } from "@kilnbox/sdk";
import { mountedImage, runcRunMs } from "./baselines.ts";
import { type BenchCluster, type BenchOptions, untilPoolsAreFull } from "./bench-cluster.ts";
import { PlainApi } from "./plain-api.ts";
import { against, baseline, type Row } from "./report.ts";
import { compare, median, medianOf, percentile, repeat, timeMs } from "./statistics.ts";
import { coldBootMs } from "./vm-baselines.ts";

/** Thrown away, since the services' JavaScript is interpreted until it has run a few hundred times. */
const WARM_UP_STARTS = 300;
export const POOL = 20;
const COLD_BOOTS = 7;
const UNPOOLED_STARTS_PER_BOOT = 3;
const [BURST, BURSTS] = [100, 3];

export interface Timed {
  id: string;
  createMs: number;
  readyMs: number;
}

export async function timeStart(
  create: () => Promise<{ id: string; run(): Promise<unknown> }>,
  startedMs = performance.now(),
): Promise<Timed> {
  const { id, run } = await create();
  const createMs = performance.now() - startedMs;
  await run();
  return { id, createMs, readyMs: performance.now() - startedMs };
}

export const plainly =
  (api: PlainApi, isolation: Isolation, start: string | undefined, ...command: [argv?: string[], wanted?: RegExp]) =>
  async (): ReturnType<Parameters<typeof timeStart>[0]> => {
    const id = await api.create({ isolation }, start);
    return { id, run: () => api.run(id, ...command) };
  };

/** Uses the full pool up, as often as it takes. */
export async function fromPool<Sample>(
  cluster: BenchCluster,
  { samples, signal }: BenchOptions,
  useUp: () => Promise<Sample[]>,
): Promise<Sample[]> {
  const taken: Sample[] = [];
  while (taken.length < 2.5 * samples) {
    await untilPoolsAreFull(cluster, signal);
    taken.push(...(await useUp()));
    await Sandbox.killAll({ url: cluster.url, apiKey: cluster.apiKey, state: "running" });
  }
  return taken;
}

/** Each must answer, but is asked only once all are timed: an emulator goes on working after its command, beside the next create. */
export async function createsAlone(api: PlainApi, signal: AbortSignal): Promise<number[]> {
  const ids: string[] = [];
  const create = async (): Promise<boolean> => ids.push(await api.create({ isolation: "dedicated" }, "pool")) > 0;
  const taken = await repeat(POOL, 1, signal, () => timeMs(create));
  for (const id of ids) await api.run(id);
  return taken;
}

export async function warmUp(api: PlainApi, signal: AbortSignal): Promise<void> {
  await repeat(WARM_UP_STARTS, 8, signal, async () =>
    api.delete((await timeStart(plainly(api, "shared", undefined))).id),
  );
}

const creates = (taken: Timed[]): number[] => taken.map(({ createMs }) => createMs);
const ready = (taken: Timed[]): number => median(taken.map(({ readyMs }) => readyMs));

async function pooledStarts(
  options: BenchOptions,
): Promise<Record<"microvm" | "shared" | "bySdk", Timed[]> & { alone: number[] }> {
  const { startCluster, say, signal } = options;
  await using cluster = await startCluster({ shared: POOL, dedicated: POOL });
  const [api, { url, apiKey }] = [new PlainApi(cluster), cluster];
  say("Timing starts from the pools...");
  await warmUp(api, signal);
  const bySdk: Parameters<typeof timeStart>[0] = async () => {
    const box = await Sandbox.create({ url, apiKey, isolation: "shared" });
    const run = async (): Promise<void> => {
      if ((await box.commands.run(["/bin/true"])).exitCode !== 0) throw new Error("/bin/true failed.");
    };
    return { id: box.id, run };
  };
  const starts = (create: Parameters<typeof timeStart>[0]): Promise<Timed[]> =>
    fromPool(cluster, options, () => repeat(POOL, 1, signal, () => timeStart(create)));
  return {
    shared: await starts(plainly(api, "shared", "pool")),
    bySdk: await starts(bySdk),
    microvm: await starts(plainly(api, "dedicated", "pool")),
    alone: await fromPool(cluster, options, () => createsAlone(api, signal)),
  };
}

async function bootAndUnpooledMs({ assets, startCluster, say, signal }: BenchOptions): Promise<[number, number]> {
  await using cluster = await startCluster({});
  const api = new PlainApi(cluster);
  const kvm = (await Sandbox.clusterInfo(cluster)).authority?.dedicated.acceleration === "kvm";
  say("Timing cold boots, and starts with no pool...");
  const start = async (): Promise<number> => {
    const { id, readyMs } = await timeStart(plainly(api, "dedicated", "snapshot"));
    await api.delete(id);
    return readyMs;
  };
  // The first may have to boot the template.
  await api.delete(await api.create({ isolation: "dedicated" }));
  return await compare(
    COLD_BOOTS,
    signal,
    () => coldBootMs(assets, kvm),
    () => medianOf(UNPOOLED_STARTS_PER_BOOT, signal, start),
  );
}

export async function benchStarts(options: BenchOptions): Promise<Row[]> {
  const { assets, samples, say } = options;
  say("Timing runc, before there is a node...");
  const runcBeforeMs = median(await runcRunMs(assets, samples));
  const { microvm, alone, shared, bySdk } = await pooledStarts(options);
  say("Timing runc again, with the node gone...");
  // The quicker, since the kernel may still be clearing up after the node.
  const runc = baseline("runc run /bin/true", Math.min(runcBeforeMs, median(await runcRunMs(assets, samples))));
  const [bootMs, unpooledMs] = await bootAndUnpooledMs(options);
  const coldBoot = baseline("cold boot", bootMs);
  return [
    runc,
    coldBoot,
    against(runc, 1 / 12, "microVM create, pooled", median(alone)),
    against(runc, 1 / 5, "the same, p99", percentile(alone, 99)),
    against(runc, undefined, "the same, each after a command", median(creates(microvm))),
    against(runc, 1 / 8, "shared create, pooled", median(creates(shared))),
    against(runc, 1 / 4, "shared create + command, pooled", ready(shared)),
    against(runc, undefined, "the same, by the SDK", ready(bySdk)),
    against(coldBoot, 1 / 60, "microVM create + command, pooled", ready(microvm)),
    against(coldBoot, 1 / 12, "microVM create + command, pool empty", unpooledMs),
  ];
}

async function runcBurstMs({ assets, signal }: BenchOptions): Promise<number> {
  await using image = await mountedImage(assets);
  const burst = { argv: ["/usr/bin/node", "-v"], root: image.dir, atOnce: true };
  return await medianOf(BURSTS, signal, async () => median(await runcRunMs(assets, BURST, burst)));
}

export async function benchBurst(options: BenchOptions): Promise<Row[]> {
  const { startCluster, say, signal } = options;
  say("Timing bursts of runc, before there is a node...");
  const runc = baseline(`${BURST} at once of runc run node -v`, await runcBurstMs(options));
  await using cluster = await startCluster({ shared: BURST });
  const api = new PlainApi(cluster);
  say("Timing bursts from the pool...");
  const burst = async (): Promise<number> => {
    await untilPoolsAreFull(cluster, signal);
    const [create, startedMs] = [plainly(api, "shared", "pool", ["node", "-v"], /^v\d/), performance.now()];
    const taken = await repeat(BURST, BURST, signal, () => timeStart(create, startedMs));
    await Sandbox.killAll({ url: cluster.url, apiKey: cluster.apiKey, state: "running" });
    return ready(taken);
  };
  return [
    runc,
    against(runc, 1 / 2, `burst of ${BURST} shared, create + node -v`, await medianOf(BURSTS, signal, burst)),
  ];
}
