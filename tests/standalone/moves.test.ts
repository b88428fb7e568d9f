import { openDatabase, Sealer } from "@kilnbox/database";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Catalogue } from "../../packages/fleet/src/catalogue.ts";
import { Cluster } from "../support/cluster.ts";
import { failAt, WITH_FAILURE_POINTS } from "../support/failures.ts";
import { CACHE, onHost, quote } from "../support/host.ts";
import { busybox, ociArchive } from "../support/oci.ts";
import { sh } from "../support/shell.ts";
import { capabilitiesOf } from "../support/tiers.ts";
import { PUBLIC_ADDRESS } from "../support/world.ts";

const SMALL = { memoryMb: 256, diskGb: 1 };
let cluster;
let db;
let catalogue;

beforeAll(async () => {
  const flags = "--nodes 2 --pool shared=0,dedicated=0,hardened=0 --keep-deleted 5s --tcp-ports 21100-21103";
  cluster = await Cluster.start(flags, { env: WITH_FAILURE_POINTS });
  db = await openDatabase(`sqlite:${cluster.dir}/database/kilnbox.db`);
  catalogue = new Catalogue(db, new Sealer(cluster.secretKey));
});
afterAll(async () => {
  await db.destroy();
  await cluster.purge();
});

const otherThan = (nodeId) => cluster.nodeIds.find((id) => id !== nodeId);
const numberOf = async (nodeId) =>
  Number(/nodes\/(\d)/.exec(await onHost(`grep -l ${nodeId} ${cluster.path("nodes/*/node.json")}`))[1]);

async function storedSandbox(settings) {
  const box = await cluster.create({ isolation: "shared", ...SMALL, ...settings });
  await sh(box, "echo kept >note");
  await box.pause({ memory: capabilitiesOf(box.info.isolation).savesMemory });
  await expect.poll(async () => (await box.refresh()).stored).toBe(true);
  return box;
}

async function drain(box) {
  const from = box.info.node;
  await cluster.admin.setDraining(from, true);
  await expect.poll(async () => (await box.refresh()).node).toBe(otherThan(from));
  await cluster.admin.setDraining(from, false);
}

test("after a revert or a wake that fails, a sandbox can still be moved", async () => {
  await using other = await cluster.create({ isolation: "shared", ...SMALL, diskGb: 2 });
  const snapshot = await other.snapshot();
  await expect.poll(async () => (await cluster.snapshots.get(snapshot.id)).stored).toBe(true);
  await using box = await storedSandbox();
  const isAsleep = () => expect.poll(async () => (await catalogue.head(box.id)).state).toBe("asleep");
  await expect(box.revert(snapshot.id)).rejects.toMatchObject({ code: "invalid_request" });
  await isAsleep();
  const node = await numberOf(box.info.node);
  await failAt(cluster, { match: "mkdir .*/plots/" }, node);
  await expect(box.resume()).rejects.toMatchObject({ code: "internal" });
  await failAt(cluster, {}, node);
  await isAsleep();
  await cluster.snapshots.delete(snapshot.id);

  // As if its agent had died just after a claim.
  await expect.poll(async () => (await box.refresh()).stored).toBe(true);
  await db.updateTable("saved").set({ state: "awake" }).where("id", "=", box.id).execute();
  await drain(box);
  expect(await sh(box, "cat note")).toBe("kept");
});

test("a change to a sandbox that is being moved holds, or is refused as retryable", async () => {
  await using box = await storedSandbox();
  const close = () => cluster.api("PUT", `/v1/sandboxes/${box.id}/egress`, { body: { allow: [] } });
  // A move that read the catalogue before the change can't take the copy that lacks it.
  const [before, node] = [await catalogue.head(box.id), await numberOf(box.info.node)];
  await failAt(cluster, { match: '"digest"|readFile .*manifest' }, node);
  expect((await cluster.api("PATCH", `/v1/sandboxes/${box.id}`, { body: { metadata: { a: "b" } } })).status).toBe(200);
  expect(await catalogue.handOver(before, otherThan(before.nodeId))).toBe(false);
  await failAt(cluster, {}, node);
  await expect.poll(async () => (await box.refresh()).stored).toBe(true);

  // And once it has been handed over, its old node takes no change. The controller would finish the move at once.
  await cluster.freeze("controller");
  try {
    expect(await catalogue.handOver(await catalogue.head(box.id), otherThan(before.nodeId))).toBe(true);
    expect((await close()).json).toMatchObject({ code: "unavailable" });
  } finally {
    await cluster.kill("controller", "CONT");
  }
  await expect.poll(async () => (await close()).status).toBe(200);
  expect((await box.commands.run(`curl -s --max-time 20 http://${PUBLIC_ADDRESS}/`)).exitCode).toBe(7);
  expect(await box.refresh()).toMatchObject({ node: otherThan(before.nodeId), metadata: { a: "b" } });
});

