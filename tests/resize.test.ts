import { Sandbox } from "@kilnbox/sdk";
import { describe, expect, test } from "vitest";
import { eventsOf } from "./support/events.ts";
import { onHost } from "./support/host.ts";
import { refusal } from "./support/refusal.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { CONTRACT_TIERS, capabilitiesOf, QUICK_TIER } from "./support/tiers.ts";

const MEMORY_MB = "awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo";
const DISK_GB = "df --output=size -BG / | tail -1 | tr -dc 0-9";
const number = async (box, line) => Number(await sh(box, line));

describe.each(CONTRACT_TIERS)("on %s", (isolation) => {
  const { ownKernel } = capabilitiesOf(isolation);

  test("a sandbox changes size live where it can, and otherwise by a boot that keeps its id, files and settings", async () => {
    await using box = await cluster.create({ isolation, env: { KEPT: "kept" }, metadata: { a: "b" } });
    const held = await Sandbox.fromControlUrl(box.controlUrl);
    const hostname = await sh(box, "echo unsynced >note; rm /usr/bin/tac; echo 1 >/dev/shm/note; hostname");
    expect(await box.resize({ cpu: 0.5 })).toMatchObject({ state: "running", cpu: 0.5, memoryMb: 2048 });
    const { id } = await cluster.slotOf(box);
    const quota = `cat $(find /sys/fs/cgroup -path '*/${id}/cpu.max' -o -path '*/${id}/cpu.cfs_quota_us')`;
    expect(await onHost(quota)).toMatch(/^50000\b/);

    await expect(box.resize({ diskGb: 30 })).rejects.toThrow(refusal("restart_required", "restart: true"));
    await expect(box.resize({ diskGb: 10, restart: true })).rejects.toThrow(refusal("invalid_request", "only grows"));
    if (ownKernel) await expect(box.resize({ memoryMb: 3072 })).rejects.toThrow(refusal("restart_required"));
    expect([await sh(box, "cat /dev/shm/note"), (await box.refresh()).diskGb]).toEqual(["1", 20]);

    const size = { cpu: 1, memoryMb: 1024, diskGb: 30 };
    expect(await box.resize({ ...size, restart: true })).toMatchObject({ ...size, id: box.id, metadata: { a: "b" } });
    const facts = "echo $KEPT $(cat note) $(hostname) $(ls /dev/shm /usr/bin/tac 2>/dev/null | grep -c 'note\\|tac')";
    expect(await sh(held, facts)).toBe(`kept unsynced ${hostname} 0`);
    expect(await number(box, MEMORY_MB)).toSatisfy((mb) => mb > 850 && mb <= 1024);
    if (box.info.runtime !== "gvisor") expect(await number(box, DISK_GB)).toBe(30);
    await sh(box, "echo 2 >/dev/shm/note");
    await box.pause();
    expect(await sh(box, "echo $(cat note /dev/shm/note)")).toBe("unsynced 2");
    const told = async () => (await eventsOf(cluster, box)).map(({ type }) => type.split(".")[1]);
    await expect.poll(told).toEqual(["created", "resized", "resized", "paused", "resumed"]);
  });

  test("a snapshot's disk starts at another size, and its memory doesn't", async () => {
    await using box = await cluster.create({ isolation });
    await sh(box, "echo kept >note");
    const { id: fromSnapshot } = await box.snapshot({ memory: false });
    await expect(cluster.create({ fromSnapshot, diskGb: 19 })).rejects.toThrow(
      refusal("invalid_request", "only grows"),
    );
    await expect(box.fork({ children: [{ memoryMb: 512 }] })).rejects.toThrow(refusal("invalid_request", "memoryMb"));
    await using copy = await cluster.create({ fromSnapshot, memoryMb: 512, diskGb: 21 });
    expect([await sh(copy, "cat note"), await number(copy, MEMORY_MB)]).toEqual(["kept", expect.closeTo(470, -2)]);
    await cluster.snapshots.delete(fromSnapshot);
  });
});

