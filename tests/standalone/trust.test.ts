// What an operator can promise tenants about their data.
import { randomBytes, randomUUID } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { openDatabase } from "@kilnbox/database";
import { Account, Images, Sandbox, Secrets, Snapshots, Volumes } from "@kilnbox/sdk";
import { connect, jwtAuthenticator } from "@nats-io/transport-node";
import { Redis } from "ioredis";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { CACHE, onHost, quote } from "../support/host.ts";
import { busybox, ociArchive } from "../support/oci.ts";
import { sh } from "../support/shell.ts";

const SMALL = { memoryMb: 256, diskGb: 1 };
let [cluster, db] = [];

beforeAll(async () => {
  cluster = await Cluster.start("--nodes 2 --multi-tenant --pool shared=0,dedicated=0,hardened=0 --keep-deleted 5s");
  db = await openDatabase(`sqlite:${cluster.dir}/database/kilnbox.db`);
});
afterAll(async () => {
  await db.destroy();
  await cluster.purge();
});

const newMarker = () => randomBytes(24).toString("base64url");
const folderOf = async (nodeId) =>
  /nodes\/\d/.exec(await onHost(`grep -l ${nodeId} ${cluster.path("nodes/*/node.json")}`))[0];
const agentOf = async (nodeId) => (await folderOf(nodeId)).replace("nodes/", "node-");
const untilStored = (box) => expect.poll(async () => (await box.refresh()).stored).toBe(true);
/** Every part of a tenant's that the store has. */
const parts = () =>
  readdirSync(`${cluster.dir}/store`, { recursive: true })
    .filter((name) => /^(blobs|images)-.*\/[0-9a-f]{64}$/.test(name))
    .map((name) => `${cluster.dir}/store/${name}`);

/** The cluster's files that have this text, even compressed. */
async function placesOf(marker) {
  const found = await onHost(`cd ${quote(cluster.dir)}
    grep -rlaF -D skip -e ${marker} . 2>/dev/null
    find store -type f | while read -r file; do zstd -dcq "$file" 2>/dev/null | grep -qaF -e ${marker} && echo "$file"; done; true`);
  return found.split("\n").filter(Boolean);
}

async function newTenant(settings) {
  const org = await cluster.admin.createOrganization({ name: randomUUID(), ...settings });
  const connection = { url: cluster.url, apiKey: (await cluster.admin.createKey(org.id)).secret };
  return { org, connection, create: (more) => Sandbox.create({ ...connection, ...SMALL, ...more }) };
}

async function moveAway(box) {
  const from = (await box.refresh()).node;
  await cluster.admin.setDraining(from, true);
  await expect.poll(async () => (await box.refresh()).node).not.toBe(from);
  await cluster.admin.setDraining(from, false);
}

test("what is stored is encrypted, and is read on another node after its organization's key has been replaced", async () => {
  const [{ create }, marker] = [await newTenant(), newMarker()];
  await using box = await create();
  await sh(box, `echo ${marker} | tee note >/dev/shm/note`);
  await box.pause();
  await untilStored(box);
  expect(new Set(parts().map((path) => readFileSync(path).toString("latin1", 0, 4)))).toEqual(new Set(["kbe1"]));
  const places = await placesOf(marker);
  expect([places.length > 0, places.filter((path) => !path.startsWith("./nodes/"))]).toEqual([true, []]);

  expect(await cluster.kilnbox("store rotate-keys")).toContain("of 1 organizations");
  await moveAway(box);
  expect(await sh(box, "cat note /dev/shm/note")).toBe(`${marker}\n${marker}`);
});

test("a node that lacks an image fetches it, and runs no copy that has been altered", async () => {
  const { connection, create } = await newTenant();
  const importAndEvict = async (name) => {
    const { id } = await new Images(connection).import({ name, archive: ociArchive([busybox()]) });
    await onHost(`rm -r ${quote(CACHE)}/image/${id}`);
    return parts().find((path) => path.includes(id));
  };
  appendFileSync(await importAndEvict("altered"), "!");
  await expect(create({ image: "altered" })).rejects.toMatchObject({ code: "snapshot_damaged" });
  expect(readFileSync(await importAndEvict("whole")).toString("latin1", 0, 4)).toBe("kbe1");
  await using box = await create({ image: "whole" });
  expect(await sh(box, "ls /home")).toBe("app");
});

