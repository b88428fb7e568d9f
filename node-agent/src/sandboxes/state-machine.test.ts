import { readdirSync } from "node:fs";
import { join } from "node:path";
import { canServe, Isolation, isResident, newId } from "@kilnbox/model";
import { continueTrace } from "@kilnbox/telemetry";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { specOf } from "../../../tests/support/guest-marks.ts";
import { DEFAULT_RUNTIMES, InProcessNode } from "../../../tests/support/in-process-node.ts";
import { capabilitiesOf, REGISTERED_RUNTIMES } from "../runtimes/registry.ts";
import { takeSnapshot } from "./copy.ts";
import { pause } from "./pause.ts";
import { resize } from "./resize.ts";
import { resume } from "./resume.ts";
import { revert } from "./revert.ts";
import { setEgress } from "./settings.ts";
import { slotOf } from "./state.ts";

const trace = continueTrace();
const RULES = { allow: ["192.0.2.0/24"], deny: [] };

/** What a node holds on its host, and what its sandboxes and snapshots account for. The two must agree. */
function accounts(node) {
  const { journal, admission, usage } = node.services;
  const [all, snapshots] = [node.sandboxes.all(), node.snapshots.list().map(({ id }) => id)];
  const slots = all.flatMap(({ state }) => slotOf(state.settled ?? state)?.id ?? []).sort();
  const idsIn = (state) => all.filter(({ status }) => status.state === state).map(({ spec }) => spec.id);
  const folder = (name) =>
    readdirSync(join(journal.dir, name))
      .map((file) => file.split(".")[0])
      .sort();
  const paused = all.filter(({ state }) => state.pause).map(({ spec }) => spec.id);
  return {
    held: {
      guests: [...node.guests.keys()].sort(),
      slots: folder("plots"),
      links: node.links.size,
      records: folder("sandboxes"),
      savedStates: folder("generations"),
      reservedCpu: admission.reserved.cpu,
      billed: [...usage.outbox.open.keys()].sort(),
      runningGuests: [...node.guests.values()].filter(({ stopped }) => !stopped).length,
    },
    expected: {
      guests: slots,
      slots,
      links: slots.length,
      records: all.map(({ spec }) => spec.id).sort(),
      savedStates: [...paused, ...snapshots].sort(),
      reservedCpu: all.reduce((sum, { spec, status }) => sum + (isResident(status) ? spec.shape.cpu : 0), 0),
      billed: [...idsIn("running"), ...snapshots].sort(),
      runningGuests: idsIn("running").length,
    },
  };
}

async function expectBalanced(node) {
  await expect
    .poll(
      async () => {
        for (const sandbox of node.sandboxes.all()) await sandbox.locked(undefined, async () => {});
        const { held, expected } = accounts(node);
        expect(held).toEqual(expected);
        return true;
      },
      { interval: 5, timeout: 20_000 },
    )
    .toBe(true);
}

/** Says how the work ended: "done", "failed", or "crashed", in which case the next agent has started. */
async function withFault(node, fault, work) {
  const { steps } = node;
  const crashed = steps.plan(fault).then(() => (fault.kind === "crash" ? "crashed" : new Promise(() => {})));
  const working = work().then(
    () => "done",
    (error) => (steps.wasHit ? "failed" : Promise.reject(error)),
  );
  const outcome = await Promise.race([working, crashed]);
  // It may also be hit while the agent clears away, after the answer.
  await Promise.race([Promise.all(node.sandboxes.all().map(({ clearing }) => clearing)), crashed]);
  const { wasHit } = steps;
  void steps.plan(undefined);
  if (wasHit && fault.kind === "crash") await node.restart();
  return { outcome, wasHit };
}

