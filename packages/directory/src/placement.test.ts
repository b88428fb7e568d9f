import { canRestore, compatibilityKey } from "@kilnbox/model";
import fc from "fast-check";
import { expect, test } from "vitest";
import { addNode, directory, redis, reserve, SHAPE, useDirectory } from "../../../tests/support/directory.ts";

useDirectory();

test("a container goes only to its organization's own node, and otherwise becomes a microVM", async () => {
  await addNode("open");
  await addNode("own", { orgId: "a", acceleration: "emulated" });
  const shape = { isolation: "shared" };
  expect(await reserve({ shape })).toMatchObject({ nodeId: "own", isolation: "shared" });
  expect(await reserve({ shape, orgId: "b" })).toMatchObject({ nodeId: "open", isolation: "dedicated" });
  expect(await reserve({ shape, placement: { requireKvm: true } })).toMatchObject({
    nodeId: "open",
    isolation: "dedicated",
  });
  expect(await reserve({ orgId: "b", excluded: ["open"] })).toMatchObject({ code: "no_capacity" });
});

test("a demanded runtime is met or refused, and without a demand a node's own order decides", async () => {
  const offer = (name, acceleration = "kvm") => ({ name, version: "1", acceleration, compatibility: `${name}-key` });
  await addNode("released");
  await addNode("both", { runtimes: [offer("firecracker"), offer("gvisor", "native")] });
  const place = async (request) => {
    const { placements, code, spec } = await reserve(request);
    if (code) return code;
    expect((await directory.sandboxes.peek(spec.id)).spec.runtime).toBe(placements[0].runtime);
    return `${placements[0].nodeId} ${placements[0].runtime}`;
  };
  const demand = (runtime) => ({ demand: { runtime, runtimeDemanded: true } });
  expect(await place(demand("qemu"))).toBe("released qemu");
  expect(await place(demand("gvisor"))).toBe("both gvisor");
  expect(await place({ excluded: ["released"] })).toBe("both firecracker");
  expect(await place(demand("cloud-hypervisor"))).toBe("placement_unmet");
  expect(await place({ ...demand("gvisor"), placement: { requireKvm: true } })).toBe("placement_unmet");
  // A container that was only inherited gives way to a microVM. One that was demanded doesn't.
  const shape = { isolation: "shared" };
  expect(await place({ shape, ...demand("runc") })).toBe("placement_unmet");
  expect(await place({ shape, demand: { runtime: "runc" }, excluded: ["both"] })).toBe("released qemu");
  // Saved memory needs the key of the very runtime that is to restore it.
  const source = { id: "t1", nodeId: "gone", pinned: false, affinity: 0, machine: "gvisor-key" };
  expect(await place({ source, demand: { runtime: "gvisor" } })).toBe("both gvisor");
  expect(await place({ source, demand: { runtime: "firecracker" } })).toBe("placement_unmet");
});

test("nested virtualization is placed only on a runtime that offers it", async () => {
  const request = { shape: { nestedVirtualization: true } };
  await addNode("released");
  expect((await reserve(request)).code).toBe("placement_unmet");
  const offer = { version: "1", acceleration: "kvm" };
  await addNode("nesting", {
    runtimes: [
      { ...offer, name: "firecracker" },
      { ...offer, name: "qemu", nestedVirtualization: true },
    ],
  });
  expect((await reserve(request)).placements).toMatchObject([{ nodeId: "nesting", runtime: "qemu" }]);
});

test("what needs a microVM passes gVisor by, on its node or on another", async () => {
  const offer = (...names) => ({ runtimes: names.map((name) => ({ name, version: "1", acceleration: "emulated" })) });
  const needy = { microvmNeed: "A volume" };
  await addNode("light", offer("gvisor"));
  expect(await reserve(needy)).toMatchObject({ code: "placement_unmet" });
  await addNode("both", offer("gvisor", "qemu"));
  expect((await reserve(needy)).placements).toMatchObject([{ nodeId: "both", runtime: "qemu" }]);
  expect((await reserve()).placements).toMatchObject([{ runtime: "gvisor" }]);
  const demand = { runtime: "gvisor", runtimeDemanded: true };
  expect(await reserve({ ...needy, demand })).toMatchObject({ code: "placement_unmet" });
});

