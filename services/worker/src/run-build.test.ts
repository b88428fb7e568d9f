import { Sealer } from "@kilnbox/database";
import { LIMITS } from "@kilnbox/model";
import { expect, test, vi } from "vitest";
import { onEachDatabase } from "../../../tests/support/databases.ts";
import { gatewaysInProcess, holdCalls } from "../../../tests/support/gateway.ts";
import { runBuild } from "./run-build.ts";

const startGateway = gatewaysInProcess();
const [LONG_LEASE_MS, NEVER] = [600_000, new AbortController().signal];

test("an E2B template is built by a worker, with its build's id and all its tags, however often it is begun", async () => {
  const { api, config, worker } = await startGateway();
  const e2b = { key: null, headers: { "x-api-key": config.bootstrapKey.replace("kb_", "e2b_") } };
  const { templateID, buildID } = (await api("POST", "/v3/templates", { name: "app", tags: ["a", "b"] }, e2b)).json;
  const path = `/templates/${templateID}/builds/${buildID}`;
  const begin = async () => (await api("POST", `/v2${path}`, { fromImage: "a.test/a" }, e2b)).status;
  expect([await begin(), await begin(), worker.runs.length]).toEqual([202, 202, 1]);
  await Promise.all(worker.runs);
  expect((await api("GET", `${path}/status`, undefined, e2b)).json.status).toBe("ready");
  const id = buildID.replaceAll("-", "");
  expect((await api("GET", "/v1/images")).json.items).toMatchObject([
    { name: "app:a", id },
    { name: "app:b", id },
  ]);
});

