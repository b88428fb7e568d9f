import fc from "fast-check";
import { expect, test } from "vitest";
import { DAY, newSpec, useFleets } from "../../../tests/support/controller-fleet.ts";
import { reconcile } from "./reconcile.ts";

const openFleet = useFleets();
const KILLED = { state: "killed", reason: "test" };

async function setUp() {
  const bed = await openFleet();
  return { ...bed, reconcileOn: (node) => reconcile(bed.fleet, node.id, node.client, bed.clock) };
}

test("whichever events were lost, one pass makes the directory agree with the node, and a second changes nothing", async () => {
  const { directory, addNode, reconcileOn } = await setUp();
  const step = fc.record({
    act: fc.constantFrom("run", "run", "pause", "resume", "vanish", "delete", "snapshot", "dropSnapshot"),
    pick: fc.nat(20),
    delivered: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 20, size: "max" }), async (steps) => {
    const node = await addNode();
    const deleted = new Set();
    for (const { act, pick, delivered } of steps) {
      const [id, snapshotId] = [node.sandboxes, node.snapshots].map((map) => [...map.keys()][pick % map.size]);
      let changed;
      if (act === "run") changed = node.run();
      else if (act === "snapshot") changed = node.takeSnapshot();
      else if (act === "dropSnapshot") node.snapshots.delete(snapshotId);
      else if (!id) continue;
      else if (act === "vanish") node.sandboxes.delete(id);
      // A delete that the node never got.
      else if (act === "delete")
        (await directory.sandboxes.end(node.sandboxes.get(id).spec, KILLED)) && deleted.add(id);
      else {
        node.change(id, { state: act === "pause" ? "paused" : "running" });
        changed = id;
      }
      if (changed && delivered) await node.confirm(changed);
    }
    const survivors = [...node.sandboxes].filter(([id]) => !deleted.has(id));
    const running = survivors.filter(([, { status }]) => status.state === "running");

    await reconcileOn(node);
    const recorded = await directory.sandboxes.onNode(node.id);
    expect(new Map(recorded.map(({ spec, status }) => [spec.id, { spec, status }]))).toMatchObject(new Map(survivors));
    expect(node.sandboxes).toEqual(new Map(survivors));
    expect(new Set((await directory.snapshots.onNode(node.id)).map(({ id }) => id))).toEqual(
      new Set(node.snapshots.keys()),
    );
    expect(await directory.nodes.refresh(node.report, false)).toBe(node.checksum);
    expect((await directory.nodes.list()).find(({ report }) => report.nodeId === node.id).reserved.cpu).toBe(
      running.length,
    );

    node.calls.length = 0;
    await reconcileOn(node);
    expect([node.calls, await directory.nodes.refresh(node.report, false)]).toEqual([[], node.checksum]);
    await directory.nodes.remove(node.id);
  });
  await fc.assert(property, { seed: 16, numRuns: 30 });
});

test("a reservation that its node never got is kept for 30 seconds, and then freed", async () => {
  const { directory, clock, addNode, whereIs, reconcileOn } = await setUp();
  const node = await addNode("n");
  const spec = newSpec({ createdAtMs: clock.wallMs() });
  await directory.sandboxes.reserve({ specs: [spec], quotas: {}, excluded: [] });
  await directory.snapshots.reserve({ id: "t0", source: spec, nodeId: "n", poolSize: 0, quotas: {} });
  clock.advance(29_999);
  await reconcileOn(node);
  expect([await whereIs(spec.id), (await directory.snapshots.onNode("n")).length]).toEqual(["starting on n", 1]);
  clock.advance(1);
  await reconcileOn(node);
  expect(await whereIs(spec.id)).toBe("failed on n");
  clock.advance(DAY);
  await reconcileOn(node);
  expect(await directory.snapshots.onNode("n")).toEqual([]);
});

