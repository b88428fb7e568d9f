// gVisor limits neither memory nor processes by itself.
import { expect, test } from "vitest";
import { onHost } from "../support/host.ts";
import { cluster, sh } from "../support/shared-cluster.ts";

const SMALL = { memoryMb: 256, diskGb: 1 };

const hold = (mb) =>
  `python3 -c 'import time; held = b"x" * (${mb} << 20); print("held", flush=True); time.sleep(600)'`;
async function holding(box, mb) {
  const process = await box.commands.start(hold(mb));
  for await (const _ of process.output()) break;
  return process;
}

test("most of it can be used, and only the process that takes too much is killed, again and again", async () => {
  await using box = await cluster.create(SMALL);
  const most = await holding(box, 200);
  expect(await sh(box, "head -c 600M /dev/zero >cached; wc -c <cached")).toBe("629145600");
  expect((await most.info()).exit).toBe(null);
  await most.kill();
  const modest = await holding(box, 40);
  for (let round = 0; round < 3; round++)
    expect(await box.commands.run(`${hold(4000)}; echo $?`)).toMatchObject({ oomKilled: true, stdout: "137\n" });
  expect((await modest.info()).exit).toBe(null);
});

test("a restored sandbox is watched too, and many hogs at once don't end it", async () => {
  await using box = await cluster.create(SMALL);
  await box.pause();
  const hogs = await box.commands.run("for n in {1..12}; do tail /dev/zero & done; wait");
  expect([hogs.oomKilled, await sh(box, "echo alive")]).toEqual([true, "alive"]);
});

test("a cell that takes too much loses its interpreter, and says why", async () => {
  await using box = await cluster.create(SMALL);
  const { error, stateLost } = await box.runCode("tail /dev/zero; kill -9 $$", { language: "bash" });
  expect([error, stateLost]).toEqual([expect.objectContaining({ value: expect.stringMatching(/memory/) }), true]);
});

test("a fork bomb in a small sandbox is held, and commands run beside it and after it", async () => {
  await using box = await cluster.create(SMALL);
  const bomb = await box.commands.start(
    `perl -e '$| = 1; $first = $$; 1 while defined fork; print "refused\\n" if $$ == $first; sleep 3 and fork while 1'`,
  );
  for await (const event of bomb.output()) if (event.type === "stdout") break;
  expect(Number(await sh(box, "cat /sys/fs/cgroup/work/pids.current"))).toBeGreaterThanOrEqual(SMALL.memoryMb);
  await bomb.kill();
  await bomb.wait();
  await holding(box, 150);
});

test("if the host has to end a whole sandbox, it is failed, with that reason", async () => {
  await using box = await cluster.create(SMALL);
  const { id } = await cluster.slotOf(box);
  // From outside, so that the host's limit is below the level at which the sandbox would kill a process itself.
  await onHost(
    `for file in $(find /sys/fs/cgroup -path '*/${id}/memory.max' -o -path '*/${id}/memory.limit_in_bytes'); do echo 150M >$file; done`,
  );
  await expect(box.commands.run(hold(200))).rejects.toMatchObject({ code: "sandbox_failed" });
  await expect
    .poll(() => box.refresh())
    .toMatchObject({ state: "failed", reason: expect.stringContaining("ran out of memory") });
});
