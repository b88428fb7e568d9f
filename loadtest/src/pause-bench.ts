import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox, type SandboxSettings, Snapshots } from "@kilnbox/sdk";
import type { BenchCluster, BenchOptions } from "./bench-cluster.ts";
import { availableMib, mappedMib } from "./host-use.ts";
import { against, baseline, memory, type Row } from "./report.ts";
import { median, medianOf, timeMs } from "./statistics.ts";
import { coldBootMs, migrationMs } from "./vm-baselines.ts";

const BASELINE_SAMPLES = 3;
const WAKES_PER_BOOT = 6;
const CHILDREN = 20;
const SETTLE_MS = 5000;
/** Long enough for what a resume leaves to do in the background, as it would be in use. */
const BETWEEN_MS = 300;

const LIGHT_USE = "echo kept >note && python3 -c pass";
const FILL_DISK = "dd if=<(yes) of=large bs=1M count=2048 iflag=fullblock oflag=direct conv=fsync";
export const holding = (
  mib: number,
): string => `python3 -c 'import time; held = b"x" * (${mib} << 20); open("held", "w").close(); time.sleep(9999)' >/dev/null 2>&1 &
  until [ -e held ]; do sleep 0.2; done`;

export async function used(
  { url, apiKey }: BenchCluster,
  command: string,
  settings: SandboxSettings = {},
): Promise<Sandbox> {
  const box = await Sandbox.create({ url, apiKey, memoryMb: 1024, ...settings });
  const { exitCode, stderr } = await box.commands.run(command);
  if (exitCode !== 0) throw new Error(`A sandbox couldn't be prepared: ${stderr}`);
  return box;
}

const answers = async (box: Sandbox): Promise<boolean> => (await box.commands.run(["/bin/true"])).exitCode === 0;

export async function sleepAndWake(
  box: Sandbox,
  { samples, signal }: Pick<BenchOptions, "samples" | "signal">,
  takeBaseline = async (): Promise<unknown> => undefined,
): Promise<{ pauseMs: number; wakeMs: number }> {
  await using _box = box;
  const wakes: number[] = [];
  const pauseMs = await medianOf(samples, signal, async () => {
    if (wakes.length % WAKES_PER_BOOT === 0) await takeBaseline();
    await sleep(BETWEEN_MS);
    const ms = await timeMs(async () => (await box.pause()).memory === true);
    await sleep(BETWEEN_MS);
    wakes.push(await timeMs(async () => (await box.resume()).state === "running" && answers(box)));
    return ms;
  });
  return { pauseMs, wakeMs: median(wakes) };
}

/** The node's own figure: from asking the guest to freeze its programs, to its answer that they are thawed. */
export async function forkStopMs(cluster: BenchCluster, box: Sandbox): Promise<number> {
  const headers = { authorization: `Bearer ${cluster.apiKey}` };
  const response = await fetch(`${cluster.url}/v1/sandboxes/${box.id}/fork`, { method: "POST", headers });
  // Our own API's answer.
  const { items, stoppedMs } = (await response.json()) as { items: [{ id: string }]; stoppedMs: number };
  await using child = await Sandbox.connect(items[0].id, cluster);
  if ((await child.files.read("note")) !== "kept\n") throw new Error("A child lacks its parent's file.");
  return stoppedMs;
}

async function lightForkStopMs(cluster: BenchCluster, { samples, signal }: BenchOptions): Promise<number> {
  await using box = await used(cluster, LIGHT_USE);
  return await medianOf(samples, signal, () => forkStopMs(cluster, box));
}

async function pooledSnapshotMs(cluster: BenchCluster, { samples, signal }: BenchOptions): Promise<number> {
  await using box = await used(cluster, LIGHT_USE);
  const { url, apiKey } = cluster;
  const [{ id }, snapshots] = [await box.snapshot({ poolSize: 1 }), new Snapshots(cluster)];
  const ms = await medianOf(samples, signal, async () => {
    while ((await snapshots.get(id)).poolReady === 0) await sleep(100, undefined, { signal });
    const startedMs = performance.now();
    await using copy = await Sandbox.create({ url, apiKey, fromSnapshot: id });
    if (copy.info.start !== "pool") throw new Error("A sandbox didn't come from its snapshot's pool.");
    return performance.now() - startedMs;
  });
  await snapshots.delete(id);
  return ms;
}

/** The host counts the memory file that they share as available, so as much of it as they have mapped is added. */
async function childMib(cluster: BenchCluster, signal: AbortSignal): Promise<number> {
  await using parent = await used(cluster, holding(300));
  await sleep(SETTLE_MS, undefined, { signal });
  const beforeMib = availableMib() - mappedMib();
  for (const child of await parent.fork({ count: CHILDREN })) {
    if (!child.info.memory || !(await answers(child)))
      throw new Error("A child lacks its parent's memory, or doesn't answer.");
  }
  await sleep(SETTLE_MS, undefined, { signal });
  return (beforeMib - (availableMib() - mappedMib())) / CHILDREN;
}

export async function benchPauses(options: BenchOptions): Promise<Row[]> {
  const { assets, startCluster, say, signal } = options;
  await using cluster = await startCluster({});
  const kvm = (await Sandbox.clusterInfo(cluster)).authority?.dedicated.acceleration === "kvm";
  say("Timing QEMU's own migration...");
  const take = async (name: string, sample: () => Promise<number>): Promise<Row> =>
    baseline(name, await medianOf(BASELINE_SAMPLES, signal, sample));
  const small = await take("migration, 1 GiB", () => migrationMs(assets, kvm, 1024));
  const large = await take("migration, 8 GiB", () => migrationMs(assets, kvm, 8192));

  say("Timing pauses, resumes, cold boots and forks...");
  const boots: number[] = [];
  const timeBoot = async (): Promise<number> => boots.push(await coldBootMs(assets, kvm));
  const light = await sleepAndWake(await used(cluster, LIGHT_USE), options, timeBoot);
  const boot = baseline("cold boot, again", median(boots));
  const roomy = await sleepAndWake(await used(cluster, LIGHT_USE, { memoryMb: 8192 }), options);
  const full = await sleepAndWake(await used(cluster, `${LIGHT_USE} && ${FILL_DISK}`), options);
  return [
    boot,
    small,
    large,
    against(small, 1 / 10, "pause, 1 GiB", light.pauseMs),
    against(large, 1 / 10, "pause, 8 GiB", roomy.pauseMs),
    against(small, 1 / 10, "pause, 1 GiB, 2 GiB on disk", full.pauseMs),
    against(boot, 1 / 15, "resume + command", light.wakeMs),
    against(small, 1 / 10, "fork, parent stopped", await lightForkStopMs(cluster, options)),
    { name: "create from a pooled snapshot", value: await pooledSnapshotMs(cluster, options), unit: "ms" },
    memory(`each of ${CHILDREN} children of 300 MiB`, await childMib(cluster, signal), 90),
  ];
}
