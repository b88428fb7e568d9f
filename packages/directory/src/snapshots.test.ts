import { checksumOf } from "@kilnbox/model";
import { expect, test } from "vitest";
import { addNode, directory, reserve, useDirectory } from "../../../tests/support/directory.ts";

useDirectory();

test("a snapshot that was deleted isn't brought back by an older list, and frees its name and its pool's quota", async () => {
  await addNode("n1");
  const { spec: source } = await reserve({ name: "source" });
  const asked = { source, nodeId: "n1", name: "x", poolSize: 2, quotas: { "": { maxSandboxes: 3 } } };
  const snapshot = {
    id: "t1",
    name: "x",
    kind: "manual",
    source,
    memory: true,
    sizeBytes: 1,
    poolSize: 2,
    epoch: 0,
    stored: false,
    createdAtMs: 1e12,
  };
  await directory.snapshots.reserve({ ...asked, id: "t1" });
  await directory.snapshots.confirm("n1", snapshot);
  expect(await reserve({ maxSandboxes: 3 })).toMatchObject({ code: "quota_exceeded" });
  await directory.snapshots.cancel("t1");
  expect([await directory.snapshots.get("a", "x"), await directory.snapshots.get("b", "t1")]).toMatchObject([
    { snapshot },
    undefined,
  ]);
  const checksum = async () => directory.nodes.refresh((await directory.nodes.list())[0].report, false);
  const starting = [{ status: { state: "starting" } }];
  expect(await checksum()).toBe(checksumOf(starting, [{ snapshot }]));
  await directory.snapshots.drop("t1");
  expect(await checksum()).toBe(checksumOf(starting, []));
  await directory.snapshots.confirm("n1", snapshot);
  expect(await directory.snapshots.get("a", "t1")).toBe(undefined);
  await directory.snapshots.reserve({ ...asked, id: "t2" });
});

test("a late report brings back neither a snapshot's name nor its pool, and the next node's report counts", async () => {
  await addNode("n1");
  const { spec: source } = await reserve({ name: "source" });
  const facts = { id: "t1", kind: "manual", source, memory: true, sizeBytes: 1, createdAtMs: 1e12, stored: true };
  const old = { ...facts, name: "x", poolSize: 2, epoch: 0 };
  const changed = { ...facts, poolSize: 0, epoch: 0, revision: 2 };
  for (const report of [old, changed, old, { ...old, revision: 1 }])
    expect(await directory.snapshots.confirm("n1", report)).toBe(true);
  const { name, poolSize } = (await directory.snapshots.get("a", "t1")).snapshot;
  expect([name, poolSize]).toEqual([undefined, 0]);
  expect(await reserve({ maxSandboxes: 2 })).toHaveProperty("spec");
  await directory.snapshots.confirm("n2", { ...changed, epoch: 1, revision: 0 });
  expect(await directory.snapshots.get("a", "t1")).toMatchObject({ node: { id: "n2" } });
});