test("nothing of an ephemeral sandbox is stored or logged, and nothing is left when it ends or crashes", async () => {
  const [{ create }, marker] = [await newTenant({ zeroRetention: true }), newMarker()];
  const box = await create({ env: { MARK: marker } });
  await box.files.write("note", marker);
  await sh(box, `echo ${marker} | tee /dev/shm/note /dev/kmsg /dev/console; sync`);
  const [child] = await box.fork();
  await box.pause();
  await expect(box.snapshot()).rejects.toMatchObject({ code: "retention_refused" });
  const places = await placesOf(marker);
  expect([places.length > 0, places.filter((path) => !path.startsWith("./nodes/"))]).toEqual([true, []]);

  await onHost(`kill -KILL ${(await cluster.slotOf(child)).pids.join(" ")}`);
  await expect.poll(async () => (await child.refresh()).state).toBe("failed");
  expect(JSON.stringify(child.info)).not.toContain(marker);
  expect(await box.refresh()).toMatchObject({ state: "paused", stored: false });
  expect(await box.files.read("note")).toBe(marker);
  await box.kill();
  await expect.poll(() => placesOf(marker)).toEqual([]);
  const { KILNBOX_REDIS_URL } = await cluster.variablesOf("meter");
  const redis = new Redis(KILNBOX_REDIS_URL);
  await redis.config("SET", "rdbcompression", "no");
  const dumps = await Promise.all((await redis.keys("*")).map((name) => redis.dumpBuffer(name))).finally(() =>
    redis.disconnect(),
  );
  expect(dumps.filter((dump) => dump?.includes(marker))).toEqual([]);
});

test("a suspended organization is paused; a deleted one is erased, also from a node that was away, but for its ledger", async () => {
  const [{ org, connection, create }, marker] = [await newTenant(), newMarker()];
  await using bystander = await (await newTenant()).create();
  await cluster.admin.createPlan(org.id, { rates: { sandboxHour: "3600", imageGbHour: "1", volumeGbHour: "1" } });
  const image = await new Images(connection).import({
    name: "own",
    archive: ociArchive([[...busybox(), { path: "mark", content: marker }]]),
  });
  await new Secrets(connection).set("token", { value: marker, hosts: ["api.test"] });
  await new Volumes(connection).create({ name: "data", sizeGb: 1 });
  const box = await create({ image: "own" });
  await sh(box, "cp /mark /home/note; sync");
  const snapshot = await box.snapshot();
  await expect.poll(async () => (await new Snapshots(connection).get(snapshot.id)).stored).toBe(true);
  await expect
    .poll(async () => (await new Account(connection).usage()).items[0])
    .toSatisfy(({ imageByteSeconds, volumeByteSeconds }) => imageByteSeconds > 0 && volumeByteSeconds > 0);

  const cut = (await box.commands.start("sleep 1000")).wait().catch(({ code }) => code);
  await cluster.kilnbox("org suspend", org.name);
  expect(await cut).toBe("organization_suspended");
  await expect.poll(() => cluster.admin.sandboxes(org.id)).toMatchObject([{ state: "paused", stored: true }]);
  await cluster.kilnbox("org unsuspend", org.name);
  expect(await box.files.read("/home/note")).toBe(marker);

  const [agent, cached] = [await agentOf(box.info.node), `ls -d ${quote(CACHE)}/image/${image.id} 2>/dev/null; true`];
  const blobs = (await db.selectFrom("blobs").select("id").where("org_id", "=", org.id).execute()).map(({ id }) => id);
  const stored = () => parts().filter((path) => [image.id, ...blobs].some((id) => path.includes(id)));
  expect([await onHost(cached), stored().length > 0]).toEqual([expect.stringContaining(image.id), true]);
  await cluster.kill(agent, "STOP");
  try {
    await cluster.kilnbox("org rm --yes --no-wait", org.name);
    await expect.poll(stored).toEqual([]);
    expect((await cluster.admin.organization(org.id)).erasedAt).toBe(null);
  } finally {
    await cluster.kill(agent, "CONT");
  }
  await cluster.kilnbox("org rm --yes", org.id);
  expect([await placesOf(marker), await onHost(cached), stored()]).toEqual([[], "", []]);
  for (const table of ["secrets", "volumes", "images", "org_keys", "data_keys", "blobs", "builds"])
    expect(await db.selectFrom(table).select("org_id").where("org_id", "=", org.id).execute(), table).toEqual([]);
  const [invoice] = await cluster.admin.account(org.id).invoices();
  expect(Number(invoice.total)).toBeGreaterThan(1);
  expect(await sh(bystander, "echo here")).toBe("here");
});

test("a revoked node is refused by NATS, also after NATS restarts, and by gateways, and its stored sandbox moves", async () => {
  await using box = await (await newTenant()).create();
  await box.files.write("note", "kept");
  await box.pause();
  await untilStored(box);
  const { node } = box.info;
  const { nats } = JSON.parse(readFileSync(`${cluster.dir}/${await folderOf(node)}/membership.json`, "utf8"));
  const open = () =>
    connect({
      servers: nats.urls,
      authenticator: jwtAuthenticator(nats.jwt, Buffer.from(nats.seed)),
      reconnect: false,
    });
  const [connection, { token }] = [await open(), await cluster.admin.createJoinToken()];

  await cluster.kilnbox("node revoke", node);
  await connection.closed();
  await expect(open()).rejects.toThrow(/authorization/i);
  await expect.poll(async () => (await box.refresh()).node).not.toBe(node);
  expect(await box.files.read("note")).toBe("kept");
  const joined = await cluster.api("POST", "/v1/join", { body: { token, secret: "s".repeat(64) } });
  expect(joined.json.detail).toContain("before a node was revoked");

  await cluster.kill("nats");
  const attempt = () => open().then((opened) => opened.close().then(() => "admitted"), String);
  await expect.poll(attempt).toMatch(/authorization/i);
});
