import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "@kilnbox/errors";
import { openFleet } from "@kilnbox/fleet";
import { applySettings } from "@kilnbox/model";
import { createLogger } from "@kilnbox/telemetry";
import { Redis } from "ioredis";
import { afterAll, beforeAll, onTestFinished, vi } from "vitest";
import { openServices, serveGateway } from "../../services/gateway/src/main.ts";
import { runBuild } from "../../services/worker/src/run-build.ts";
import { FAST_SCRATCH } from "./host.ts";
import { startRedis } from "./redis.ts";
import { startRelay } from "./relay.ts";
import { freePort } from "./servers.ts";

const newKey = () => `kb_${randomBytes(24).toString("hex")}`;

/** A node agent's bookkeeping, with no guests. A test can make any of its calls wait or fail. */
function mockNode() {
  const [sandboxes, snapshots] = [new Map(), new Map()];
  let revision = 0;
  const put = (spec, status) => {
    const running = { state: "running", start: "pool", acceleration: "kvm", epoch: 0 };
    sandboxes.set(spec.id, { spec, status: { ...running, ...status, revision: ++revision } });
    return sandboxes.get(spec.id);
  };
  const find = ({ id }) => {
    if (!sandboxes.has(id)) throw new ServiceError("not_running", "It has ended.");
    return sandboxes.get(id);
  };
  const client = {
    createSandbox: async ({ spec }) => put(spec),
    forkSandbox: async ({ children }) => ({ stoppedMs: 1, statuses: children.map(({ spec }) => put(spec).status) }),
    deleteSandbox: async ({ sandbox }) => ({ absent: !sandboxes.delete(sandbox.id) }),
    getSandbox: async ({ sandbox }) => ({ report: find(sandbox), holds: [] }),
    pauseSandbox: async ({ sandbox, memory }) => ({ report: put(find(sandbox).spec, { state: "paused", memory }) }),
    revertSandbox: async ({ sandbox }) => ({ report: put(find(sandbox).spec) }),
    async updateSandbox({ sandbox, metadata, removedMetadata }) {
      const { spec, status } = find(sandbox);
      const patch = { metadata: { ...metadata, ...Object.fromEntries(removedMetadata.map((name) => [name, null])) } };
      return { report: put({ ...spec, ...applySettings(spec, patch) }, status) };
    },
    async createSnapshot({ sandbox, snapshotId: id, name, poolSize }) {
      const facts = { kind: "manual", memory: true, sizeBytes: 2 ** 30, epoch: 0, stored: false };
      snapshots.set(id, { id, name, poolSize, source: find(sandbox).spec, createdAtMs: Date.now(), ...facts });
      return { snapshot: snapshots.get(id), stoppedMs: 1 };
    },
    updateSnapshot: async ({ snapshot, poolSize }) => ({
      snapshot: { ...Object.assign(snapshots.get(snapshot.id), { poolSize }) },
    }),
    deleteSnapshot: async ({ snapshot }) => ({ absent: !snapshots.delete(snapshot.id) }),
    evict: async ({ id }) => void (sandboxes.delete(id) || snapshots.delete(id)),
    holdsVolumes: async ({ sandbox }) => ({ holds: sandboxes.has(sandbox.id) }),
    async *listSandboxes() {
      yield* [...sandboxes.values()];
    },
    async *listSnapshots() {
      yield* [...snapshots.values()].map((snapshot) => ({ id: snapshot.id, snapshot }));
    },
    async *readFile({ file }) {
      yield { data: Buffer.from(file.path.endsWith("files") ? "1" : "{}"), sizeBytes: 2 };
    },
    async writeFile(requests) {
      for await (const _ of requests);
    },
    startProcess: async ({ command }) => ({ process: { id: command.processId, pid: 2 } }),
    async *streamOutput() {
      yield { process: {} };
      yield { output: { data: Buffer.from("built\n"), offset: 0 } };
      yield { process: { outputBytes: 6, exit: { exitCode: 0 } } };
    },
    saveImage: async () => ({ sizeBytes: 2 ** 30 }),
    async *storeImage() {
      yield { stored: await client.saveImage() };
    },
  };
  return { sandboxes, snapshots, client };
}

