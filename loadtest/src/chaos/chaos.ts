import { setMaxListeners } from "node:events";
import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@kilnbox/errors";
import { Postgres } from "../testbed/postgres.ts";
import { Testbed, type TestbedOptions } from "../testbed/testbed.ts";
import { auditLeaks, auditLedger, mountsAndLoopsIn } from "./audit.ts";
import { startsWithoutDatabase } from "./failover.ts";
import { Faults, FORGET_AFTER_MS, type Targets } from "./faults.ts";
import { HOST_DISK, SMALL_DISK } from "./full-disks.ts";
import { setSpendLimits } from "./spend-limit.ts";
import { Trial } from "./trial.ts";
import { User } from "./workload.ts";

const TIERS = ["shared", "shared", "dedicated", "shared", "shared", "dedicated"] as const;

export interface ChaosOptions extends TestbedOptions {
  signal: AbortSignal;
  /** A Debian tree that has PostgreSQL installed. */
  postgresRoot: string;
  /** How many times to go through the faults that lose nothing. */
  rounds: number;
  /** To show that the checks can fail. */
  withoutFencing: boolean;
  /** What the nodes run the dedicated tier on, if not their default. */
  runtime?: string;
}

export interface ChaosReport extends Pick<Trial, "seed" | "faults" | "calls"> {
  sandboxes: number;
  seconds: number;
  problems: string[];
  /** Where the logs are, if there were problems. */
  logs: string | undefined;
}

/** Packing the built-in image and template for the store takes much CPU. As for a local cluster, the cache keeps the result. */
async function shareStoredAssets(bed: Testbed, cacheDir: string): Promise<void> {
  const [store, shared] = [join(bed.dir, "store"), join(cacheDir, "stored")];
  for (const dir of [store, shared]) await mkdir(dir, { recursive: true, mode: 0o700 });
  await symlink(shared, join(store, "assets-1"));
}

async function exercise(
  trial: Trial,
  users: User[],
  servers: Pick<Targets, "disk" | "postgres">,
  { rounds, withoutFencing }: ChaosOptions,
): Promise<void> {
  const { bed, seed, problems } = trial;
  const bystander = new User(trial, users.length, seed % 4 < 2 ? "shared" : "dedicated");
  const canary = await bystander.create();
  await canary.write();
  await canary.pause(180_000);
  await canary.write();
  const user = new User(trial, users.length + 1, seed % 4 === 3 ? "dedicated" : "shared");
  const faults = new Faults(trial, { ...servers, canary, user });
  const stop = new AbortController();
  const working = Promise.allSettled(users.map((user) => user.work(stop.signal)));
  try {
    for (let round = 0; round < rounds; round++) await faults.injectTransient();
    await faults.loseNode(seed % 2 === 1 || withoutFencing ? "cut off" : "destroyed");
  } finally {
    stop.abort();
    await working;
  }
  // There is no telling what a fleet with two copies of a sandbox should do next.
  if (trial.observer.sawTwoCopies) return;
  users.push(bystander, user);
  await Promise.all(users.map((user) => user.verify()));
  if (!canary.recoveredFrom) problems.add(`Sandbox ${canary.box.id} doesn't say that it came back from a lost node.`);
  await auditLeaks(trial);
  await auditLedger(
    trial,
    users.flatMap(({ sandboxes }) => sandboxes),
  );
  for (const [name, service] of bed.services) {
    const isNode = [...bed.nodes].some(({ agent }) => agent === service);
    const crashes = service.crashes - (isNode ? 0 : startsWithoutDatabase(trial, service));
    if (crashes > 0) problems.add(`${name} ended by itself, ${crashes} times.`);
  }
}

/** The seed fixes the faults and each user's choices. How they interleave is up to the machine. */
export async function runChaos(seed: number, options: ChaosOptions): Promise<ChaosReport> {
  const startedMs = performance.now();
  // Every user and every fault waits on it.
  setMaxListeners(0, options.signal);
  const bed = await Testbed.open(options);
  using trial = new Trial(bed, seed, options.signal);
  const users: User[] = [];
  try {
    const [postgres, disk] = await Promise.all([Postgres.start(bed, options.postgresRoot), bed.addDisk()]);
    bed.variables.KILNBOX_DATABASE_URL = postgres.url;
    await shareStoredAssets(bed, options.assets.dirs.cacheDir);
    await bed.start({ gateways: 2, controllerFlags: [`--forget-after=${FORGET_AFTER_MS}ms`, "--keep-deleted=5s"] });
    const flags = [
      "--org=default",
      "--pool=shared=1,dedicated=1",
      ...(options.runtime ? [`--runtime=${options.runtime}`] : []),
      ...(options.withoutFencing ? ["--unsafe-without-fencing"] : []),
    ];
    await setSpendLimits(trial);
    await Promise.all([
      bed.addNode([...flags, `--label=disk=${SMALL_DISK.disk}`], undefined, disk),
      ...[2, 3].map(() => bed.addNode([...flags, `--label=disk=${HOST_DISK.disk}`])),
    ]);
    users.push(...TIERS.map((tier, number) => new User(trial, number, tier)));
    await exercise(trial, users, { disk, postgres }, options);
  } catch (error) {
    options.signal.throwIfAborted();
    trial.problems.add(messageOf(error));
  } finally {
    bed.keep = trial.problems.size > 0;
    await bed[Symbol.asyncDispose]();
  }
  for (const left of mountsAndLoopsIn(bed.dir)) trial.problems.add(`The host still has ${left}`);
  return {
    seed,
    seconds: Math.round((performance.now() - startedMs) / 1000),
    sandboxes: users.flatMap(({ sandboxes }) => sandboxes).length,
    calls: trial.calls,
    faults: trial.faults,
    problems: [...trial.problems],
    logs: bed.keep ? `${bed.dir}/logs` : undefined,
  };
}