onEachDatabase(({ newUrl }) => {
  /** A build that has begun, and that only the test delivers. */
  async function beginBuild() {
    const { api, services, node, worker } = await startGateway({ databaseUrl: await newUrl() });
    worker.stop.abort();
    const registries = [{ host: "a.test", username: "robot", password: "canary" }];
    const { id } = (await api("POST", "/v1/builds", { name: "app", reference: "a.test/a", registries })).json;
    return {
      id,
      api,
      services,
      node,
      deliver: (leaseMs, stopping = NEVER) => runBuild({ ...services, leaseMs }, id, stopping),
      read: async () => (await api("GET", `/v1/builds/${id}`)).json,
      log: async () => (await services.builds.log(id, 0)).map(({ text }) => text).join(""),
      row: () => services.db.selectFrom("builds").selectAll().executeTakeFirst(),
      change: (columns) => services.db.updateTable("builds").set(columns).execute(),
    };
  }

  /** Makes the next attempt wait while it saves its image, as if its worker had frozen. */
  function holdNextSave(node) {
    let calls = 0;
    return holdCalls(node.client, "saveImage", () => calls++ === 0);
  }

  test("a builder that crashes keeps no disk, which could hold a registry's password", async () => {
    const { api, node, deliver } = await beginBuild();
    const save = holdNextSave(node);
    const delivered = deliver(LONG_LEASE_MS);
    await vi.waitUntil(() => save.waiting, 20_000);
    const { items } = (await api("GET", "/v1/sandboxes")).json;
    save.open();
    await delivered;
    expect(items).toMatchObject([{ lifecycle: { failedTtlMs: 0 } }]);
  });

  test("a job is encrypted until the build ends, and a second delivery doesn't run it again", async () => {
    const { node, deliver, read, log, row } = await beginBuild();
    expect(JSON.stringify(await row())).not.toContain("canary");
    const save = holdNextSave(node);
    const first = deliver(LONG_LEASE_MS);
    await vi.waitUntil(() => save.waiting, 20_000);
    expect(await deliver(LONG_LEASE_MS)).toBe(false);
    save.open();
    expect([await first, await deliver(0), (await read()).state]).toEqual([true, true, "succeeded"]);
    expect([await log(), (await row()).sealed]).toEqual(["Starting a builder\nbuilt\nSaving the image\n", null]);
  });

  test("an attempt that has lost its lease changes nothing when it wakes, and its image id isn't used again", async () => {
    const { id, api, services, node, deliver, read, change } = await beginBuild();
    const [{ job }, imageId] = [await services.buildJobs.get(id), "a".repeat(32)];
    await change({ state: "waiting" });
    await services.buildJobs.add(id, { ...job, imageId });
    const frozen = holdCalls(services.builds, "end", (_id, _outcome, { attempt }) => attempt.number === 1);
    const first = deliver(LONG_LEASE_MS);
    await vi.waitUntil(() => frozen.waiting, 20_000);
    const save = holdNextSave(node);
    const second = deliver(0);
    await vi.waitUntil(() => save.waiting, 20_000);
    frozen.open();
    expect([await first, (await read()).state, (await api("GET", "/v1/images")).json.items]).toEqual([
      false,
      "building",
      [],
    ]);
    save.open();
    expect(await second).toBe(true);
    const build = await read();
    expect([build.state, build.imageId === imageId]).toEqual(["succeeded", false]);
    expect((await api("GET", "/v1/images")).json.items).toMatchObject([{ id: build.imageId }]);
  });

  test("a worker that stops deletes its builder and gives the build up at once, and the log carries on", async () => {
    const { node, deliver, read, log } = await beginBuild();
    const [save, stop] = [holdNextSave(node), new AbortController()];
    const first = deliver(LONG_LEASE_MS, stop.signal);
    await vi.waitUntil(() => save.waiting, 20_000);
    stop.abort();
    save.open();
    expect([await first, node.sandboxes.size, (await read()).state]).toEqual([false, 0, "building"]);
    expect([await deliver(LONG_LEASE_MS), (await read()).state]).toEqual([true, "succeeded"]);
    expect(await log()).toMatch(/^Starting a builder\n.*\(attempt 2 of 5\)\nStarting a builder\n/s);
  });

  test.each([
    ["has had all its attempts", LIMITS.maxBuildAttempts, "Its worker stopped 5 times"],
    ["is cancelled", 1, "It was cancelled"],
  ])("a build that %s after its worker's death fails, and its builder is deleted", async (_, attempts, error) => {
    const { id, api, services, node, deliver, read } = await beginBuild();
    for (let before = 0; before < attempts; before++) await services.buildJobs.startAttempt(id, before, 0);
    await api("POST", "/v1/sandboxes", { metadata: { "kilnbox.build": id } });
    const other = (await api("POST", "/v1/sandboxes")).json;
    if (attempts === 1) await api("DELETE", `/v1/builds/${id}`);
    expect([await deliver(0), [...node.sandboxes.keys()]]).toEqual([true, [other.id]]);
    expect(await read()).toMatchObject({ state: "failed", error: expect.stringContaining(error) });
  });

  test("a job of a newer format uses up no attempt, and fails if no worker takes it in time", async () => {
    const { id, services, deliver, read, change } = await beginBuild();
    const { job } = await services.buildJobs.get(id);
    await change({ state: "waiting" });
    await services.buildJobs.add(id, { ...job, format: 2 });
    expect([await deliver(0), (await services.buildJobs.get(id)).attempts]).toEqual([false, 0]);
    await change({ touched_ms: Date.now() - LIMITS.maxBuildQueueMs / 2 });
    expect([await services.buildJobs.needingWorker(), (await read()).state]).toEqual([[id], "building"]);
    await change({ touched_ms: Date.now() - LIMITS.maxBuildQueueMs - 1 });
    expect([await services.buildJobs.needingWorker(), (await read()).state]).toEqual([[], "failed"]);
  });

  test("a build that a gateway of the first release runs is left to it, and fails once that gateway stops", async () => {
    const { id, services, node, deliver, read, change } = await beginBuild();
    await change({ sealed: new Sealer(services.settings.secretKey).seal("{}", [id]), touched_ms: Date.now() });
    expect([await services.buildJobs.needingWorker(0), await deliver(0), node.sandboxes.size]).toEqual([[], true, 0]);
    expect((await read()).state).toBe("building");
    await change({ touched_ms: Date.now() - 61_000 });
    expect((await read()).state).toBe("failed");
  });
});
