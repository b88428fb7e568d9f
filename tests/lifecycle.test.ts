import { randomUUID } from "node:crypto";
import { Sandbox } from "@kilnbox/sdk";
import { describe, expect, test, vi } from "vitest";
import { scaled } from "./support/scale.ts";
import { open } from "./support/screen.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { QUICK_TIER } from "./support/tiers.ts";

const IDLE_MS = scaled(1000, 10_000);
const create = (lifecycle, settings) => cluster.create({ isolation: QUICK_TIER, lifecycle, ...settings });
const until = (box, wanted) => vi.waitFor(async () => expect(await box.refresh()).toMatchObject(wanted), 60_000);

// These wait with `vi.waitFor`, since the global `expect.poll` loses track of its test when another one ends.
describe.concurrent("timers", () => {
  test("by default a sandbox pauses after five idle minutes, wakes on a call, and is never killed", async () => {
    await using box = await create();
    expect(box.info.lifecycle).toEqual({
      idleTimeoutMs: 300_000,
      onTimeout: "pause",
      autoResume: true,
      maxLifetimeMs: null,
      pausedTtlMs: null,
      checkpointIntervalMs: null,
      failedTtlMs: 86_400_000,
    });
    const { idleAt, keptAwakeBy, createdAt } = await box.refresh();
    expect([keptAwakeBy, Math.round((Date.parse(idleAt) - Date.parse(createdAt)) / 60_000)]).toEqual([[], 5]);
  });

  test("an awaited command holds off the idle timeout, and reading status doesn't", async () => {
    await using box = await create({ idleTimeoutMs: IDLE_MS }, { isolation: "dedicated" });
    const job = box.commands.run(`sleep ${scaled(3, 60)}; echo awake`);
    await until(box, { keptAwakeBy: [{ kind: "command" }], idleAt: null });
    const { stdout, processId } = await job;
    const { startedAt, exit } = await box.commands.attach(processId).info();
    await until(box, { state: "paused" });
    expect(Date.parse(box.info.pausedAt)).toBeGreaterThanOrEqual(Date.parse(startedAt) + exit.durationMs + IDLE_MS);
    expect([stdout, await sh(box, "echo woken")]).toEqual(["awake\n", "woken"]);
  });

  test("a process holds it off only with keepAwake, which lasts through a pause and ends with the process", async () => {
    await using box = await create({ idleTimeoutMs: IDLE_MS });
    await box.commands.start("sleep 600");
    await until(box, { state: "paused" });
    const keeper = await box.commands.start("sleep 600", { keepAwake: true });
    await box.pause();
    await box.resume();
    // This one's longer timeout starts later, so it runs out later.
    await using control = await create({ idleTimeoutMs: 2 * IDLE_MS });
    await until(control, { state: "paused" });
    expect(await box.refresh()).toMatchObject({
      state: "running",
      keptAwakeBy: [{ kind: "keepAwake", processId: keeper.id }],
    });
    await keeper.kill();
    await until(box, { state: "paused" });
  });

  test("a quiet terminal lets it sleep, and a keystroke wakes it", async () => {
    await using box = await create({ idleTimeoutMs: IDLE_MS });
    const screen = await open(await box.pty.create());
    await until(box, { state: "paused" });
    screen.type("echo $((6 * 7))\r");
    await vi.waitFor(() => expect(screen.bytes.toString()).toContain("42"), 60_000);
  });

  test("with autoResume off, a call says that it is paused", async () => {
    await using box = await create({ autoResume: false });
    await box.pause();
    await expect(box.commands.run("true")).rejects.toMatchObject({ code: "paused", status: 409 });
    await box.resume();
    await sh(box, "true");
  });

  test.for([
    ["idleTimeoutMs", { idleTimeoutMs: 1000, onTimeout: "kill" }],
    ["pausedTtlMs", { idleTimeoutMs: 1000, pausedTtlMs: 1000 }],
    ["maxLifetimeMs", { idleTimeoutMs: 1000, maxLifetimeMs: 2500 }],
  ])("%s kills one that is left alone, and says so", async ([timer, lifecycle]) => {
    const box = await create(lifecycle);
    await until(box, { state: "killed", reason: expect.stringContaining(timer) });
    expect((await cluster.traces()).join()).not.toContain(box.id);
  });

  test("the hard lifetime kills a busy one", async () => {
    const box = await create({ maxLifetimeMs: 2000 });
    await expect(box.commands.run("sleep 600")).rejects.toMatchObject({
      code: "not_running",
      message: expect.stringContaining("maxLifetimeMs"),
    });
  });
});

test("a PATCH changes what it names at any depth, and null removes", async () => {
  await using box = await create(
    { maxLifetimeMs: 3_600_000, autoResume: false },
    { metadata: { a: "1", b: "2", c: "3" } },
  );
  const { lifecycle } = box.info;
  await box.pause();
  expect(await box.update({})).toMatchObject({ state: "paused", lifecycle, metadata: { a: "1", b: "2", c: "3" } });
  await Promise.all([
    box.update({ metadata: { a: null, b: "two" } }),
    box.update({ metadata: { d: "4" }, lifecycle: { idleTimeoutMs: null } }),
  ]);
  const [listed] = await Sandbox.list({ ...cluster.connection, metadata: { d: "4" } });
  expect([listed.metadata, listed.lifecycle]).toEqual([
    { b: "two", c: "3", d: "4" },
    { ...lifecycle, idleTimeoutMs: null },
  ]);

  const tooMany = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`key${n}`, ""]));
  for (const changes of [{ metadata: tooMany }, { cpu: 2 }, { lifecycle: { onTimeout: null } }])
    await expect(box.update(changes)).rejects.toMatchObject({ code: "invalid_request" });
  await box.update({ lifecycle: { pausedTtlMs: 1000 } });
  await until(box, { state: "killed" });
});

test("of many getOrCreate calls at once, one creates, and a paused sandbox is found as it is", async () => {
  const settings = { ...cluster.connection, name: randomUUID(), isolation: QUICK_TIER, cpu: 0.5 };
  const boxes = await Promise.all(Array.from({ length: 20 }, () => Sandbox.getOrCreate(settings)));
  const [box] = boxes;
  expect(new Set(boxes.map(({ info }) => `${info.id} ${info.state}`))).toEqual(new Set([`${box.id} running`]));
  expect(boxes.filter(({ created }) => created)).toHaveLength(1);
  await box.pause();
  expect((await Sandbox.getOrCreate(settings)).info).toMatchObject({ id: box.id, state: "paused" });
  await expect(Sandbox.getOrCreate({ ...settings, isolation: "hardened" })).rejects.toMatchObject({
    code: "name_taken",
  });
  await box.kill();
  await using next = await Sandbox.getOrCreate(settings);
  expect([next.created, next.id === box.id]).toEqual([true, false]);
});
