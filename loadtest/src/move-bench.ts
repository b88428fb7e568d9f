import { setTimeout as sleep } from "node:timers/promises";
import { Admin, Sandbox } from "@kilnbox/sdk";
import type { BenchCluster, BenchOptions } from "./bench-cluster.ts";
import { against, baseline, type Row } from "./report.ts";
import { median } from "./statistics.ts";

const TARGET = 1.2;
/** Random, so that it neither compresses nor matches what the store has. */
const FILL = "head -c 200M /dev/urandom >/dev/shm/fill";

/** From the drain of a sandbox that has just been paused, until it answers on the other node. */
async function timeMove({ url, adminKey }: BenchCluster, box: Sandbox, signal: AbortSignal): Promise<number> {
  const admin = new Admin({ url, apiKey: adminKey });
  const { exitCode, stderr } = await box.commands.run(FILL);
  if (exitCode !== 0) throw new Error(`The sandbox's memory could not be filled: ${stderr}`);
  await box.pause();
  const [from, startMs] = [box.info.node, performance.now()];
  await admin.setDraining(from, true);
  while ((await box.refresh()).node === from) await sleep(20, undefined, { signal });
  await box.commands.run(["/bin/true"]);
  const ms = performance.now() - startMs;
  await admin.setDraining(from, false);
  return ms;
}

export async function benchMoves(
  { startCluster, samples, say, signal }: BenchOptions,
  launcher: string,
): Promise<Row[]> {
  await using other = await startCluster({}, { launcher, nodes: 2 });
  await using ours = await startCluster({}, { nodes: 2 });
  say("Timing moves in both releases...");
  const sides: { cluster: BenchCluster; box: Sandbox; times: number[] }[] = [];
  for (const cluster of [other, ours]) {
    const box = await Sandbox.create({ url: cluster.url, apiKey: cluster.apiKey, lifecycle: { idleTimeoutMs: null } });
    // The first move also stores the image, the toolchain and the template.
    await timeMove(cluster, box, signal);
    sides.push({ cluster, box, times: [] });
  }
  for (let round = 0; round < Math.ceil(samples / 5); round++)
    for (const { cluster, box, times } of round % 2 ? sides.toReversed() : sides)
      times.push(await timeMove(cluster, box, signal));
  const [base = 0, ms = 0] = sides.map(({ times }) => median(times));
  return [against(baseline(`the other release, ${base.toFixed(0)} ms`, base), TARGET, "move a paused microVM", ms)];
}
