import { Directory } from "@kilnbox/directory";
import { createLogger } from "@kilnbox/telemetry";
import { Redis } from "ioredis";
import { afterAll, beforeAll, beforeEach, vi } from "vitest";
import { startRedis } from "./redis.ts";

export let redis;
export let directory;

export async function empty() {
  await redis.flushall();
  await directory.lead("c", 1000);
  await directory.markBuilt("c");
}

/** Gives the file a `directory` on a Redis of its own, which is emptied before each test. */
export function useDirectory() {
  let server;
  beforeAll(async () => {
    server = await startRedis();
    directory = new Directory(server.url, createLogger("test", "silent"));
    await vi.waitUntil(() => directory.connected, 30_000);
    redis = new Redis(server.url);
  });
  beforeEach(empty);
  afterAll(() => {
    directory.close();
    redis.disconnect();
    return server.stop();
  });
}

export const SHAPE = { image: "base", isolation: "dedicated", cpu: 1, memoryMb: 256, diskGb: 1 };
export const RUNNING = { state: "running", revision: 1, epoch: 0, start: "pool", acceleration: "kvm" };
export const KILLED = { state: "killed", reason: "test" };
let made = 0;

export function nodeReport(nodeId, facts) {
  const capacity = { cpu: 1000, memoryMb: 1e6, diskGb: 1e4 };
  return {
    nodeId,
    incarnation: "i",
    address: "a",
    acceleration: "kvm",
    labels: {},
    capacity,
    pools: [],
    images: ["base"],
    machine: "m",
    memoryPressure: 0,
    cached: [],
    ...facts,
  };
}

export const addNode = (nodeId, facts) => directory.nodes.record(nodeReport(nodeId, facts));

export async function reserve(
  { orgId = "a", name, shape, placement, demand, metadata = {}, maxSandboxes, ...request } = {},
  within = directory,
) {
  const spec = {
    id: `s${++made}`,
    orgId,
    name,
    shape: { ...SHAPE, ...shape },
    metadata,
    ...(placement && { placement }),
    ...demand,
    lifecycle: { onTimeout: "pause", autoResume: true },
    createdAtMs: 1e12 + made,
  };
  const outcome = await within.sandboxes
    .reserve({ specs: [spec], excluded: [], quotas: { "": { maxSandboxes } }, ...request })
    .catch(({ code }) => ({ code }));
  return { spec, ...outcome, nodeId: outcome.placements?.[0].nodeId, isolation: outcome.placements?.[0].tier };
}