describe.each(DEFAULT_RUNTIMES)("on a runtime like %s", (runtime) => {
  const { savesMemory } = capabilitiesOf(runtime);
  const isolation = Isolation.options.find((tier) => canServe(runtime, tier));
  const withoutMemory = (marks) => ({ ...marks, memory: undefined });
  const copied = (marks) => (savesMemory ? marks : withoutMemory(marks));

  /** Each does something to the sandbox, and `after` says what its marks are then. */
  const OPERATIONS = {
    pause: ({ node, spec }, memory) => ({
      run: () => node.change(spec, (box) => pause(box, { memory })),
      after: (marks) => (memory ? marks : withoutMemory(marks)),
    }),
    resume: ({ node, spec, wasRunning }, memory) => ({
      run: () => node.change(spec, (box) => resume(box, { memory })),
      after: (marks) => (memory || wasRunning ? marks : withoutMemory(marks)),
    }),
    revert: ({ node, spec, snapshot }, memory) => ({
      run: () => node.change(spec, (box) => revert(box, { requestId: newId("r"), snapshotId: snapshot.id, memory })),
      after: () => (memory ? snapshot.marks : withoutMemory(snapshot.marks)),
    }),
    // Half a CPU more or less is a live change everywhere, and less memory is one nowhere.
    resize: ({ node, spec }, live) => ({
      run: () =>
        node.change(spec, async (box) => {
          const { cpu, memoryMb } = box.spec.shape;
          await resize(box, { restart: true, ...(live ? { cpu: 1.5 - cpu } : { memoryMb: memoryMb - 1 }) });
        }),
      after: (marks) => (live ? marks : withoutMemory(marks)),
    }),
    snapshot: ({ node, spec }) => ({
      run: async () =>
        takeSnapshot(await node.sandboxes.get(spec), { id: newId("t"), kind: "manual", poolSize: 0 }, { memory: true }),
    }),
    fork: ({ node, spec }) => ({
      run: () =>
        node.sandboxes.fork(
          spec,
          [1, 2].map(() => ({ spec: specOf({ isolation, runtime }), env: {} })),
          trace,
        ),
    }),
    setEgress: ({ node, spec }, open) => ({
      run: () => node.change(spec, (box) => setEgress(box, open ? undefined : RULES)),
    }),
    create: ({ node }) => ({ run: () => node.create({ isolation, runtime }) }),
    restart: ({ node }) => ({ run: () => node.restart(), noFault: true }),
  };

  /** A sandbox with marks, and a snapshot of it with earlier ones. */
  async function prepare(node) {
    const spec = await node.create({ isolation, runtime });
    await node.mark(spec, "early");
    const snapshot = { id: newId("t"), marks: copied({ disk: "early", memory: "early" }) };
    await takeSnapshot(
      await node.sandboxes.get(spec),
      { id: snapshot.id, kind: "manual", poolSize: 0 },
      { memory: true },
    );
    await node.mark(spec, "late");
    return { node, spec, snapshot, possible: [{ disk: "late", memory: "late" }] };
  }

  /** After a fault, the operation has happened either wholly or not at all. */
  async function apply(world, name, flag, fault) {
    const { node, spec } = world;
    const { status } = await node.sandboxes.get(spec);
    const {
      run,
      after = (marks) => marks,
      noFault,
    } = OPERATIONS[name]({ ...world, wasRunning: status.state === "running" }, flag);
    const before = node.sandboxes.all().length;
    const { outcome, wasHit } = await withFault(node, noFault ? undefined : fault, run);
    world.possible = [...world.possible.map(after), ...(outcome === "done" ? [] : world.possible)];
    await expectBalanced(node);
    const added = { fork: 2, create: 1 }[name] ?? 0;
    expect({ done: [added], failed: [0], crashed: [0, added] }[outcome]).toContain(
      node.sandboxes.all().length - before,
    );
    return wasHit;
  }

  async function expectMarks(world) {
    const marks = await world.node.marksOf(world.spec);
    expect(world.possible).toContainEqual(marks);
    world.possible = [marks];
  }

  test("whatever is asked of a sandbox, and whichever steps fail or kill its agent, it loses nothing and leaks nothing", async () => {
    const fault = fc.option(
      fc.record({ kind: fc.constantFrom("fail", "crash"), step: fc.integer({ min: 1, max: 9 }) }),
      {
        nil: undefined,
        freq: 2,
      },
    );
    const operation = fc.tuple(
      fc.constantFrom(...Object.keys(OPERATIONS).filter((name) => name !== "resize"), "pause", "resume", "mark"),
      fc.boolean(),
      fault,
    );
    const property = fc.asyncProperty(fc.array(operation, { minLength: 4, maxLength: 10 }), async (operations) => {
      await using node = await InProcessNode.start();
      const world = await prepare(node);
      for (const [index, [name, flag, fault]] of operations.entries()) {
        if (name !== "mark") await apply(world, name, flag, fault);
        else {
          await expectMarks(world);
          await node.mark(world.spec, `mark ${index}`);
          world.possible = [{ disk: `mark ${index}`, memory: `mark ${index}` }];
        }
      }
      await expectMarks(world);
      for (const { spec } of node.sandboxes.all()) await node.sandboxes.delete(spec, trace);
      for (const { id } of node.snapshots.list()) await node.snapshots.delete({ id, orgId: world.spec.orgId });
      await expectBalanced(node);
      expect(node.guests.size).toBe(0);
    });
    await fc.assert(property, { seed: 16, numRuns: process.env.FULL_SCALE ? 1000 : 12, endOnFailure: true });
  });

  test.each(["fail", "crash"])(
    "a pause, a resume, a revert and a fork each survive a %s at every step",
    async (kind) => {
      await using node = await InProcessNode.start();
      const world = await prepare(node);
      for (const name of ["pause", "resume", "revert", "fork"]) {
        let step = 1;
        for (let wasHit = true; wasHit; step++) {
          if (name === "resume") await apply(world, "pause", true);
          wasHit = await apply(world, name, true, { kind, step });
          await expectMarks(world);
        }
        expect(step).toBeGreaterThan(3);
      }
    },
  );

  test.each([
    ["fail", true],
    ["fail", false],
    ["crash", true],
    ["crash", false],
  ])("a resize survives a %s at every step (live: %s), and one that fails changes nothing", async (kind, live) => {
    await using node = await InProcessNode.start();
    const world = await prepare(node);
    const shapeNow = async () => (await node.sandboxes.get(world.spec)).spec.shape;
    let step = 1;
    for (let wasHit = true; wasHit; step++) {
      const [before, marks] = [await shapeNow(), { disk: `${step}`, memory: `${step}` }];
      await node.mark(world.spec, marks.disk);
      world.possible = [marks];
      wasHit = await apply(world, "resize", live, { kind, step });
      if (JSON.stringify(await shapeNow()) === JSON.stringify(before)) world.possible = [marks];
      await expectMarks(world);
    }
    expect(step).toBeGreaterThan(2);
  });

  test("every copy of a restricted sandbox has its rules before it has a link", async () => {
    await using node = await InProcessNode.start();
    const spec = await node.create({ isolation, runtime, egress: RULES });
    await node.sandboxes.fork(spec, [{ spec: specOf({ isolation, runtime, egress: RULES }), env: {} }], trace);
    await node.change(spec, (box) => pause(box, { memory: false }));
    await node.change(spec, (box) => resume(box, { memory: true }));
    expect([...node.links.values()]).toEqual([{ hadRules: true }, { hadRules: true }]);
  });

  test("a guest that dies under a pause fails its sandbox, which is never shown as suspended", async () => {
    await using node = await InProcessNode.start();
    const spec = await node.create({ isolation, runtime });
    void node.steps
      .plan({ kind: "fail", match: "guest.", always: true })
      .then(() => [...node.guests.values()][0].kill());
    await expect(node.change(spec, (box) => pause(box, { memory: true }))).rejects.toMatchObject({
      code: "host_disk_full",
    });
    await expect.poll(() => node.announced.map(({ state }) => state)).toContain("failed");
    expect(node.announced.map(({ state }) => state)).not.toContain("paused");
  });

  test("the cluster hears of each state in order, with rising revisions", async () => {
    await using node = await InProcessNode.start();
    const spec = await node.create({ isolation, runtime });
    await expect.poll(() => node.announced).toHaveLength(1);
    await node.change(spec, (box) => pause(box, { memory: true }));
    await node.mark(spec, "awake");
    await node.sandboxes.delete(spec, trace);
    expect(node.announced.map(({ state }) => state)).toEqual([
      "running",
      "pausing",
      "paused",
      "resuming",
      "running",
      "killed",
    ]);
    const revisions = node.announced.flatMap(({ revision }) => revision ?? []);
    expect(revisions).toEqual([...new Set(revisions)].sort((a, b) => a - b));
    await expect(node.sandboxes.get(spec)).rejects.toMatchObject({ code: "not_running" });
  });
});

test("a sandbox that was made with no runtime named forks on the runtime that it got", async () => {
  await using node = await InProcessNode.start();
  const spec = await node.create({ isolation: "dedicated" });
  await node.mark(spec, "parent");
  const child = specOf({ isolation: "dedicated" });
  await node.sandboxes.fork(spec, [{ spec: child, env: {} }], trace);
  expect(await node.marksOf(child)).toEqual({ disk: "parent", memory: "parent" });
  expect((await node.sandboxes.get(child)).spec.runtime).toBe(REGISTERED_RUNTIMES[0]);
});
