import { checksumOf } from "@kilnbox/model";
import { createLogger } from "@kilnbox/telemetry";
import { Redis } from "ioredis";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { KILLED, nodeReport, RUNNING, reserve } from "../../../tests/support/directory.ts";
import { startRedis } from "../../../tests/support/redis.ts";
import { Directory } from "./directory.ts";
import { shardIndexOf } from "./shards.ts";

const ORGS = [..."abcdefgh"];
const NODE = nodeReport("n1");
let servers;
let clients;

beforeAll(async () => {
  servers = await Promise.all([0, 1, 2].map(startRedis));
  clients = servers.map(({ url }) => new Redis(url));
});
beforeEach(() => Promise.all(clients.map((client) => client.flushall())));
afterAll(() => Promise.all([...clients.map((client) => client.disconnect()), ...servers.map(({ stop }) => stop())]));

function open(...indexes) {
  const directory = new Directory(indexes.map((index) => servers[index].url).join(" "), createLogger("t", "silent"));
  onTestFinished(() => directory.close());
  return directory;
}

/** As a controller does. */
async function build(directory, node = NODE) {
  await directory.lead("c", 60_000);
  await directory.nodes.record(node);
  await directory.markBuilt("c");
  return directory;
}

const stopLeading = () => Promise.all(clients.map((client) => client.del("kb1:leader")));

/** Gives each organization a running, a paused, an ended and an orphaned sandbox, and a snapshot. */
async function fill(directory) {
  const made = [];
  for (const orgId of ORGS) {
    const start = async (name, state) => {
      const { spec } = await reserve({ orgId, name, repeat: { key: name, fingerprint: "f" } }, directory);
      const status = { ...RUNNING, state, revision: 7 + made.length, pausedAtMs: 1, memory: true };
      await directory.sandboxes.confirm("n1", { spec, status });
      return { spec, status };
    };
    const [running, paused] = [await start("running", "running"), await start("paused", "paused")];
    const [ended, orphan] = [await start("ended", "running"), await start("orphan", "running")];
    await directory.sandboxes.end(ended.spec, KILLED);
    await directory.sandboxes.end(orphan.spec, KILLED, { orphaned: true });
    const snapshot = { id: `t${orgId}`, name: "kept", source: running.spec, kind: "manual", epoch: 0 };
    Object.assign(snapshot, { createdAtMs: 1, memory: false, sizeBytes: 5, poolSize: 0, poolReady: 0, stored: false });
    await directory.snapshots.confirm("n1", snapshot);
    made.push({ orgId, running, paused, ended, orphan, snapshot });
  }
  return made;
}

async function view(directory, made) {
  const ofOrg = async ({ orgId, running, ended, orphan }) => [
    await directory.sandboxes.named(orgId, "paused"),
    await directory.sandboxes.get(orgId, ended.spec.id),
    await directory.sandboxes.getAnyones(running.spec.id),
    await directory.sandboxes.confirm("n1", orphan),
    await directory.snapshots.get(orgId, "kept"),
    await directory.quotas.held(orgId, ""),
    (await reserve({ orgId, repeat: { key: "running", fingerprint: "f" } }, directory)).ids,
    (await reserve({ orgId, name: "running" }, directory)).code,
  ];
  return {
    orgs: await Promise.all(made.map(ofOrg)),
    nodes: await directory.nodes.list(),
    counts: await directory.nodes.countsOn("n1"),
    checksum: await directory.nodes.refresh(NODE, false),
    orphans: new Set(await directory.sandboxes.orphansOn("n1")),
  };
}

test("an organization's shard never changes between releases, and changes only to a shard that is added", () => {
  expect(ORGS.slice(0, 5).map((orgId) => shardIndexOf(orgId, 4))).toEqual([0, 0, 1, 2, 2]);
  for (let number = 0; number < 300; number++) {
    const [orgId, count] = [`o${number}`, 1 + (number % 7)];
    expect([shardIndexOf(orgId, count), count]).toContain(shardIndexOf(orgId, count + 1));
  }
});

test("spreading over more primaries keeps every record, name, quota, repeat and charge", async () => {
  let directory = await build(open(0));
  const made = await fill(directory);
  const before = await view(directory, made);
  const live = made.flatMap(({ running, paused }) => [running, paused]);
  expect([before.checksum, before.counts]).toEqual([checksumOf(live, made), { sandboxes: 16, snapshots: 8 }]);
  await clients[0].del("kb1:shard");

  for (const indexes of [
    [0, 1],
    [0, 1, 2],
  ]) {
    const older = directory;
    directory = open(...indexes);
    await expect(directory.requireSameShards()).rejects.toThrow("kilnbox directory spread");
    await expect(directory.spread()).rejects.toThrow("A controller still runs");
    await stopLeading();
    expect([(await directory.spread()) > 0, await directory.spread()]).toEqual([true, 0]);
    expect(await view(await build(directory), made)).toEqual(before);
    expect(await reserve({}, older)).toMatchObject({ code: "unavailable" });
    await expect(older.requireSameShards()).rejects.toMatchObject({ code: "unsupported" });
  }
  for (const { orgId, ended } of made) {
    const ttls = await Promise.all(clients.map((client) => client.pttl(`kb1:sandbox:${ended.spec.id}`)));
    expect(ttls.map((ms) => ms > 0)).toEqual([0, 1, 2].map((index) => index === shardIndexOf(orgId, 3)));
  }
});