test("a reservation is kept for as long as its gateway is still starting it", async () => {
  const { directory, clock, addNode, whereIs, reconcileOn } = await setUp();
  const node = await addNode("n");
  const spec = newSpec({ createdAtMs: clock.wallMs() });
  await directory.sandboxes.reserve({ specs: [spec], quotas: {}, excluded: [] });
  await directory.sandboxes.keepLaunching([spec], 60_000);
  clock.advance(DAY);
  await reconcileOn(node);
  expect(await whereIs(spec.id)).toBe("starting on n");

  await directory.sandboxes.keepLaunching([spec], 1);
  await expect.poll(() => directory.sandboxes.isLaunching(spec)).toBe(false);
  await reconcileOn(node);
  expect(await whereIs(spec.id)).toBe("failed on n");
});

test("a fork's snapshot that its gateway left behind is removed once no child is starting", async () => {
  const { directory, clock, addNode, reconcileOn } = await setUp();
  const [node, parent] = [await addNode("n"), newSpec()];
  const id = node.takeSnapshot({ kind: "fork", source: parent, createdAtMs: clock.wallMs() });
  const isKept = async () => {
    await reconcileOn(node);
    await reconcileOn(node);
    return node.snapshots.has(id);
  };
  expect(await directory.nodes.refresh(node.report, false)).not.toBe(node.checksum);
  expect(await isKept()).toBe(true);

  const child = newSpec({ parentId: parent.id });
  await directory.sandboxes.reserve({ specs: [child], quotas: {}, excluded: [] });
  await directory.sandboxes.keepLaunching([child], 60_000);
  clock.advance(DAY);
  expect(await isKept()).toBe(true);

  await node.confirm(node.run(child));
  expect(await isKept()).toBe(false);
  expect(await directory.nodes.refresh(node.report, false)).toBe(node.checksum);
});

test("a sandbox that is made while the node is being listed isn't taken for lost", async () => {
  const { addNode, whereIs, reconcileOn } = await setUp();
  const node = await addNode("n");
  let id;
  node.client.listSandboxes = async function* () {
    id = node.run();
    await node.confirm(id);
    yield* [];
  };
  await reconcileOn(node);
  expect(await whereIs(id)).toBe("running on n");
});

test("a listing that is cut short ends nothing and lifts no fence", async () => {
  const { catalogue, addNode, whereIs, reconcileOn } = await setUp();
  const node = await addNode("n");
  const id = node.run();
  await node.confirm(id);
  await catalogue.tombstone("s0", { stillOn: "n" });
  node.client.listSandboxes = async function* () {
    yield* [];
    throw new Error("cut");
  };
  await expect(reconcileOn(node)).rejects.toThrow("cut");
  expect([await whereIs(id), [...(await catalogue.fencesOn("n")).keys()]]).toEqual(["running on n", ["s0"]]);
});

test("a move that was cut short is finished: the old copy goes, the new node fetches, and nothing is lost", async () => {
  const { catalogue, addNode, whereIs, reconcileOn } = await setUp();
  const [from, to] = [await addNode("from"), await addNode("to")];
  const id = from.run();
  await from.store(id);
  await from.confirm(id);
  await catalogue.handOver(await catalogue.head(id), "to");

  await reconcileOn(from);
  expect([from.calls, from.sandboxes.size, await whereIs(id)]).toEqual([[`evict ${id}`], 0, "paused on from"]);
  expect(await catalogue.fencesOn("from")).toEqual(new Map());
  await reconcileOn(to);
  await expect.poll(() => whereIs(id)).toBe("paused on to");
});

test("a stored sandbox that its node has deleted leaves the catalogue", async () => {
  const { catalogue, addNode, reconcileOn } = await setUp();
  const node = await addNode();
  const ids = [node.run(), node.run()];
  for (const id of ids) await node.store(id);
  node.sandboxes.delete(ids[0]);
  await reconcileOn(node);
  expect(await Promise.all(ids.map(async (id) => (await catalogue.head(id)).state))).toEqual(["gone", "asleep"]);
});

test("after a resume that was cut short, the node is asked to offer the sandbox again", async () => {
  const { catalogue, addNode, reconcileOn } = await setUp();
  const node = await addNode();
  const [interrupted, untouched] = [node.run(), node.run()];
  for (const id of [interrupted, untouched]) await node.store(id);
  await catalogue.claim(node.id, { id: interrupted, orgId: "acme", epoch: 0, version: 2 });
  await reconcileOn(node);
  expect(node.calls).toEqual([`updateSandbox ${interrupted}`]);
});