test("a node that isn't told of a snapshot's deletion still removes its cached copy", async () => {
  await using box = await cluster.create({ isolation: "shared", ...SMALL });
  const { id } = await box.snapshot();
  await expect.poll(async () => (await cluster.snapshots.get(id)).stored).toBe(true);
  // Without a controller nothing moves, and no gateway hears which snapshots a node has cached.
  await cluster.freeze("controller");
  const copies = `ls ${cluster.path("nodes")}/*/generations | grep ${id}; true`;
  try {
    await cluster.admin.setDraining(box.info.node, true);
    await (await cluster.create({ fromSnapshot: id })).kill();
    await cluster.admin.setDraining(box.info.node, false);
    await cluster.snapshots.delete(id);
    expect(await onHost(copies)).toContain("cached");
  } finally {
    await cluster.kill("controller", "CONT");
  }
  await expect.poll(() => onHost(copies)).toBe("");
});

test("a resize that its node has no room for moves the sandbox, whose TCP address follows it", async () => {
  await using box = await cluster.create({ isolation: "shared", ...SMALL });
  const from = box.info.node;
  const { host, port } = await box.tcpAddress(8000);
  await sh(box, "echo kept >note");
  const { capacity } = (await cluster.admin.nodes())[0];
  await cluster.admin.setDraining(otherThan(from), true);
  await using filler = await cluster.create({ isolation: "shared", ...SMALL, cpu: capacity.cpu - 1 });
  await expect(box.resize({ cpu: 2, restart: true })).rejects.toMatchObject({ code: "no_capacity" });
  await cluster.admin.setDraining(otherThan(from), false);
  await expect(box.resize({ cpu: 2 })).rejects.toMatchObject({ code: "restart_required" });
  expect([filler.info.node, await box.refresh()]).toMatchObject([from, { node: from, state: "running", cpu: 1 }]);
  expect(await box.resize({ cpu: 2, restart: true })).toMatchObject({
    node: otherThan(from),
    state: "running",
    cpu: 2,
  });
  await box.commands.start("python3 -m http.server 8000");
  await box.ports.waitFor(8000);
  expect(await (await fetch(`http://${host}:${port}/note`)).text()).toBe("kept\n");
});

test("a failed sandbox's disk leaves a draining node, and is recovered on another", async () => {
  await using box = await cluster.create({ isolation: "shared", ...SMALL });
  await sh(box, "echo kept >note");
  const from = box.info.node;
  await onHost(`kill -KILL ${(await cluster.slotOf(box)).pids[0]}`);
  await cluster.admin.setDraining(from, true);
  await expect.poll(() => cluster.snapshots.list({ kind: "recovery" })).toMatchObject([{ node: otherThan(from) }]);
  expect([(await box.recover()).node, await sh(box, "cat note")]).toEqual([otherThan(from), "kept"]);
  await cluster.admin.setDraining(from, false);
  await drain(box);
  expect(await sh(box, "cat note")).toBe("kept");
});

// It purges the cluster, so it comes last.
test("a template is fetched with what rests on it, and leaves the store and the cache with its image", async () => {
  const image = await cluster.images.import({ name: "own", archive: ociArchive([busybox()]) });
  const box = await storedSandbox({ image: "own", isolation: "dedicated" });
  const { template } = JSON.parse((await catalogue.read(box.id)).body).basis;
  const inCache = (name) => `${quote(CACHE)}/${name}`;
  await onHost(`rm -r ${inCache(template)}`);
  await drain(box);
  expect([await sh(box, "cat note"), (await box.refresh()).memory]).toEqual(["kept", true]);

  await box.kill();
  await cluster.images.delete("own");
  const stored = `find -L ${cluster.path("store")} -type f | grep -E 'blobs-1|images-[12]|${template}'; true`;
  await expect.poll(() => onHost(stored)).toBe("");
  const cached = `ls -d ${inCache(template)} ${inCache(`image/${image.id}`)} 2>/dev/null | wc -l`;
  expect(await onHost(cached)).toBe("2");
  await cluster.traces();
  await cluster.kilnbox("down --purge");
  expect(await onHost(cached)).toBe("0");
});
