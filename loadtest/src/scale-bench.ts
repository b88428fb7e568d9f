import { setTimeout as sleep } from "node:timers/promises";
import { SIMULATED_IMAGE } from "@kilnbox/model";
import { Admin } from "@kilnbox/sdk";
import type { BenchOptions } from "./bench-cluster.ts";
import { cpuMsOf, residentMib } from "./host-use.ts";
import { PlainApi } from "./plain-api.ts";
import { against, baseline, memory, type Row } from "./report.ts";
import { SimulatedFleet } from "./simulated/fleet.ts";
import { median, repeat } from "./statistics.ts";

const ON_EACH_NODE = 100;
/** Enough for the gateway to have connected to nearly every node. */
const WARM_UP_CREATES = 4000;
const [ROUNDS, CREATES, PER_SECOND] = [5, 500, 200];

/** Each service's CPU for each create, at a steady rate, with all that it does in the background meanwhile. */
async function costs(
  nodes: number,
  { startCluster, say, signal }: BenchOptions,
  launcher?: string,
): Promise<Record<"gateway" | "redis" | "controller" | "redisMib", number>> {
  await using cluster = await startCluster({}, { launcher });
  const [api, { pids }] = [new PlainApi(cluster), cluster];
  const admin = new Admin({ url: cluster.url, apiKey: cluster.adminKey });
  await admin.updateOrganization("default", { maxSandboxes: 1_000_000 });
  const resident = { orgId: "default", count: ON_EACH_NODE };
  await using fleet = new SimulatedFleet({ admin, count: nodes, host: "127.0.0.1", resident, usage: false, signal });
  say(`Joining ${nodes} simulated nodes, with ${nodes * ON_EACH_NODE} sandboxes...`);
  await fleet.join();
  const redisMib = residentMib(pids.redis);
  const create = (): Promise<string> => api.create({ isolation: "dedicated", image: SIMULATED_IMAGE }, "pool");
  await repeat(WARM_UP_CREATES, 8, signal, async () => api.delete(await create()));
  const rounds = await repeat(ROUNDS, 1, signal, async () => {
    const watched = [pids.gateway, pids.redis, pids.controller];
    const before = watched.map((pid) => cpuMsOf(pid));
    const ids = await repeat(CREATES, CREATES, signal, (index) => sleep((1000 * index) / PER_SECOND).then(create));
    const used = watched.map((pid, index) => (cpuMsOf(pid) - (before[index] ?? 0)) / CREATES);
    await repeat(CREATES, 8, signal, (index) => api.delete(ids[index] ?? ""));
    await sleep(1000, undefined, { signal });
    return used;
  });
  const of = (index: number): number => median(rounds.map((used) => used[index] ?? Number.NaN));
  return { gateway: of(0), redis: of(1), controller: of(2), redisMib };
}

export async function benchScale(options: BenchOptions): Promise<Row[]> {
  const [small, large] = [await costs(10, options), await costs(1000, options)];
  const base = baseline("gateway's and Redis's CPU a create, 10 simulated nodes", small.gateway + small.redis);
  return [
    base,
    against(base, 1.5, "the same, 1,000 simulated nodes", large.gateway + large.redis),
    ...(["gateway", "redis", "controller"] as const).map((name) =>
      against(
        baseline(`${name} alone, with 10`, small[name]),
        name === "controller" ? 1.5 : undefined,
        `${name} alone, with 1,000`,
        large[name],
      ),
    ),
    memory("Redis, with 100,000 simulated sandboxes", large.redisMib),
  ];
}

export async function benchScaleAgainstRelease(options: BenchOptions, launcher: string): Promise<Row[]> {
  const [theirs, ours] = [await costs(10, options, launcher), await costs(10, options)];
  return (["redis", "gateway", "controller"] as const).flatMap((name) => {
    const base = baseline(`${name}'s CPU a create, the other release`, theirs[name]);
    return [base, against(base, name === "redis" ? 1 / 3 : undefined, `${name}'s CPU a create`, ours[name])];
  });
}
