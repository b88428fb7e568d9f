import { assetFolder, blobFolder, uploadFolder } from "@kilnbox/model";
import { expect, test } from "vitest";
import { DAY, newSpec, useFleets } from "../../../tests/support/controller-fleet.ts";
import { collectBlobs, collectCachedSnapshots, collectImages } from "./collector.ts";

const openFleet = useFleets();
const UNUSED = "f".repeat(32);
const CONTENT = Buffer.from("content");

async function foldersIn(store, folder) {
  const names = [];
  for await (const name of store.folders(folder)) names.push(name);
  return names.sort();
}

test("a blob stays while it is used, and for the set time after, and one that has no row goes at once", async () => {
  const { fleet, store, clock, blobs, catalogue, trust, addNode } = await openFleet();
  const [node, folder] = [await addNode(), blobFolder(trust.ca)];
  async function storeSandbox(digit) {
    const [id, files] = [
      node.run(),
      await blobs.reserve("acme", [{ name: "disk", digest: digit.repeat(64), blobId: "" }]),
    ];
    await store.put(`${folder}/${files[0].blobId}/0`, CONTENT);
    await node.store(id, files);
    return { id, blobId: files[0].blobId };
  }
  const [used, deleted] = [await storeSandbox("a"), await storeSandbox("b")];
  await catalogue.tombstone(deleted.id);
  await store.put(`${folder}/bstray/0`, CONTENT);
  const otherFleets = `${blobFolder("another CA")}/bstray/0`;
  await store.put(otherFleets, CONTENT);

  await collectBlobs(fleet, store, DAY, clock);
  expect(await foldersIn(store, folder)).toEqual([used.blobId, deleted.blobId].sort());
  clock.advance(2 * DAY);
  await collectBlobs(fleet, store, DAY, clock);
  expect([await foldersIn(store, folder), await store.get(otherFleets)]).toEqual([[used.blobId], CONTENT]);
});

async function withImages(ids) {
  const bed = await openFleet();
  for (const id of ids) {
    await bed.images.add("acme", { id, digest: "d", config: {} }, bed.clock.wallMs());
    await bed.store.put(`${assetFolder(`image/${id}`)}/0`, CONTENT);
  }
  const collect = async () => {
    await collectImages(bed.fleet, bed.store, DAY, bed.clock);
    return foldersIn(bed.store, "images-1");
  };
  return { ...bed, collect };
}

test("an image goes only when it has had no name for the set time, and no sandbox, snapshot or saved state uses it", async () => {
  const ids = [..."abcde"].map((digit) => digit.repeat(32));
  const [named, running, saved, snapshotted] = ids;
  const { images, clock, addNode, collect } = await withImages(ids);
  const node = await addNode();
  const specOn = (id) => newSpec({ shape: { image: `app@${id}` } });
  await images.name("acme", "app", named);
  await node.confirm(node.run(specOn(running)));
  await node.confirm(node.takeSnapshot({ source: specOn(snapshotted) }));
  await node.store(node.run(specOn(saved)));
  clock.advance(DAY);
  expect(await collect()).toEqual(ids);
  clock.advance(1);
  expect(await collect()).toEqual(ids.slice(0, -1));
});

test("no image goes while a node is unreachable or the directory is being rebuilt", async () => {
  const { directory, clock, addNode, collect, emptyRedis } = await withImages([UNUSED]);
  const node = await addNode();
  clock.advance(2 * DAY);
  await directory.nodes.markUnreachable(node.id);
  expect(await collect()).toEqual([UNUSED]);
  await emptyRedis();
  expect(await collect()).toEqual([UNUSED]);
  await directory.lead("c", DAY);
  await directory.markBuilt("c");
  expect(await collect()).toEqual([]);
});

test("uploads stay only while their build is under way", async () => {
  const { builds, store, trust, collect } = await withImages([]);
  for (const id of ["bended", "bwaiting"]) await builds.add({ id, orgId: "acme", name: "app", fingerprint: id }, {});
  await builds.end("bended", { error: "It failed." });
  for (const id of ["bended", "bunknown", "bwaiting"]) await store.put(`${uploadFolder(trust.ca)}/${id}/0`, CONTENT);
  await collect();
  expect(await foldersIn(store, uploadFolder(trust.ca))).toEqual(["bwaiting"]);
});

test("reachable nodes drop their cached copies of deleted snapshots, even if another node fails to", async () => {
  const { fleet, catalogue, directory, addNode } = await openFleet();
  const facts = { cached: ["tdeleted", "tkept", "tunknown"] };
  const [failing, healthy, away] = [await addNode("a", facts), await addNode("b", facts), await addNode("c", facts)];
  const saved = { kind: "snapshot", orgId: "acme", epoch: 0, version: 1, report: "{}", body: "{}", files: [] };
  for (const id of ["tdeleted", "tkept"]) await catalogue.offer("a", { id, ...saved });
  await catalogue.tombstone("tdeleted");
  await directory.nodes.markUnreachable(away.id);
  failing.client.evict = () => Promise.reject(new Error("unreachable"));
  await collectCachedSnapshots(fleet);
  expect([healthy.calls, away.calls]).toEqual([["evict tdeleted"], []]);
});

test("an image stays while another rests on it or a build holds it, and can't be held once it is going", async () => {
  const [parent, held, child] = [..."abc"].map((digit) => digit.repeat(32));
  const { images, clock, collect } = await withImages([parent, held, child]);
  await images.recordSize(held, 1);
  await images.recordSize(child, 1, parent);
  await images.name("acme", "app", child);
  clock.advance(2 * DAY);
  const hold = (orgId) => images.hold(orgId, held, clock.wallMs());
  expect([await hold("other"), await hold("acme"), await collect()]).toEqual([false, true, [parent, held, child]]);
  await images.unname("acme", "app");
  clock.advance(2 * DAY);
  expect([await images.condemn(held, clock.wallMs()), await hold("acme")]).toEqual([true, false]);
  expect([await collect(), await collect()]).toEqual([[parent], []]);
});