test("a spread that is cut short keeps services from starting, and the next one finishes it", async () => {
  const single = await build(open(0));
  const made = await fill(single);
  const before = await view(single, made);
  await stopLeading();
  const directory = open(0, 1);
  // Records are copied, and then can't be put on their node's list.
  await clients[1].set("kb1:node:n1:sandboxes", "the wrong type");
  await expect(directory.spread()).rejects.toThrow("WRONGTYPE");
  for (const each of [single, directory]) await expect(each.requireSameShards()).rejects.toThrow("unfinished");
  await clients[1].del("kb1:node:n1:sandboxes");
  await directory.spread();
  expect(await view(await build(directory), made)).toEqual(before);
});

test("a list that is shorter, in another order or has a primary twice is refused, and no controller leads with it", async () => {
  await build(open(0, 1));
  for (const indexes of [[0], [1, 0], [0, 1, 0], [0, 1, 2, 2]]) {
    await stopLeading();
    await expect(open(...indexes).spread()).rejects.toThrow("add new primaries at its end");
    await expect(open(...indexes).lead("c", 60_000)).rejects.toMatchObject({ code: "unsupported" });
  }
});

test("a shard counts what the others have reserved on a node, from the node's next report", async () => {
  const small = nodeReport("n1", { capacity: { cpu: 2, memoryMb: 1e6, diskGb: 1e4 } });
  const directory = await build(open(0, 1), small);
  const [first, second] = [0, 1].map((index) => ORGS.find((orgId) => shardIndexOf(orgId, 2) === index));
  const { spec } = await reserve({ orgId: first, shape: { cpu: 2 } }, directory);
  await directory.nodes.refresh(small, false);
  expect(await reserve({ orgId: second }, directory)).toMatchObject({ code: "no_capacity" });
  await directory.sandboxes.end(spec, KILLED);
  await directory.nodes.refresh(small, false);
  expect(await reserve({ orgId: second }, directory)).toMatchObject({ nodeId: "n1" });
});

test("an emptied shard makes a new leader and stops its own organizations alone", async () => {
  const directory = await build(open(0, 1));
  const [first, second] = [0, 1].map((index) => ORGS.find((orgId) => shardIndexOf(orgId, 2) === index));
  expect(await directory.lead("c", 60_000)).toBe("kept");
  await clients[1].flushall();
  const { spec, nodeId } = await reserve({ orgId: first }, directory);
  expect([nodeId, (await reserve({ orgId: second }, directory)).code]).toEqual(["n1", "unavailable"]);
  expect((await directory.sandboxes.getAnyones(spec.id)).spec.id).toBe(spec.id);
  await expect(directory.sandboxes.getAnyones("none")).rejects.toMatchObject({ code: "unavailable" });
  expect([await directory.leader(), await directory.isBuilt(), await directory.nodes.unreachability()]).toEqual([
    undefined,
    false,
    new Map(),
  ]);
  expect([await directory.lead("other", 60_000), await directory.lead("c", 60_000)]).toEqual(["no", "taken"]);
});

test("audit copies are found and removed on every shard", async () => {
  const { audit } = open(0, 1, 2);
  const entry = { atMs: 1, actorType: "key", address: "a", action: "a", targets: [], outcome: "ok", traceId: "t" };
  const ids = await Promise.all(ORGS.map((orgId) => audit.add({ ...entry, id: orgId, orgId })));
  await audit.remove(ids.slice(1));
  await vi.waitFor(async () => expect(await audit.olderThan(0, 100)).toMatchObject([{ copyId: ids[0] }]));
});

test("a node isn't counted, and so never as empty, while any shard has lost its data", async () => {
  for (const lost of [0, 1]) {
    await Promise.all(clients.map((client) => client.flushall()));
    const directory = await build(open(0, 1));
    await fill(directory);
    expect(await directory.nodes.countsOn("n1")).toEqual({ sandboxes: 2 * ORGS.length, snapshots: ORGS.length });
    await clients[lost].flushall();
    expect(await directory.nodes.countsOn("n1")).toBe(undefined);
  }
});
