import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox, type SandboxSettings } from "@kilnbox/sdk";
import { runcRunMs } from "./baselines.ts";
import type { BenchCluster, BenchOptions } from "./bench-cluster.ts";
import { weigh } from "./density-bench.ts";
import { PlainApi } from "./plain-api.ts";
import REAL_JOB from "./real-job.sh?raw";
import { against, baseline, memory, type Row } from "./report.ts";
import { BareRunsc } from "./runsc-baseline.ts";
import { createsAlone, fromPool, POOL, plainly, timeStart, warmUp } from "./start-bench.ts";
import { compare, median, medianOf, repeat, timeMs } from "./statistics.ts";

const RUNTIMES = ["gvisor", "qemu"] as const;
const CONTAINER = { isolation: "shared" } as const;
const [GVISOR, MICROVM] = [{ runtime: "gvisor" }, { runtime: "qemu" }] as const;

const ROUNDS = 5;
const IDLE_SANDBOXES = 100;
const BUSY_PER_CORE = 4;
const BETWEEN_MS = 300;
const LOOP = ["python3", "-c", "sum(n * n for n in range(20_000_000))"];
const JOB = ["bash", "-c", REAL_JOB, "bash"];
const holding = (mib: number): string[] => [
  "python3",
  "-c",
  `import time; held = b"x" * (${mib} << 20); open("/ready", "w").close(); time.sleep(9999)`,
];

const create = ({ url, apiKey }: BenchCluster, settings: SandboxSettings): Promise<Sandbox> =>
  Sandbox.create({ url, apiKey, lifecycle: { idleTimeoutMs: null }, ...settings });

const commandMs = (box: Sandbox, argv: string[]): Promise<number> =>
  timeMs(async () => (await box.commands.run(argv, { timeoutMs: 1_800_000 })).exitCode === 0);

async function starts(options: BenchOptions, bare: BareRunsc): Promise<Row[]> {
  const { assets, samples, startCluster, say, signal } = options;
  say("Timing runc and runsc, before there is a node...");
  const runc = baseline("runc run /bin/true", median(await runcRunMs(assets, samples)));
  await bare.configure(["/bin/true"]);
  const runsc = baseline("runsc run /bin/true", await medianOf(samples, signal, () => bare.runMs()));
  await using cluster = await startCluster({ shared: POOL, dedicated: POOL }, { runtime: [...RUNTIMES] });
  const api = new PlainApi(cluster);
  say("Timing starts from the pool...");
  await warmUp(api, signal);
  const alone = await fromPool(cluster, options, () => createsAlone(api, signal));
  const withCommand = await fromPool(cluster, options, () =>
    repeat(POOL, 1, signal, async () => (await timeStart(plainly(api, "dedicated", "pool"))).readyMs),
  );
  return [
    runc,
    runsc,
    against(runc, 1 / 8, "gVisor create, pooled", median(alone)),
    against(runsc, 1 / 5, "gVisor create + command, pooled", median(withCommand)),
  ];
}

/** The two take turns. Kilnbox's pause is on the disk for good when it answers, and the bare checkpoint isn't synced. */
async function pauses(
  cluster: BenchCluster,
  { samples, signal }: BenchOptions,
  bare: BareRunsc,
  mib: number,
): Promise<Row[]> {
  await bare.configure(holding(mib));
  await bare.start(signal);
  await using box = await create(cluster, GVISOR);
  await box.commands.start(holding(mib));
  await box.commands.run("until [ -e /ready ]; do sleep 0.1; done");
  const steps = [
    () => bare.checkpointMs(),
    () => bare.restoreMs(),
    () => timeMs(async () => (await box.pause()).memory === true),
    () => timeMs(async () => (await box.resume()).memory === true),
  ];
  const rounds = await repeat(Math.ceil(samples / 2), 1, signal, async () => {
    const taken: number[] = [];
    for (const step of steps) taken.push(await sleep(BETWEEN_MS).then(step));
    return taken;
  });
  await bare.delete();
  const [checkpoint = 0, restore = 0, pause = 0, resume = 0] = steps.map((_, at) =>
    median(rounds.map((each) => each[at] ?? 0)),
  );
  const [saved, restored] = [
    baseline(`runsc checkpoint, ${mib} MiB`, checkpoint),
    baseline(`runsc restore, ${mib} MiB`, restore),
  ];
  return [
    saved,
    restored,
    against(saved, 1.5, `gVisor pause, ${mib} MiB`, pause),
    against(restored, 1.5, `gVisor resume, ${mib} MiB`, resume),
  ];
}

/** runc and gVisor take turns. The microVM runs each once, since under emulation that takes minutes. */
async function work(cluster: BenchCluster, { say, signal }: BenchOptions): Promise<Row[]> {
  await using container = await create(cluster, CONTAINER);
  await using gvisor = await create(cluster, GVISOR);
  await using microvm = await create(cluster, MICROVM);
  await commandMs(container, [...JOB, "pack"]);
  const project = await container.files.readBytes("project.tgz");
  for (const box of [gvisor, microvm]) await box.files.write("project.tgz", project);
  const rows: Row[] = [];
  const measure = async (name: string, argv: string[], target?: number): Promise<void> => {
    say(`Timing ${name}...`);
    const [runcMs, gvisorMs] = await compare(
      ROUNDS,
      signal,
      () => commandMs(container, argv),
      () => commandMs(gvisor, argv),
    );
    const runc = baseline(`${name}, runc`, runcMs);
    const microvmMs = await commandMs(microvm, argv);
    rows.push(
      runc,
      against(runc, target, `${name}, gVisor`, gvisorMs),
      against(runc, undefined, `${name}, microVM`, microvmMs),
    );
  };
  await measure("a Python loop", LOOP, 1.15);
  await measure("a real job", [...JOB, "run"]);

  say("Timing the job on a busy host...");
  const count = BUSY_PER_CORE * availableParallelism();
  const busyMs = async (parent: Sandbox): Promise<number> => {
    const boxes = await parent.fork({ count });
    const ms = median(await Promise.all(boxes.map((box) => commandMs(box, [...JOB, "run"]))));
    await Promise.all(boxes.map((box) => box.kill()));
    return ms;
  };
  const busy = baseline(`the job, ${BUSY_PER_CORE} to a core, runc`, await busyMs(container));
  return [...rows, busy, against(busy, undefined, `the job, ${BUSY_PER_CORE} to a core, gVisor`, await busyMs(gvisor))];
}

export async function benchGvisor(options: BenchOptions): Promise<Row[]> {
  const { assets, startCluster, say } = options;
  await using bare = await BareRunsc.open(assets, await options.runsc());
  const rows = await starts(options, bare);
  {
    await using cluster = await startCluster({}, { runtime: [...RUNTIMES] });
    say("Timing pauses and resumes...");
    for (const mib of [1, 500]) rows.push(...(await pauses(cluster, options, bare, mib)));
    rows.push(...(await work(cluster, options)));
  }
  const idleMib = await weigh("dedicated", IDLE_SANDBOXES, options, ["gvisor"]);
  return [...rows, memory(`each of ${IDLE_SANDBOXES} idle under gVisor, all answering`, idleMib, 35)];
}
