import { messageOf } from "@kilnbox/errors";
import { Testbed, type TestbedOptions } from "../testbed/testbed.ts";
import { auditLeaks, auditLedger, mountsAndLoopsIn } from "./audit.ts";
import { Faults, FORGET_AFTER_MS } from "./faults.ts";
import { Trial } from "./trial.ts";
import { User } from "./workload.ts";

const TIERS = ["shared", "shared", "dedicated", "shared", "shared", "dedicated"] as const;

export interface ChaosOptions extends TestbedOptions {
  signal: AbortSignal;
  /** How many times to go through the faults that lose nothing. */
  rounds: number;
  /** To show that the checks can fail. */
  withoutFencing: boolean;
}

export interface ChaosReport extends Pick<Trial, "seed" | "faults" | "calls"> {
  sandboxes: number;
  seconds: number;
  problems: string[];
  /** Where the logs are, if there were problems. */
  logs: string | undefined;
}

async function exercise(trial: Trial, users: User[], { rounds, withoutFencing }: ChaosOptions): Promise<void> {
  const { bed, seed, problems } = trial;
  const bystander = new User(trial, users.length, seed % 4 < 2 ? "shared" : "dedicated");
  const sentinel = await bystander.create();
  await sentinel.write();
  await sentinel.pause(180_000);
  await sentinel.write();
  const faults = new Faults(trial, sentinel);
  const stop = new AbortController();
  const working = Promise.allSettled(users.map((user) => user.work(stop.signal)));
  try {
    for (let round = 0; round < rounds; round++) await faults.passing();
    await faults.fatal(seed % 2 === 1 || withoutFencing ? "cut off" : "destroyed");
  } finally {
    stop.abort();
    await working;
  }
  // There is no telling what a fleet with two copies of a sandbox should do next.
  if ([...problems].some((problem) => problem.includes("ran twice"))) return;
  users.push(bystander);
  await Promise.all(users.map((user) => user.verify()));
  if (!sentinel.recoveredFrom)
    problems.add(`Sandbox ${sentinel.box.id} doesn't say that it came back from a lost node.`);
  await auditLeaks(trial);
  await auditLedger(
    trial,
    users.flatMap(({ subjects }) => subjects),
  );
  for (const [name, { crashes }] of bed.services)
    if (crashes > 0) problems.add(`${name} ended by itself, ${crashes} times.`);
}

/** The seed fixes the faults and each user's choices. How they interleave is up to the machine. */
export async function runChaos(seed: number, options: ChaosOptions): Promise<ChaosReport> {
  const startedMs = performance.now();
  const bed = await Testbed.open(options);
  using trial = new Trial(bed, seed, options.signal);
  const users: User[] = [];
  try {
    await bed.start({ gateways: 2, controllerFlags: [`--forget-after=${FORGET_AFTER_MS}ms`, "--keep-deleted=5s"] });
    const flags = [
      "--org=default",
      "--pool=shared=1,dedicated=1",
      ...(options.withoutFencing ? ["--unsafe-without-fencing"] : []),
    ];
    await Promise.all([1, 2, 3].map(() => bed.addNode(flags)));
    users.push(...TIERS.map((tier, number) => new User(trial, number, tier)));
    await exercise(trial, users, options);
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
    sandboxes: users.flatMap(({ subjects }) => subjects).length,
    calls: trial.calls,
    faults: trial.faults,
    problems: [...trial.problems],
    logs: bed.keep ? `${bed.dir}/logs` : undefined,
  };
}
