import { Sandbox } from "@kilnbox/sdk";
import type { BenchOptions } from "./bench-cluster.ts";
import { forkStopMs, holding, sleepAndWake, used } from "./pause-bench.ts";
import { against, baseline, type Row } from "./report.ts";
import { medianOf } from "./statistics.ts";
import { coldBootMs, migrationMs } from "./vm-baselines.ts";

const [COLD_BOOTS, WAKES] = [3, 9];
const ROOMY_MB = 3072;
const CHANGE_1_GIB = `python3 -c 'f = open("/dev/shm/held", "wb"); [f.write(b"x" * 2**20) for _ in range(1024)]; f.close()'`;

/** Resumes and forks of sandboxes that have much in memory. */
export async function benchMemory(options: BenchOptions): Promise<Row[]> {
  const { assets, startCluster, say, signal } = options;
  await using cluster = await startCluster({}, { runtime: ["qemu", "gvisor"] });
  const kvm = (await Sandbox.clusterInfo(cluster)).authority?.dedicated.acceleration === "kvm";
  say("Timing cold boots, and resumes with 200 MiB in use...");
  const boot = baseline("cold boot", await medianOf(COLD_BOOTS, signal, () => coldBootMs(assets, kvm)));
  const rows = [boot];
  for (const runtime of ["gvisor", "qemu"] as const) {
    const { wakeMs } = await sleepAndWake(await used(cluster, holding(200), { runtime }), { samples: WAKES, signal });
    const isQuickest = runtime === (kvm ? "qemu" : "gvisor");
    rows.push(against(boot, isQuickest ? 1 / 15 : undefined, `resume + command, 200 MiB, ${runtime}`, wakeMs));
  }
  say("Timing a migration and a fork, with 1 GiB changed...");
  const migration = baseline("migration, 1 GiB changed", await migrationMs(assets, kvm, ROOMY_MB, CHANGE_1_GIB));
  await using parent = await used(cluster, `${CHANGE_1_GIB} && echo kept >note`, {
    runtime: "qemu",
    memoryMb: ROOMY_MB,
  });
  const stoppedMs = await forkStopMs(cluster, parent);
  return [...rows, migration, against(migration, 1 / 10, "fork, 1 GiB changed, parent stopped", stoppedMs)];
}
