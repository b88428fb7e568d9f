import { availableParallelism } from "node:os";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Cluster } from "./support/cluster.ts";
import { FULL } from "./support/scale.ts";
import { sh } from "./support/shell.ts";

let cluster;
beforeAll(async () => {
  cluster = await Cluster.start(
    "--multi-tenant --e2b-ports private --pool dedicated=0,hardened=0 --pool-sizes 1 --queue-timeout 3s --overcommit cpu=1000,memory=1000,disk=1000",
  );
});
afterAll(() => cluster.purge());

test("an operator's pool fills to its least size, grows with demand to its greatest, and goes when it is removed", async () => {
  const pool = async () => JSON.parse(await cluster.kilnbox("pool ls --json"))[0];
  await cluster.kilnbox("pool set --min 1 --max 3");
  await expect.poll(pool).toMatchObject({ isolation: "dedicated", min: 1, max: 3, target: 1, ready: 1 });
  const boxes = await Promise.all([1, 2, 3, 4, 5].map(() => cluster.create()));
  expect(boxes.filter(({ info }) => info.start === "pool")).toHaveLength(1);
  await expect.poll(pool).toMatchObject({ target: 3, ready: 3 });
  await cluster.kilnbox("pool rm");
  await expect.poll(async () => (await cluster.admin.nodes())[0].pools.filter(({ ready }) => ready > 0)).toEqual([]);
  await expect(cluster.admin.setPool({ min: 2, max: 1 })).rejects.toMatchObject({ code: "invalid_request" });
  await Sandbox.killAll({ ...cluster.connection, state: "running" });
});

test("a size that is asked for twice gets a pool, which goes with the operator's", async () => {
  const ready = async () => (await cluster.admin.pools({ all: true })).filter((pool) => pool.ready > 0);
  await cluster.kilnbox("pool set --min 1 --max 1");
  await expect.poll(ready).toHaveLength(1);
  const start = async () => {
    await using box = await cluster.create({ memoryMb: 512 });
    expect(Number(await sh(box, "awk '/MemTotal/ { print $2 }' /proc/meminfo"))).toBeLessThanOrEqual(512 * 1024);
    return box.info.start;
  };
  expect([await start(), await start()]).not.toContain("pool");
  await expect.poll(ready).toMatchObject([{ memoryMb: 2048 }, { memoryMb: 512, ready: 1 }]);
  expect(await start()).toBe("pool");
  await cluster.kilnbox("pool rm");
  await expect.poll(ready).toEqual([]);
});

test("E2B's clients get the operator's tier or a stronger one, and closed ports if the operator says so", async () => {
  const create = (metadata) =>
    cluster.api("POST", "/v2/sandboxes", {
      body: { templateID: "base", metadata },
      headers: { "x-api-key": cluster.apiKey },
    });
  expect((await create({ "kilnbox.isolation": "shared" })).json).toMatchObject({
    code: 400,
    message: expect.stringContaining("dedicated or hardened"),
  });
  await using box = await Sandbox.connect((await create({})).json.sandboxID, cluster.connection);
  expect(box.info).toMatchObject({ isolation: "dedicated", allPortsPublic: false });
});

test.runIf(FULL)(
  "a burst waits its turn until the deadline and then gets 503, while another organization's call goes ahead of it",
  async () => {
    const [crowd, other] = [await cluster.newTenant(10_000), await cluster.newTenant()];
    const post = ({ apiKey }) => cluster.api("POST", "/v1/sandboxes", { body: {}, key: apiKey });
    const burst = Array.from({ length: 100 * availableParallelism() }, () => post(crowd));
    await Promise.race(burst);
    expect((await post(other)).status).toBe(201);
    const answers = await Promise.all(burst);
    const kinds = answers.map(
      ({ status, json, headers }) => `${status} ${json.code} ${Number(headers.get("retry-after")) > 0}`,
    );
    expect(new Set(kinds)).toEqual(new Set(["201 undefined false", "503 no_capacity true"]));
    const started = answers.filter(({ status }) => status === 201).length;
    expect((await cluster.api("GET", "/v1/quota", { key: crowd.apiKey })).json.sandboxes).toBe(started);
  },
);
