import { open } from "node:fs/promises";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { NESTED, onHost } from "./support/host.ts";
import { FULL } from "./support/scale.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { CONTRACT_TIERS, capabilitiesOf, QUICK_TIER, testAtNativeSpeed, testWith } from "./support/tiers.ts";

const SMALL = { memoryMb: 256, diskGb: 1 };

// Containers always, since the nested host is where their limits meet cgroup v2.
describe.each([...new Set([QUICK_TIER, ...CONTRACT_TIERS])])("%s", (isolation) => {
  let neighbour;
  beforeAll(async () => {
    neighbour = await cluster.create({ isolation, ...SMALL });
  });
  afterAll(() => neighbour.kill());
  const neighbourWorks = async () =>
    expect(await sh(neighbour, "head -c 20M /dev/zero >f && sync f && tail f | wc -c")).toBe("20971520");

  testAtNativeSpeed(isolation)("a fork bomb is held to its command's share, and can be killed", async () => {
    // gVisor allows as many as the sandbox has megabytes, and takes minutes to fork a thousand times under such a load.
    const { ownKernel, bootsLinux } = capabilitiesOf(isolation);
    const [size, limit] = ownKernel && !bootsLinux && !FULL ? [SMALL, SMALL.memoryMb] : [{}, 1024];
    await using box = await cluster.create({ isolation, ...size });
    // Each process forks for as long as it can, and stays. The parent says when the kernel first refused it.
    const bomb = await box.commands.start([
      "perl",
      "-e",
      '$| = 1; $first = $$; 1 while defined fork; print "refused\n" if $$ == $first; sleep 3 and fork while 1',
    ]);
    for await (const event of bomb.output()) if (event.type === "stdout") break;
    const count = () => sh(box, "cat /sys/fs/cgroup/{,pids/}work/pids.current 2>/dev/null; :").then(Number);
    expect(await count()).toBeGreaterThan(limit - 24);
    expect(await count()).toBeLessThan(limit + 16);
    await neighbourWorks();
    await bomb.kill();
    await expect.poll(count).toBeLessThan(10);
  });

  testAtNativeSpeed(isolation)("a memory hog is killed, and the result says why", async () => {
    await using box = await cluster.create({ isolation, ...SMALL });
    expect(await box.commands.run("head -c 2G /dev/zero | tail")).toMatchObject({ oomKilled: true, exitCode: 137 });
    expect(await box.commands.run("nproc")).toMatchObject({ stdout: "1\n", oomKilled: false });
    await neighbourWorks();
  });

  test("a full disk is an error in that sandbox alone, and room can be made again", async () => {
    await using box = await cluster.create({ isolation, ...SMALL });
    const filling = await box.commands.run("fallocate -l 900M most; cat /dev/zero >rest");
    expect(filling.stderr).toContain("No space left on device");
    await expect(box.files.write("more", new Uint8Array(5_000_000))).rejects.toMatchObject({
      code: "ENOSPC",
      status: 507,
    });
    await neighbourWorks();
    await sh(box, "rm most rest");
    await box.files.write("more", new Uint8Array(5_000_000));
  });

  test("a disk with no free block, or no free inode, can be forked, restored and booted, and then emptied", async () => {
    await using box = await cluster.create({ isolation: "shared", ...SMALL });
    // Filled as a container, which is quicker. Its copies are of the tier under test.
    const takeInodes = `mkdir many; perl -e 'for ($n = 0; open F, ">many/$n"; $n++) {}'`;
    const takeBlocks =
      "for size in 64M 1M 4K; do while fallocate -l $size -o $(stat -c %s most) most; do :; done; done";
    const free = () => sh(box, "sync; stat -f -c '%a %d' /");
    await sh(box, `touch most rest; rm /etc/hosts; ${takeInodes}; ${takeBlocks}; cat /dev/zero >rest; true`);
    expect(await free()).toBe("0 0");
    const snapshot = await box.snapshot();
    await using restored = await cluster.create({ fromSnapshot: snapshot.id, isolation });
    await cluster.snapshots.delete(snapshot.id);
    await using child = (await restored.fork())[0];
    await restored.pause({ memory: false });
    for (const each of [restored, child])
      expect(await sh(each, "rm most many/1; head -c 5M /dev/zero >new; sync new; wc -c <new")).toBe("5242880");
  });

  test("busy loops get no more of the host than the sandbox's fraction of a CPU", async () => {
    await using box = await cluster.create({ isolation, ...SMALL, cpu: 0.25 });
    const loops = await box.commands.start("while :; do :; done & echo started; while :; do :; done");
    for await (const _ of loops.output()) break;
    const stats = (await cluster.slotOf(box)).pids.map((pid) => `/proc/${pid}/stat`).join(" ");
    const script = `used() { cat ${stats} | awk '{ ticks += $14 + $15 } END { print ticks }'; }
      cut -d' ' -f1 /proc/uptime; first=$(used)
      until (($(used) >= first + 50)); do sleep 0.1; done
      echo $(($(used) - first)); cut -d' ' -f1 /proc/uptime`;
    // A tick is a hundredth of a second.
    const [start, ticks, end] = (await onHost(script)).split("\n").map(Number);
    expect(ticks / 100 / (end - start)).toBeLessThan(0.35);
  });
});

