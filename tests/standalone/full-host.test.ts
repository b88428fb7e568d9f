import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { eventsOf } from "../support/events.ts";
import { onHost } from "../support/host.ts";
import { FULL } from "../support/scale.ts";
import { sh } from "../support/shell.ts";
import { smallDisk } from "../support/small-disk.ts";
import { RUNTIME_TIERS } from "../support/tiers.ts";

const SMALL = { memoryMb: 256, diskGb: 1 };
const WAITING = { state: "paused", frozen: true, reason: expect.stringContaining("nearly full") };
let cluster;
let disk;

beforeAll(async () => {
  disk = await smallDisk(4096);
  const prepare = (dir) => disk.mount(dir);
  cluster = await Cluster.start("--pool shared=0,dedicated=0,hardened=0 --overcommit disk=100", { prepare });
});
afterAll(async () => {
  await cluster.traces();
  await cluster.kilnbox("down --purge");
  await disk[Symbol.asyncDispose]();
  await cluster.purge();
});
afterEach(async () => {
  await disk.free();
  for (const { id } of await Sandbox.list(cluster.connection)) await cluster.api("DELETE", `/v1/sandboxes/${id}`);
  await expect.poll(() => onHost(`ls ${cluster.path("nodes/1/reserve")}`)).toContain("reserve");
});

const create = (isolation, settings) => cluster.create({ isolation, ...SMALL, ...settings });
const FILL = "head -c 5M /dev/urandom | tee big | md5sum >sum";
const CHECK =
  "sync; echo 3 2>/dev/null >/proc/sys/vm/drop_caches; dd if=big iflag=direct bs=1M status=none | md5sum | cmp - sum && echo whole";

test("on a full host disk, sandboxes that write wait unbilled, and then carry on with nothing lost", async () => {
  const [container, writer, reader, doomed] = await Promise.all(
    ["shared", "dedicated", "dedicated", "shared"].map((tier) => create(tier)),
  );
  await container.files.write("upload", "acknowledged");
  // It stays in the host's cache, and has no blocks on the host's disk yet.
  await sh(container, FILL);
  await reader.files.write("note", "readable");
  await sh(reader, "sync");
  await disk.fill(100);
  await expect.poll(() => container.refresh()).toMatchObject(WAITING);
  // This is refused only once the container's cache has been written out, since it waits its turn.
  await expect(container.files.write("late", "refused")).rejects.toMatchObject({ code: "host_disk_full", status: 507 });
  await disk.fill();
  const writing = sh(writer, `${FILL}; ${CHECK}`);
  await expect.poll(() => writer.refresh()).toMatchObject(WAITING);

  expect(await reader.files.read("note")).toBe("readable");
  await doomed.kill();
  await disk.free();

  expect(await writing).toBe("whole");
  await expect.poll(async () => (await container.refresh()).state).toBe("running");
  expect([await container.files.read("upload"), await sh(container, CHECK)]).toEqual(["acknowledged", "whole"]);
  for (const box of [container, writer]) {
    const types = async () => (await eventsOf(cluster, box)).map(({ type }) => type);
    await expect.poll(types).toEqual(["sandbox.created", "sandbox.paused", "sandbox.resumed"]);
    expect((await box.pause()).state).toBe("paused");
  }
});

test("a sandbox that fills the host is stopped while its neighbours and the node still have room", async () => {
  const hog = await create("dedicated");
  await disk.fill(530);
  const writing = sh(hog, "dd if=/dev/zero of=big bs=1M count=300 oflag=direct; stat -c %s big");
  await expect.poll(() => hog.refresh()).toMatchObject(WAITING);
  expect(Number(await onHost(`df --output=avail -m ${disk.dir} | tail -1`))).toBeGreaterThan(256);
  await disk.free();
  expect(await writing).toBe(String(300 * 2 ** 20));
});

test("a container whose disk broke before its node could act says so, and boots with what was acknowledged", async () => {
  const box = await create("shared");
  await box.files.write("upload", "acknowledged");
  await box.commands.start("while :; do head -c 1M /dev/urandom >>log; sync log; sleep 0.05; done");
  const awaited = sh(box, "touch begun; sleep infinity").catch((error) => error);
  await expect.poll(() => sh(box, "ls")).toContain("begun");
  const { pids } = await cluster.slotOf(box);
  await cluster.kill("node-1", "STOP");
  try {
    await disk.fill();
    await expect.poll(() => onHost(`touch /proc/${pids[0]}/root/probe 2>&1; true`)).toMatch(/Read-only|Input\/output/);
    await disk.free();
  } finally {
    await cluster.kill("node-1", "CONT");
  }
  const failed = { state: "paused", memory: false, reason: expect.stringContaining("disk stopped working") };
  await expect.poll(() => box.refresh()).toMatchObject(failed);
  // Nothing would wake the sandbox for a call that went on waiting.
  expect(await awaited).toMatchObject({ code: "interrupted" });
  expect(await sh(box, "echo more >>upload; sync; cat upload")).toBe("acknowledgedmore");
});

test.runIf(FULL)("a microVM that meets a full disk as it boots carries on once there is room", async () => {
  const box = await create("dedicated");
  await box.pause({ memory: false });
  const resuming = box.resume();
  await expect.poll(async () => (await box.refresh()).state).toBe("resuming");
  // Again and again, since the node gives up its reserve, and for long enough that the boot has written.
  for (let second = 0; second < 15; second++) {
    await disk.fill();
    await sleep(1000);
  }
  await disk.free();
  expect((await resuming).state).toBe("running");
});

test("a spend limit stops a sandbox that there is no room to pause, and its billing", async () => {
  await cluster.admin.createPlan("default", { rates: { sandboxHour: "3600" } });
  const boxes = await Promise.all(RUNTIME_TIERS.map((tier) => create(tier, { metadata: { buyer: "a" } })));
  for (const box of boxes) await sh(box, "echo kept >/dev/shm/note");
  await disk.fill(100);
  await cluster.account.setLimit({ label: "buyer", maxSpend: "0.01" });
  for (const box of boxes) {
    await expect.poll(() => box.refresh()).toMatchObject({ state: "paused", frozen: true, stored: false });
    await expect.poll(async () => (await eventsOf(cluster, box)).at(-1).type).toBe("sandbox.paused");
  }
  const [, microvm] = boxes;
  const billed = (await microvm.usage()).seconds;
  await disk.free();
  await expect.poll(() => microvm.refresh()).toMatchObject({ state: "paused", frozen: false, stored: true });
  expect((await microvm.usage()).seconds).toBe(billed);
  await cluster.account.deleteLimit({ label: "buyer" });
  for (const box of boxes) await expect.poll(() => sh(box, "cat /dev/shm/note")).toBe("kept");
});

test("a delete that has no room for what was written to a volume is refused, and loses nothing", async () => {
  await cluster.volumes.create({ name: "data", sizeGb: 1 });
  const mount = () => cluster.create({ volumes: [{ name: "data", path: "/data" }] });
  const box = await mount();
  await sh(box, "cd /data; head -c 5M /dev/urandom | tee big | md5sum >sum", { timeoutMs: 60_000 });
  await disk.fill();
  await expect.poll(() => onHost(`ls ${cluster.path("nodes/1")}`)).not.toContain("reserve");
  await disk.fill();
  await expect(box.kill()).rejects.toMatchObject({ code: "host_disk_full" });
  await disk.free();
  await expect.poll(() => box.kill()).toBe(undefined);
  await expect.poll(async () => sh(await mount(), `cd /data; ${CHECK}`)).toBe("whole");
});
