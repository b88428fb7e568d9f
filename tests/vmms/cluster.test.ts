// A cluster of two nodes that is given nothing but a copy of the VMM's program.
import { afterAll, beforeAll, expect, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { nestedPathOf, onHost, RUNTIME_UNDER_TEST, SCRATCH } from "../support/host.ts";
import { sh, stopSharedClusterIfNested } from "../support/shared-cluster.ts";

const program = `${SCRATCH}/own-${RUNTIME_UNDER_TEST}`;
let cluster;
let box;

stopSharedClusterIfNested();
beforeAll(async () => {
  await onHost(`cp ${nestedPathOf(RUNTIME_UNDER_TEST)} ${program}`);
  cluster = await Cluster.start("--nodes 2 --pool shared=0,dedicated=0,hardened=0", {
    runtimes: `--${RUNTIME_UNDER_TEST} ${program}`,
  });
  box = await cluster.create({ lifecycle: { idleTimeoutMs: null } });
  await sh(box, "echo disk >note; echo memory >/dev/shm/note");
});
afterAll(() => cluster?.purge());

const marks = () => sh(box, "echo $(cat note /dev/shm/note)");

/** The first move also stores the template, which takes the emulated host over five minutes. */
const MOVE_TIMEOUT_MS = 30 * 60_000;

test("a sandbox moves to another node with its memory", { timeout: MOVE_TIMEOUT_MS }, async () => {
  const from = box.info.node;
  await cluster.admin.setDraining(from, true);
  await expect
    .poll(() => box.refresh(), { timeout: MOVE_TIMEOUT_MS, interval: 10_000 })
    .toMatchObject({ state: "running", node: expect.not.stringMatching(from) });
  expect([box.info.runtime, await marks()]).toEqual([RUNTIME_UNDER_TEST, "disk memory"]);
  await cluster.admin.setDraining(from, false);
});

test("a paused sandbox outlasts a new program, and is resumed by the one that saved it", async () => {
  await cluster.kilnbox("down");
  // Bytes after its end make it another program, which still runs.
  await onHost(`echo newer >>${program}`);
  await expect(cluster.kilnbox(`up --detach --reset ${RUNTIME_UNDER_TEST}`)).rejects.toThrow(
    `has sandboxes or snapshots on ${RUNTIME_UNDER_TEST}`,
  );
  await cluster.up();
  await expect.poll(marks).toBe("disk memory");
  const [pid] = (await cluster.slotOf(box)).pids;
  await onHost(`cmp /proc/${pid}/exe ${nestedPathOf(RUNTIME_UNDER_TEST)}`);
});
