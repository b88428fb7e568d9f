import { spawn } from "node:child_process";
import { once } from "node:events";
import { type Isolation, Sandbox } from "@kilnbox/sdk";
import { type BenchCluster, type BenchOptions, untilPoolsAreFull } from "./bench-cluster.ts";
import { peaksMibDuring } from "./host-use.ts";
import { against, baseline, memory, type Row } from "./report.ts";
import { median, timeMs } from "./statistics.ts";

/** A round trip is what an agent pays again and again, so it is taken once the services' JavaScript has been compiled. */
const WARM_UP_COMMANDS = 1000;
const KERNEL_SAMPLES = 3;
const MIB = 2 ** 20;
const SIZES_MIB = [256, 2048];

async function roundTrips({ url, apiKey }: BenchCluster, { samples, signal }: BenchOptions): Promise<Row[]> {
  await using box = await Sandbox.create({ url, apiKey, isolation: "shared" });
  const times: { bare: number; sandboxed: number }[] = [];
  while (times.length < WARM_UP_COMMANDS + 5 * samples) {
    times.push({
      bare: await timeMs(async () => (await once(spawn("/bin/true"), "close"))[0] === 0),
      sandboxed: await timeMs(async () => (await box.commands.run(["/bin/true"], { signal })).exitCode === 0),
    });
  }
  const kept = times.slice(WARM_UP_COMMANDS);
  const bare = baseline("bare spawn", median(kept.map((each) => each.bare)));
  return [bare, against(bare, 5, "shared command, round trip", median(kept.map((each) => each.sandboxed)))];
}

/** The cold kernel is a second context in the same sandbox, so that it has the same image, tier and page cache. */
async function firstCells(cluster: BenchCluster, isolation: Isolation, signal: AbortSignal): Promise<Row[]> {
  const times: { first: number; cold: number }[] = [];
  while (times.length < KERNEL_SAMPLES) {
    await untilPoolsAreFull(cluster, signal);
    await using box = await Sandbox.create({
      url: cluster.url,
      apiKey: cluster.apiKey,
      image: "code-interpreter",
      isolation,
    });
    const cell = async (contextId?: string): Promise<boolean> =>
      box.info.start === "pool" && (await box.runCode("6 * 7", { contextId, signal })).results[0]?.text === "42";
    const first = await timeMs(cell);
    await untilPoolsAreFull(cluster, signal);
    times.push({ first, cold: await timeMs(async () => cell((await box.contexts.create({ signal })).id)) });
  }
  const cold = baseline(`cold kernel, ${isolation}`, median(times.map((each) => each.cold)));
  return [cold, against(cold, 1 / 10, `first cell, pooled ${isolation}`, median(times.map((each) => each.first)))];
}

/** Uploads, downloads and prints that much. Flat memory shows as the same peak for a size and for eight times it. */
async function peaks({ url, apiKey, pids }: BenchCluster, sizeMib: number, signal: AbortSignal): Promise<Row[]> {
  await using box = await Sandbox.create({ url, apiKey, isolation: "shared" });
  const watched = { SDK: process.pid, gateway: pids.gateway, agent: pids.agent };
  const peaksMib = await peaksMibDuring(Object.values(watched), async () => {
    let [sent, received] = [0, 0];
    const content = new ReadableStream<Uint8Array>({
      pull: (stream) => (sent++ < sizeMib ? stream.enqueue(new Uint8Array(MIB).fill(120)) : stream.close()),
    });
    await box.files.write("large", content, { signal });
    for await (const chunk of await box.files.readStream("large", { signal })) received += chunk.length;
    const onStdout = (text: string): void => {
      received += text.length;
    };
    await box.commands.run("cat large", { onStdout, signal });
    if (received !== 2 * sizeMib * MIB) throw new Error("A transfer lost bytes.");
  });
  return Object.keys(watched).map((name, index) =>
    memory(`${name}'s peak, moving ${sizeMib} MiB`, peaksMib[index] ?? Number.NaN),
  );
}

export async function benchWork(options: BenchOptions): Promise<Row[]> {
  const { startCluster, say, signal } = options;
  await using cluster = await startCluster({ "code-interpreter/shared": 1, "code-interpreter/dedicated": 1 });
  say("Timing commands and cells...");
  const rows = await roundTrips(cluster, options);
  for (const isolation of ["shared", "dedicated"] as const)
    rows.push(...(await firstCells(cluster, isolation, signal)));
  say("Moving large files and output...");
  for (const sizeMib of SIZES_MIB) rows.push(...(await peaks(cluster, sizeMib, signal)));
  return rows;
}
