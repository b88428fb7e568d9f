import { type Isolation, Sandbox } from "@kilnbox/sdk";
import { mountedImage, runcRunMs } from "./baselines.ts";
import { type BenchCluster, type BenchOptions, untilPoolsAreFull } from "./bench-cluster.ts";
import { PlainApi } from "./plain-api.ts";
import { against, baseline, type Row } from "./report.ts";
import { median, medianOf, percentile, repeat } from "./statistics.ts";
import { coldBootMs } from "./vm-baselines.ts";

/** Thrown away, since the services' JavaScript is interpreted until it has run a few hundred times. */
const WARM_UP_STARTS = 300;
const POOL = 20;
const COLD_BOOTS = 3;
const UNPOOLED_STARTS = 15;
const [BURST, BURSTS] = [100, 3];

interface Timed {
  id: string;
  createMs: number;
  readyMs: number;
}

async function timeStart(
  create: () => Promise<{ id: string; run(): Promise<unknown> }>,
  startedMs = performance.now(),
): Promise<Timed> {
  const { id, run } = await create();
  const createMs = performance.now() - startedMs;
  await run();
  return { id, createMs, readyMs: performance.now() - startedMs };
}

const plainly =
  (api: PlainApi, isolation: Isolation, start: string | undefined, ...command: [argv?: string[], wanted?: RegExp]) =>
  async (): ReturnType<Parameters<typeof timeStart>[0]> => {
    const id = await api.create({ isolation }, start);
    return { id, run: () => api.run(id, ...command) };
  };

/** One after another, until the full pool is used up, as often as it takes. */
async function timeStarts(
  cluster: BenchCluster,
  count: number,
  signal: AbortSignal,
  create: Parameters<typeof timeStart>[0],
): Promise<Timed[]> {
  const taken: Timed[] = [];
  while (taken.length < count) {
    await untilPoolsAreFull(cluster, signal);
    taken.push(...(await repeat(POOL, 1, signal, () => timeStart(create))));
    await Sandbox.killAll({ url: cluster.url, apiKey: cluster.apiKey, state: "running" });
  }
  return taken;
}

async function warmUp(api: PlainApi, signal: AbortSignal): Promise<void> {
  await repeat(WARM_UP_STARTS, 8, signal, async () =>
    api.delete((await timeStart(plainly(api, "shared", undefined))).id),
  );
}

const creates = (taken: Timed[]): number[] => taken.map(({ createMs }) => createMs);
const ready = (taken: Timed[]): number => median(taken.map(({ readyMs }) => readyMs));

async function pooledStarts({
  samples,
  startCluster,
  say,
  signal,
}: BenchOptions): Promise<Record<"microvm" | "shared" | "bySdk", Timed[]>> {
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
  return {
    shared: await timeStarts(cluster, 2.5 * samples, signal, plainly(api, "shared", "pool")),
    bySdk: await timeStarts(cluster, 2.5 * samples, signal, bySdk),
    microvm: await timeStarts(cluster, 2.5 * samples, signal, plainly(api, "dedicated", "pool")),
  };
}

async function unpooledStarts({ startCluster, say, signal }: BenchOptions): Promise<{ taken: Timed[]; kvm: boolean }> {
  await using cluster = await startCluster({});
  const api = new PlainApi(cluster);
  say("Timing starts with no pool...");
  const taken = await repeat(2 * UNPOOLED_STARTS, 1, signal, async () => {
    const timed = await timeStart(plainly(api, "dedicated", "snapshot"));
    await api.delete(timed.id);
    return timed;
  });
  return {
    taken: taken.slice(UNPOOLED_STARTS),
    kvm: (await Sandbox.clusterInfo(cluster)).authority?.dedicated.acceleration === "kvm",
  };
}

export async function benchStarts(options: BenchOptions): Promise<Row[]> {
  const { assets, samples, say, signal } = options;
  say("Timing runc, before there is a node...");
  const runc = baseline("runc run /bin/true", median(await runcRunMs(assets, samples)));
  const { microvm, shared, bySdk } = await pooledStarts(options);
  const { taken, kvm } = await unpooledStarts(options);
  say("Timing cold boots...");
  const coldBoot = baseline("cold boot", await medianOf(COLD_BOOTS, signal, () => coldBootMs(assets, kvm)));
  return [
    runc,
    coldBoot,
    against(runc, 1 / 8, "microVM create, pooled", median(creates(microvm))),
    against(runc, 1 / 2, "the same, p99", percentile(creates(microvm), 99)),
    against(runc, 1 / 8, "shared create, pooled", median(creates(shared))),
    against(runc, 1 / 4, "shared create + command, pooled", ready(shared)),
    against(runc, undefined, "the same, by the SDK", ready(bySdk)),
    against(coldBoot, 1 / 60, "microVM create + command, pooled", ready(microvm)),
    against(coldBoot, 1 / 12, "microVM create + command, pool empty", ready(taken)),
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