test.runIf(QUICK_TIER === "shared")("a container's running programs get more memory and CPUs", async () => {
  await using box = await cluster.create({ isolation: "shared", memoryMb: 256 });
  const fill = "python3 -c 'import sys; sys.stdin.read(); print(len(b\"x\" * (400 << 20)) >> 20)'";
  expect((await box.commands.run(fill)).exitCode).toBe(137);
  const waiting = await box.commands.start(fill, { openStdin: true });
  await box.resize({ memoryMb: 1024, cpu: 2 });
  await waiting.closeStdin();
  expect((await waiting.wait()).exitCode).toBe(0);
  expect([await number(box, MEMORY_MB), await number(box, "nproc")]).toEqual([1024, 2]);
  await expect(box.resize({ memoryMb: 512 })).rejects.toThrow(refusal("restart_required"));
  // One that has no processes needs no leave to boot.
  await box.pause({ memory: false });
  expect(await box.resize({ memoryMb: 512 })).toMatchObject({ state: "running", memoryMb: 512 });
});

test("quota, the node's reservations and usage follow a resize, and a refused one changes nothing", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER, cpu: 0.5, metadata: { team: "resizing" } });
  await cluster.account.setLimit({ label: "team", value: "resizing", maxCpu: 0.75 });
  const reserved = async () => (await cluster.admin.nodes())[0].reserved.cpu;
  const before = await reserved();
  await expect(box.resize({ cpu: 1 })).rejects.toThrow(refusal("quota_exceeded", "team=resizing"));
  await box.resize({ cpu: 0.25 });
  expect(await reserved()).toBe(before - 0.25);
  await using second = await cluster.create({ isolation: QUICK_TIER, cpu: 0.5, metadata: { team: "resizing" } });
  await expect(second.resize({ cpu: 0.6 })).rejects.toThrow(refusal("quota_exceeded"));
  await box.kill();
  const sizes = async () => {
    const text = await new Response(await cluster.account.exportUsage({ format: "jsonl", sandboxId: box.id })).text();
    return text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .map(({ provisionedCpuSeconds, seconds }) => Math.round((100 * provisionedCpuSeconds) / seconds) / 100);
  };
  await expect.poll(sizes).toEqual([0.5, 0.25]);
  await cluster.account.setLimit({ label: "team", value: "resizing" });
});

test("a sandbox is renamed, and of two that want one name at once, one gets it", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER, name: "before" });
  await using other = await cluster.create({ isolation: QUICK_TIER });
  await expect(other.update({ name: "before" })).rejects.toThrow(refusal("name_taken", box.id));
  const results = await Promise.allSettled([box, other].map((each) => each.update({ name: "wanted" })));
  expect(results.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  await other.update({ name: null });
  await box.pause();
  expect(await box.update({ name: "after" })).toMatchObject({ name: "after", state: "paused" });
  await other.update({ name: "before" });
  const idOf = async (name) => (await Sandbox.connect(name, cluster.connection)).id;
  expect([await idOf("after"), await idOf("before")]).toEqual([box.id, other.id]);
  await expect(idOf("wanted")).rejects.toThrow(refusal("sandbox_not_found"));
});

test("a change of env reaches new commands, new contexts and forks, and outlasts a pause", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER, env: { A: "1", B: "2" } });
  await box.update({ env: { A: null, C: "$(3) 'x'" } });
  await box.pause({ memory: false });
  await using child = (await box.fork())[0];
  for (const each of [box, child]) expect(await sh(each, 'echo "[$A] $B $C"')).toBe("[] 2 $(3) 'x'");
  expect((await box.runCode("import os; print(os.getenv('A'), os.getenv('C'))")).stdout).toBe("None $(3) 'x'\n");
  await expect(box.update({ env: { "1": "x" } })).rejects.toThrow(refusal("invalid_request"));
});