test("a warm pool comes before an emptier node, and an unreachable node gets nothing", async () => {
  await addNode("cold");
  await addNode("warm", { pools: [{ shape: SHAPE, target: 2, ready: 2 }] });
  expect([await reserve(), await reserve(), await reserve()].map(({ nodeId }) => nodeId)).toEqual([
    "warm",
    "warm",
    "cold",
  ]);
  await directory.nodes.markUnreachable("cold");
  expect((await reserve()).nodeId).toBe("warm");
});

test("of nodes that are otherwise alike, one with the image at hand wins, and memory pressure outweighs even a warm pool", async () => {
  const warm = { pools: [{ shape: SHAPE, target: 9, ready: 9 }] };
  await addNode("bare");
  await addNode("cached", { cached: ["base"] });
  expect((await reserve()).nodeId).toBe("cached");
  await addNode("warm", { ...warm, memoryPressure: 0.6 });
  expect((await reserve()).nodeId).toBe("warm");
  await addNode("warm", { ...warm, memoryPressure: 0.95 });
  expect((await reserve()).nodeId).toBe("cached");
  await directory.nodes.markDraining("cached", true);
  expect((await reserve()).nodeId).toBe("bare");
  const [{ report }] = (await directory.nodes.list()).filter((node) => node.report.nodeId === "cached");
  await directory.nodes.refresh(report, false);
  expect((await reserve()).nodeId, "a controller that is behind undid the drain").toBe("bare");
});

test("in a large fleet, the one node that is warm, or meets a demand, or has room, or runs containers, is still found", async () => {
  const tiny = { capacity: { cpu: 1, memoryMb: 1e6, diskGb: 1e4 } };
  for (let index = 0; index < 200; index++) await addNode(`n${index}`, tiny);
  await addNode("warm", { ...tiny, pools: [{ shape: SHAPE, target: 1, ready: 1 }] });
  await addNode("west", { ...tiny, region: "west" });
  await addNode("large");
  for (let index = 0; index < 50; index++)
    await addNode(`own${index}`, { orgId: "b", images: index === 7 ? ["base"] : [] });
  const requests = [
    {},
    { placement: { region: "west" } },
    { shape: { cpu: 2 } },
    { orgId: "b", shape: { isolation: "shared" } },
  ];
  const outcomes = await Promise.all(requests.map((request) => reserve(request)));
  expect(outcomes.map(({ nodeId }) => nodeId)).toEqual(["warm", "west", "large", "own7"]);
  for (const { report } of await directory.nodes.list()) await directory.nodes.remove(report.nodeId);
  expect(await redis.keys("kb1:group:*")).toEqual([]);
});

test("region and labels are obeyed, whatever else would win", async () => {
  await addNode("warm", { pools: [{ shape: SHAPE, target: 9, ready: 9 }], region: "east" });
  await addNode("west", { region: "west", labels: { rack: "b" } });
  const demands = [{ region: "west" }, { labels: { rack: "b" } }, { region: "east", labels: { rack: "b" } }];
  const outcomes = await Promise.all(demands.map((placement) => reserve({ placement })));
  expect(outcomes.map(({ nodeId, code }) => nodeId ?? code)).toEqual(["west", "west", "placement_unmet"]);
});

test("a copy starts where its source is, or is cached, and never on another kind of machine", async () => {
  for (const [id, facts] of Object.entries({
    source: {},
    bare: {},
    caching: { cached: ["t1"] },
    alien: { machine: "x", cached: ["t1"] },
  }))
    await addNode(id, facts);
  const source = { id: "t1", nodeId: "source", pinned: false, affinity: 0.5, machine: "m" };
  const outcomes = [];
  for (const excluded of [[], ["source"], ["source", "caching"], ["source", "caching", "bare"]])
    outcomes.push(await reserve({ source, excluded }));
  expect(outcomes.map(({ nodeId, code }) => nodeId ?? code)).toEqual(["source", "caching", "bare", "no_capacity"]);
});

test("placement and a restore judge saved memory alike", async () => {
  const key = fc
    .tuple(
      fc.constantFrom("kvm", "emulated"),
      fc.constantFrom("x/6/8", "x/6/85"),
      fc.subarray(["avx", "avx2", "sse4.1", "sha-ni"]),
    )
    .map((parts) => compatibilityKey(...parts));
  const property = fc.asyncProperty(key, key, async (node, machine) => {
    await addNode("n1", { machine: node });
    const { code } = await reserve({ source: { id: "t1", nodeId: "gone", pinned: false, affinity: 0, machine } });
    expect(code).toBe(canRestore(node, machine) ? undefined : "placement_unmet");
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});
