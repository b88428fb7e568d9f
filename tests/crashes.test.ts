import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Cluster } from "./support/cluster.ts";
import { eventsOf } from "./support/events.ts";
import { onHost } from "./support/host.ts";
import { refusal } from "./support/refusal.ts";
import { sh, stopSharedClusterIfNested } from "./support/shared-cluster.ts";
import { CONTRACT_TIERS, capabilitiesOf, QUICK_TIER, testWith } from "./support/tiers.ts";

let cluster;
stopSharedClusterIfNested();
beforeAll(async () => {
  cluster = await Cluster.start("--pool shared=0,dedicated=0,hardened=0");
});
afterAll(() => cluster?.purge());

const create = (settings) => cluster.create({ isolation: QUICK_TIER, lifecycle: { idleTimeoutMs: null }, ...settings });
const killGuest = async (box) => onHost(`kill -KILL ${(await cluster.slotOf(box)).pids.join(" ")}; true`);
const keptDisks = () => cluster.snapshots.list({ kind: "recovery" });

async function failureOf(box) {
  await expect.poll(async () => (await box.refresh()).failure?.recoverableUntil).toBeTruthy();
  return box.info.failure;
}

describe.each(CONTRACT_TIERS)("on %s", (isolation) => {
  const { ownKernel } = capabilitiesOf(isolation);

  test("a sandbox whose guest is killed says so, and is recovered with its id, name, files and URLs, again and again", async () => {
    await using box = await create({ isolation, name: "phoenix", env: { KEPT: "kept" } });
    const held = await Sandbox.fromControlUrl(box.controlUrl);
    const hostname = await sh(box, "hostname");
    for (const round of [1, 2]) {
      // The catalogue then knows it, and fences what failed.
      await box.pause();
      await expect.poll(async () => (await box.refresh()).stored).toBe(true);
      await sh(box, `echo ${round} >>note; sync`);
      await killGuest(box);
      expect((await failureOf(box)).kind).toBe(ownKernel ? "vmm_exit" : "unknown");
      await expect(box.commands.run("true")).rejects.toThrow(refusal("not_running"));
      const [first, second] = await Promise.all([box.recover(), box.recover()]);
      for (const info of [first, second]) expect(info).toMatchObject({ id: box.id, state: "running", name: "phoenix" });
    }
    expect(await sh(held, "echo $KEPT $(cat note) $(hostname)")).toBe(`kept 1 2 ${hostname}`);
    expect([(await box.refresh()).failure, await keptDisks()]).toEqual([undefined, []]);
    await box.kill();
    const told = async () => (await eventsOf(cluster, box)).map(({ type }) => type.split(".")[1]).join(" ");
    await expect.poll(told).toBe(`created ${"paused resumed failed recovered ".repeat(2)}killed`);
  });

  test("after a crash of the host, a sandbox is host_lost and can be recovered, also once Redis has forgotten it", async () => {
    await using box = await create({ isolation });
    await sh(box, "echo kept >note; sync");
    const { id } = await cluster.slotOf(box);
    await cluster.kill("node-1", "STOP");
    await killGuest(box);
    await onHost(`sed -i 's/"bootId":"[^"]*"/"bootId":"earlier"/' ${cluster.path(`nodes/*/plots/${id}/origin.json`)}`);
    await cluster.kill("node-1");
    expect((await failureOf(box)).kind).toBe("host_lost");
    await cluster.kill("redis");
    expect((await failureOf(box)).kind).toBe("host_lost");
    await box.recover();
    expect(await sh(box, "cat note")).toBe("kept");
  });
});

testWith("bootsLinux")("a panic is told with the end of the console, and the volume comes back too", async () => {
  await cluster.volumes.create({ name: "data", sizeGb: 1 });
  await using box = await create({ isolation: "dedicated", volumes: [{ name: "data", path: "/data" }] });
  await sh(box, "echo disk >note; echo volume >/data/note; sync; printf 'a\\033[31mb\\n' >/dev/ttyS0");
  await box.commands.start("sleep 1; echo c >/proc/sysrq-trigger");
  const { kind, console } = await failureOf(box);
  expect([kind, box.info.reason]).toEqual(["panic", "Its kernel panicked."]);
  expect(console).toContain("Kernel panic - not syncing: sysrq triggered crash");
  expect(console).not.toMatch(/[^\P{Cc}\n\t]/u);
  await box.recover();
  expect(await sh(box, "echo more >>/data/note; echo $(cat note /data/note)")).toBe("disk volume more");
  await box.kill();
  await using reader = await create({ isolation: "dedicated", volumes: [{ name: "data", path: "/data" }] });
  expect(await sh(reader, "echo $(cat /data/note)")).toBe("volume more");
});

test("a kept disk counts against the quota until it is recovered, deleted or has expired", async () => {
  const metadata = { team: "crashing" };
  await cluster.account.setLimit({ label: "team", value: "crashing", maxDiskGb: 20 });
  const hasRoom = () =>
    create({ metadata }).then(
      (box) => box.kill().then(() => true),
      ({ code }) => code,
    );
  const crash = async (box) => {
    await killGuest(box);
    const { snapshotId } = await failureOf(box);
    await expect.poll(keptDisks).toMatchObject([{ id: snapshotId }]);
    expect([await hasRoom(), await cluster.snapshots.list()]).toEqual(["quota_exceeded", []]);
  };
  const box = await create({ metadata, name: "taken" });
  await crash(box);
  await using usurper = await create({ name: "taken" });
  await expect(box.recover()).rejects.toThrow(refusal("name_taken", "a new name"));
  expect((await box.recover({ name: "other" })).name).toBe("other");
  await crash(box);
  await box.kill();
  expect([(await box.refresh()).failure.recoverableUntil, await hasRoom()]).toEqual([null, true]);
  await expect(box.recover()).rejects.toThrow(refusal("not_recoverable"));

  const brief = await create({ metadata, lifecycle: { failedTtlMs: 3000 } });
  await killGuest(brief);
  await failureOf(brief);
  await expect.poll(() => onHost(`ls ${cluster.path("nodes/*/snapshots")}`)).toBe("");
  await expect.poll(hasRoom).toBe(true);
  await expect(brief.recover()).rejects.toThrow(refusal("not_recoverable", "expired"));
  await usurper.update({ lifecycle: { failedTtlMs: 0 } });
  await killGuest(usurper);
  await expect.poll(() => usurper.refresh()).toMatchObject({ state: "failed", failure: { snapshotId: null } });
});

test("a pause's event, and the sandbox, say what caused it", async () => {
  await using box = await create();
  await box.pause();
  expect(box.info.reason).toBe(undefined);
  await box.update({ lifecycle: { idleTimeoutMs: 1000 } });
  await box.resume();
  const idle = "It was idle for its idleTimeoutMs of 1000.";
  await expect.poll(() => box.refresh()).toMatchObject({ state: "paused", reason: idle });
  expect(await cluster.kilnbox("ls")).toContain(idle);
  const reasons = async () => (await eventsOf(cluster, box)).flatMap(({ reason }) => reason ?? []);
  await expect.poll(reasons).toEqual(["A call paused it.", idle]);
});
