import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { CONTROLLER_ID, DAY, useFleets } from "../../../tests/support/controller-fleet.ts";
import { Watch } from "./watch.ts";

const openFleet = useFleets();

async function setUp({ forgetAfterMs } = {}) {
  const bed = await openFleet({ built: false });
  const watch = new Watch(bed.fleet, CONTROLLER_ID, forgetAfterMs, bed.clock);
  const round = async () => watch.round(await bed.directory.lead(CONTROLLER_ID, DAY));
  const beat = (node) => watch.onHeartbeat(node.report, node.checksum);
  async function join(id) {
    const node = await bed.addNode(id);
    await round();
    await beat(node);
    await round();
    return node;
  }
  const isUnreachable = async ({ id }) => (await bed.directory.nodes.get(id)).unreachable;
  return { ...bed, watch, round, beat, join, isUnreachable };
}

test("a node enters the directory only after its sandboxes, and the directory is built only after every node", async () => {
  const { directory, addNode, round, beat, whereIs } = await setUp();
  const [first, second] = [await addNode("first"), await addNode("second")];
  const id = first.run();
  let listedEarly;
  first.client.listSnapshots = async function* () {
    listedEarly = await directory.nodes.has("first");
    yield* [];
  };
  await round();
  await beat(first);
  await round();
  expect([listedEarly, await directory.nodes.has("first"), await whereIs(id)]).toEqual([
    false,
    true,
    "running on first",
  ]);
  expect(await directory.isBuilt()).toBe(false);
  await beat(second);
  await round();
  expect(await directory.isBuilt()).toBe(true);
});

test("a controller that doesn't lead writes nothing", async () => {
  const { directory, addNode, round, beat, watch } = await setUp();
  await directory.lead("other", DAY);
  const node = await addNode();
  await round();
  await beat(node);
  expect([watch.leading, await directory.nodes.list()]).toEqual([false, []]);
});

test("a node is unreachable exactly when 10 seconds have passed with no heartbeat and no fault of the controller's", async () => {
  const { db, clock, watch, round, beat, join, isUnreachable } = await setUp();
  const step = fc.record({
    waitMs: fc.constantFrom(1, 2500, 5000, 9999, 10_000),
    event: fc.constantFrom("heartbeat", "disconnected", "none", "none"),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12, size: "max" }), async (steps) => {
    await db.deleteFrom("nodes").execute();
    const node = await join();
    let [quietMs, expected] = [0, false];
    for (const { waitMs, event } of steps) {
      clock.advance(waitMs);
      quietMs = event === "none" ? quietMs + waitMs : 0;
      if (event === "disconnected") watch.noteDisconnected();
      if (event === "heartbeat") await beat(node);
      expected = event !== "heartbeat" && (expected || quietMs >= 10_000);
      await round();
      expect(await isUnreachable(node)).toBe(expected);
    }
  });
  await fc.assert(property, { seed: 16, numRuns: 30 });
});

test("a node is listed again only if its checksum stays different, its agent restarts, or five minutes pass", async () => {
  const { clock, beat, join, whereIs } = await setUp();
  const node = await join("n");
  const listings = vi.spyOn(node.client, "listSandboxes");
  const beatFor = async (seconds, everySeconds = 1) => {
    listings.mockClear();
    for (let passed = 0; passed < seconds; passed += everySeconds) {
      clock.advance(1000 * everySeconds);
      await beat(node);
    }
    return listings.mock.calls.length;
  };
  expect(await beatFor(30)).toBe(0);
  const confirmedLate = node.run();
  expect(await beatFor(1)).toBe(0);
  await node.confirm(confirmedLate);
  expect(await beatFor(10)).toBe(0);
  const neverConfirmed = node.run();
  expect([await beatFor(10), await whereIs(neverConfirmed)]).toEqual([1, "running on n"]);
  node.report = { ...node.report, incarnation: "i2" };
  expect(await beatFor(1)).toBe(1);
  expect([await beatFor(295, 5), await beatFor(5, 5)]).toEqual([0, 1]);
});

test("when Redis is emptied, an unreachable node's sandboxes come back from SQL, except those deleted since", async () => {
  const { directory, catalogue, clock, round, join, whereIs, emptyRedis, isUnreachable } = await setUp();
  const node = await join("n");
  const [kept, deleted] = [node.run(), node.run()];
  for (const id of [kept, deleted]) await node.confirm(id);
  clock.advance(10_000);
  await round();
  await catalogue.tombstone(deleted, { stillOn: "n" });
  await emptyRedis();
  await round();
  expect([await whereIs(kept), await whereIs(deleted)]).toEqual(["running on n", undefined]);
  expect([await isUnreachable(node), await directory.isBuilt()]).toEqual([true, true]);
  expect(await directory.nodes.isAnyUnlisted()).toBe(false);
});

test("a node that is restarting when Redis is emptied has ten seconds from then, before its sandboxes count as missing", async () => {
  const { directory, clock, round, join, emptyRedis } = await setUp();
  const node = await join("n");
  await node.confirm(node.run());
  clock.advance(9000);
  await emptyRedis();
  const builtAfter = async (ms) => {
    clock.advance(ms);
    await round();
    return directory.isBuilt();
  };
  node.client.listSandboxes = () => {
    throw new Error("It is restarting.");
  };
  expect([await builtAfter(2000), await builtAfter(9000), await builtAfter(1000)]).toEqual([false, false, true]);
  expect(await directory.nodes.isAnyUnlisted()).toBe(true);
  await directory.nodes.record(await directory.nodes.get("n"));
  expect(await directory.nodes.isAnyUnlisted()).toBe(false);
});

test("a node is declared dead only when its lease has run out, and then only what it had stored survives", async () => {
  const { nodeRegistry, clock, round, beat, join, whereIs, watch } = await setUp({ forgetAfterMs: 60_000 });
  const node = await join("n");
  const [running, stored] = [node.run(), node.run()];
  await node.store(stored);
  for (const id of [running, stored]) await node.confirm(id);
  const stateAfter = async (ms) => {
    clock.advance(ms);
    await round();
    return (await nodeRegistry.get("n")).state;
  };
  expect(await stateAfter(60_000)).toBe("active");
  // Another controller gave it a lease.
  await nodeRegistry.renew(["n"]);
  expect([await stateAfter(1000), await stateAfter(60_000), await stateAfter(1)]).toEqual(["active", "active", "dead"]);
  expect([await whereIs(running), await whereIs(stored)]).toEqual(["failed on n", "paused on n"]);

  await round();
  await beat(node);
  expect([await whereIs(running), watch.trustsEventsFrom("n")]).toEqual(["failed on n", false]);
});

test("with no limit set, no absence makes a node dead, and its events count again once it has been reconciled", async () => {
  const { nodeRegistry, clock, round, beat, join, watch } = await setUp();
  const node = await join();
  expect(watch.trustsEventsFrom(node.id)).toBe(true);
  clock.advance(30 * DAY);
  await round();
  expect([(await nodeRegistry.get(node.id)).state, watch.trustsEventsFrom(node.id)]).toEqual(["active", false]);
  const reconciled = beat(node);
  expect(watch.trustsEventsFrom(node.id)).toBe(false);
  await reconciled;
  expect(watch.trustsEventsFrom(node.id)).toBe(true);
});