/**
 * Gives the function that starts a gateway in this process for one test, on real Redis and SQL, with one mock node.
 * `redisLink` is the relay through which it reaches Redis.
 */
export function gatewaysInProcess() {
  let [server, redis, port] = [];
  beforeAll(async () => {
    server = await startRedis();
    port = server.port;
    redis = new Redis(port, "127.0.0.1");
  }, 90_000);
  afterAll(async () => {
    redis.disconnect();
    await server[Symbol.asyncDispose]();
  });

  return async function startGateway(settings = {}) {
    await redis.flushall();
    const dir = mkdtempSync(`${FAST_SCRATCH}/kilnbox-gateway-`);
    const redisLink = await startRelay(`redis://127.0.0.1:${port}`);
    const config = {
      databaseUrl: `sqlite:${dir}/kilnbox.db`,
      redisUrl: redisLink.url.replace("http", "redis"),
      natsUrls: [],
      secretKey: "s".repeat(32),
      storeUrl: `file://${dir}/store`,
      listen: { host: "127.0.0.1", port: await freePort() },
      previewDomain: "localhost",
      trustedProxies: [],
      adminKey: newKey(),
      bootstrapKey: newKey(),
      e2bIsolation: "dedicated",
      e2bPorts: "private",
      ...settings,
    };
    const node = mockNode();
    const fleet = await openFleet(config, createLogger("test", "silent"));
    const noMeter = () => Promise.reject(new Error("There is no meter"));
    // There is no NATS, so a worker's code is called directly, until the build needs no more work.
    const worker = { stop: new AbortController(), runs: [] };
    async function deliver(buildId) {
      const run = () => runBuild({ ...services, leaseMs: 0 }, buildId, worker.stop.signal).catch(() => false);
      while (!worker.stop.signal.aborted && !(await run())) await sleep(5);
    }
    const announceBuild = (buildId) => worker.runs.push(deliver(buildId));
    const services = await openServices(
      { ...fleet, nodes: { get: () => node.client } },
      config,
      noMeter,
      announceBuild,
    );
    await vi.waitUntil(() => fleet.directory.connected, 30_000);
    await fleet.nodeRegistry.add("n1");
    await fleet.directory.lead("c", 60_000);
    await fleet.directory.markBuilt("c");
    await fleet.directory.nodes.record({
      nodeId: "n1",
      incarnation: "i",
      address: "mock",
      acceleration: "kvm",
      labels: {},
      capacity: { cpu: 1000, memoryMb: 1e7, diskGb: 1e5 },
      pools: [],
      images: ["base", "builder", "desktop"],
      machine: "m",
      memoryPressure: 0,
      cached: [],
    });
    const serving = await serveGateway(services, config);
    onTestFinished(async () => {
      worker.stop.abort();
      await Promise.all(worker.runs);
      await serving.close();
      await fleet.close();
      redisLink.close();
      rmSync(dir, { recursive: true });
    });

    const url = `http://127.0.0.1:${config.listen.port}`;
    /** `from` is the loopback address that it comes from. With `key: null` it has no key. */
    async function api(method, path, body, { key = config.bootstrapKey, from, headers } = {}) {
      const options = {
        method,
        localAddress: from,
        headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
      };
      const response = await new Promise((answered, failed) =>
        request(url + path, options, answered)
          .on("error", failed)
          .end(typeof body === "object" ? JSON.stringify(body) : body),
      );
      const content = await text(response);
      const json = response.headers["content-type"]?.includes("json") ? JSON.parse(content) : undefined;
      return { status: response.statusCode, headers: response.headers, json, outcome: json?.code ?? "ok" };
    }
    const admin = (method, path, body) => api(method, `/v1/admin${path}`, body, { key: config.adminKey });
    return { url, config, services, worker, node, redis, redisLink, api, admin };
  };
}

/** How many times each value occurs. */
export function countOf(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** Makes those calls of a method that `which` picks wait until `open` is called. `waiting` counts them. */
export function holdCalls(target, method, which = () => true) {
  const [original, hold] = [target[method].bind(target), { waiting: 0 }];
  const opened = new Promise((open) => Object.assign(hold, { open }));
  target[method] = async (...args) => {
    if (which(...args)) {
      hold.waiting++;
      await opened;
    }
    return original(...args);
  };
  return hold;
}
