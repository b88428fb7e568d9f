import { checksumOf, LIMITS } from "@kilnbox/model";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  addNode,
  directory,
  empty,
  KILLED,
  RUNNING,
  redis,
  reserve,
  useDirectory,
} from "../../../tests/support/directory.ts";

useDirectory();

test("a move takes the reservation along, and news from the old node then changes nothing", async () => {
  await addNode("old");
  const { spec } = await reserve();
  await addNode("new");
  expect(await directory.sandboxes.confirm("new", { spec, status: { ...RUNNING, epoch: 1 } })).toBe(true);
  expect(await directory.sandboxes.confirm("old", { spec, status: { ...RUNNING, revision: 9 } })).toBe(false);
  expect((await directory.nodes.list()).map(({ report, reserved }) => [report.nodeId, reserved.cpu])).toEqual([
    ["new", 1],
    ["old", 0],
  ]);
});

test("a failed start frees its Idempotency-Key, and a delete doesn't", async () => {
  await addNode("n1");
  const repeat = { key: "k", fingerprint: "f" };
  await directory.sandboxes.end((await reserve({ repeat })).spec, { state: "failed", reason: "test" });
  const { spec, outcome } = await reserve({ repeat });
  expect(outcome).toBe("reserved");
  await directory.sandboxes.end(spec, KILLED);
  expect(await reserve({ repeat })).toMatchObject({ outcome: "joined", ids: [spec.id] });
});

test("a sandbox deleted while its node was away stays deleted after its record has expired", async () => {
  await addNode("n1");
  const { spec } = await reserve();
  await directory.sandboxes.end(spec, KILLED, { orphaned: true });
  await redis.del(`kb1:sandbox:${spec.id}`);
  expect(await directory.sandboxes.confirm("n1", { spec, status: RUNNING })).toBe(false);
});

test("after any run of operations, repeats and late news included, the directory agrees with a model", async () => {
  const operation = fc.oneof(
    fc.record({ name: fc.constantFrom(undefined, "x", "y"), cpu: fc.constantFrom(0.1, 0.7, 1.5) }),
    fc.record({ action: fc.constantFrom("running", "paused", "end"), index: fc.nat(), revision: fc.nat(9) }),
  );
  const property = fc.asyncProperty(fc.array(operation, { maxLength: 40, size: "max" }), async (operations) => {
    await empty();
    await addNode("n1", { capacity: { cpu: 3, memoryMb: 1e6, diskGb: 1e4 } });
    const model = [];
    const live = () => model.filter(({ state }) => state !== "killed");
    const resident = () => live().filter(({ state }) => state !== "paused");
    const tenths = () => resident().reduce((sum, { spec }) => sum + Math.round(spec.shape.cpu * 10), 0);
    for (const { name, cpu, action, index, revision } of operations) {
      const chosen = model[index % model.length];
      if (!action) {
        const { spec, code } = await reserve({ name, shape: { cpu }, maxSandboxes: 5 });
        const refusals = {
          name_taken: name && live().some((each) => each.spec.name === name),
          quota_exceeded: live().length >= 5,
          no_capacity: tenths() + cpu * 10 > 30,
        };
        expect(code).toBe(Object.keys(refusals).find((key) => refusals[key]));
        if (!code) model.push({ spec, state: "starting", revision: -1 });
      } else if (chosen) {
        const took = await (action === "end"
          ? directory.sandboxes.end(chosen.spec, KILLED)
          : directory.sandboxes.confirm("n1", { spec: chosen.spec, status: { ...RUNNING, state: action, revision } }));
        expect(took).toBe(chosen.state !== "killed");
        if (took && action === "end") chosen.state = "killed";
        else if (took && revision > chosen.revision) Object.assign(chosen, { state: action, revision });
      }
    }
    const listed = [];
    for await (const { entry } of directory.sandboxes.scan("a", "live"))
      listed.unshift([entry.spec.id, entry.status.state]);
    expect(listed).toEqual(live().map(({ spec, state }) => [spec.id, state]));
    const [{ report }] = await directory.nodes.list();
    const statuses = live().map(({ state, revision }) => ({
      status: state === "starting" ? { state } : { state, revision },
    }));
    expect(await directory.nodes.refresh(report, false)).toBe(checksumOf(statuses, []));
    const milliCpu = live().reduce((sum, { spec }) => sum + 1000 * spec.shape.cpu, 0);
    expect(await directory.quotas.held("a", "")).toMatchObject({ sandboxes: live().length, cpu: milliCpu / 1000 });
    expect((await directory.nodes.list())[0].reserved).toEqual({
      cpu: tenths() / 10,
      memoryMb: 256 * resident().length,
      diskGb: resident().length,
    });
  });
  await fc.assert(property, { seed: 7, numRuns: 100 });
});

test("past the limit on ended sandboxes, the oldest is forgotten with its Idempotency-Key", async () => {
  await addNode("n1");
  const repeat = { key: "k", fingerprint: "f" };
  const [oldest, newest] = [await reserve({ repeat }), await reserve()];
  await directory.sandboxes.end(oldest.spec, KILLED);
  const between = Array.from({ length: LIMITS.maxEndedSandboxes - 1 }, (_, n) => [9e12, `9:x${n}`]);
  await redis.zadd("kb1:org:a:expiry", between.flat());
  await directory.sandboxes.end(newest.spec, KILLED);
  expect([
    await redis.zcard("kb1:org:a:expiry"),
    await directory.sandboxes.get("a", oldest.spec.id),
    (await directory.sandboxes.get("a", newest.spec.id)).status.state,
    (await reserve({ repeat })).outcome,
  ]).toEqual([LIMITS.maxEndedSandboxes, undefined, "killed", "reserved"]);
});
