import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Sandbox } from "@kilnbox/sdk";
import { type BenchCluster, type BenchOptions, type RuntimeList, untilPoolsAreFull } from "./bench-cluster.ts";
import { cgroupOf, namesIn, pidsIn, textOf } from "./chaos/observer.ts";
import { against, baseline, memory, type Row } from "./report.ts";
import { median, repeat, timeMs } from "./statistics.ts";

const MIB = 2 ** 20;
const CHANGED_MIB = 32;

const create = ({ url, apiKey }: BenchCluster): Promise<Sandbox> =>
  Sandbox.create({ url, apiKey, lifecycle: { idleTimeoutMs: null } });

const run = async (box: Sandbox, line = "true"): Promise<boolean> => (await box.commands.run(line)).exitCode === 0;

/** What the processes of all the node's guests have that no other process shares, and no file holds. */
function privateMib({ dir }: BenchCluster): number {
  const kibibytes = pidsIn(cgroupOf({ dir: join(dir, "nodes/1") }) ?? "").map((pid) =>
    Number(/^RssAnon:\s*(\d+)/m.exec(textOf(`/proc/${pid}/status`))?.[1] ?? 0),
  );
  return kibibytes.reduce((sum, each) => sum + each, 0) / 1024;
}

function savedMib({ dir }: BenchCluster, { id }: Sandbox): number {
  const home = join(dir, "nodes/1/generations");
  const folders = namesIn(home).filter((name) => name.startsWith(id));
  const files = folders.flatMap((folder) => readdirSync(join(home, folder)).map((name) => join(home, folder, name)));
  return files.reduce((sum, file) => sum + 512 * statSync(file).blocks, 0) / MIB;
}

/** One sandbox's life, a figure for each step. */
async function life(cluster: BenchCluster, signal: AbortSignal): Promise<Row[]> {
  await untilPoolsAreFull(cluster, signal);
  const rows: Row[] = [];
  const time = async (name: string, step: () => Promise<boolean>): Promise<unknown> =>
    rows.push(baseline(name, await timeMs(step)));
  const [idleMib, startedMs] = [privateMib(cluster), performance.now()];
  await using box = await create(cluster);
  await run(box);
  rows.push(baseline("create + command, pooled", performance.now() - startedMs));
  await untilPoolsAreFull(cluster, signal);
  rows.push(memory("private memory of a clone", privateMib(cluster) - idleMib));
  await run(box, `head -c ${CHANGED_MIB}M /dev/urandom >/dev/shm/changed`);
  await time(`pause, ${CHANGED_MIB} MiB changed`, async () => (await box.pause()).memory === true);
  rows.push(memory("saved by that pause", savedMib(cluster, box)));
  await time("resume + command", () => run(box));
  const children: Sandbox[] = [];
  await time("fork", async () => children.push(...(await box.fork())) === 1);
  await Promise.all(children.map((child) => child.kill()));
  return rows;
}

/** Each runtime has a cluster to itself, in turn. The first is the others' baseline. */
export async function benchRuntimes(options: BenchOptions, runtimes: RuntimeList): Promise<Row[]> {
  const { samples, startCluster, say, signal } = options;
  const tables: Row[][] = [];
  for (const runtime of runtimes) {
    await using cluster = await startCluster({ dedicated: 1 }, { runtime: [runtime] });
    say(`Measuring ${runtime}...`);
    const lives = await repeat(samples, 1, signal, () => life(cluster, signal));
    const rows = (lives[0] ?? []).map(({ name, unit }, at): Row => {
      const value = median(lives.map((each) => each[at]?.value ?? 0));
      const base = tables[0]?.[at];
      return base
        ? against(base, undefined, `${name}, ${runtime}`, value)
        : { name: `${name}, ${runtime}`, value, unit };
    });
    tables.push(rows);
  }
  return (tables[0] ?? []).flatMap((_, at) => tables.flatMap((rows) => rows[at] ?? []));
}