test.runIf(FULL)("a kernel of its own has the vCPUs that it asked for", async () => {
  await using box = await cluster.create({ ...SMALL, cpu: 1.5 });
  expect(await sh(box, "nproc")).toBe("2");
});

// Under KVM the timer is the host kernel's, and QEMU doesn't count its ticks.
test.skipIf(NESTED || !capabilitiesOf("dedicated").bootsLinux)(
  "a microVM's unused timer doesn't wake its host",
  async () => {
    await using box = await cluster.create();
    await sh(box, "sleep 0.2");
    // Its own path is too long for a socket's.
    const slotDir = await open(`${cluster.dir}/nodes/1/plots/${(await cluster.slotOf(box)).id}`);
    const monitor = connect(`/proc/self/fd/${slotDir.fd}/qmp`);
    monitor.write('{"execute":"qmp_capabilities"}{"execute":"x-query-irq"}');
    let counts = "";
    for await (const line of createInterface(monitor)) {
      counts = JSON.parse(line).return?.["human-readable-text"];
      if (counts) break;
    }
    monitor.destroy();
    await slotDir.close();
    // The channel's interrupts show that they are being counted. The timer's is number 0.
    expect(counts).toMatch(/^20: \d+/m);
    expect(counts).not.toMatch(/^ 0:/m);
  },
);

test("commands still run after root has removed the cgroups of earlier ones, and the agent lets go of those", async () => {
  await using box = await cluster.create();
  const groups = "/sys/fs/cgroup/work";
  const threeAtOnce = (name) =>
    Promise.all(
      [1, 2, 3].map((n) => sh(box, `touch ${name}${n}; until ls ${name}1 ${name}2 ${name}3; do sleep 0.1; done`)),
    );
  await threeAtOnce("before");
  expect(Number(await sh(box, `for dir in ${groups}/*/; do rmdir $dir && echo; done | wc -l`))).toBeGreaterThan(1);
  await threeAtOnce("after");
  const held = await sh(box, "readlink /proc/1/fd/* | grep pids.current");
  expect(held.split("\n").sort()).toEqual((await sh(box, `ls ${groups}/*/pids.current`)).split("\n").sort());
});

testWith("bootsLinux")("a guest that powers itself off fails alone, with a reason", async () => {
  await using box = await cluster.create(SMALL);
  await expect(box.commands.run("echo b >/proc/sysrq-trigger")).rejects.toMatchObject({ code: "sandbox_failed" });
  await expect.poll(() => box.refresh()).toMatchObject({ state: "failed", reason: expect.stringContaining("stopped") });
});
