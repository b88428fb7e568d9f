import { Sandbox } from "@kilnbox/sdk";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { Cluster } from "./support/cluster.ts";
import { CACHE, CHECKOUT, NESTED, onHost, quote, tool } from "./support/host.ts";
import { scaled } from "./support/scale.ts";
import { sh, stopSharedClusterIfNested } from "./support/shared-cluster.ts";
import { capabilitiesOf, RUNTIME_TIERS, testWith } from "./support/tiers.ts";

let cluster;
let disk;
const inNode = (path) => cluster.path(`nodes/1/${path}`);
const live = () => Sandbox.list(cluster.connection);
// Just after `down`, the kernel may still hold a file there, such as one behind a loop device.
const unmount = () => expect.poll(() => onHost(`umount ${quote(cluster.dir)}`)).toBe("");

stopSharedClusterIfNested();
beforeAll(async () => {
  // A file system of its own, so that it can be filled, and copied as a power cut would leave it.
  const prepare = async (dir) => {
    disk = `${quote(dir)}.ext4`;
    await onHost(
      `set -e; truncate -s 6G ${disk}; ${tool("sbin/mkfs.ext4")} -q -m 0 -E lazy_journal_init=1 ${disk}; mount -o loop,noinit_itable ${disk} ${quote(dir)}`,
    );
  };
  const env = `NODE_OPTIONS=--import=${quote(`${CHECKOUT}/tests/support/crash-points.mjs`)}`;
  cluster = await Cluster.start("--pool shared=0,dedicated=0,hardened=0 --overcommit disk=100", { prepare, env });
});
afterAll(async () => {
  await cluster.traces();
  await cluster.kilnbox("down --purge");
  await onHost(`umount ${quote(cluster.dir)} && rm -d ${quote(cluster.dir)} ${disk}`);
  await cluster.purge();
});
afterEach(async () => {
  const failed = await Sandbox.list({ ...cluster.connection, state: "failed" });
  await Promise.all([...(await live()), ...failed].map(({ id }) => cluster.api("DELETE", `/v1/sandboxes/${id}`)));
  for (const { id } of await cluster.snapshots.list()) await cluster.snapshots.delete(id);
  await expect
    .poll(() => onHost(`find ${inNode("{plots,generations,sandboxes,snapshots,forks}")} -mindepth 1`))
    .toBe("");
  await expect.poll(async () => (await cluster.admin.nodes())[0].reserved).toEqual({ cpu: 0, memoryMb: 0, diskGb: 0 });
});

async function marked(isolation) {
  const box = await cluster.create({ isolation });
  await sh(box, "echo disk >synced; sync; echo cache >unsynced; echo memory >/dev/shm/note");
  return box;
}
const marks = (box) => sh(box, "cat synced unsynced /dev/shm/note 2>/dev/null | xargs");
const WHOLE = "disk cache memory";

describe.each(NESTED ? ["dedicated"] : RUNTIME_TIERS)("%s", (isolation) => {
  const { savesMemory } = capabilitiesOf(isolation);
  const agentPid = () => onHost(`cat ${cluster.path("run/node-1.pid")}`);
  // Signalled until it is heard, since an agent may die in clearing up after its answer.
  const arm = (step) =>
    onHost(
      `echo ${step} >${inNode("next")}; mv ${inNode("next")} ${inNode("crash-at")}; while [ -e ${inNode("crash-at")} ]; do kill -WINCH $(cat ${cluster.path("run/node-1.pid")}); sleep 0.05; done; true`,
    );

  test.each([
    ["pause", (box) => box.resume(), {}, 4],
    ["resume", (box) => box.pause(), {}, 5],
    ["fork", (box) => box.resume(), { count: 2 }, 11],
  ])(
    "SIGKILL of the agent at any step of a %s leaves the old state or the new one, whole",
    async (action, prepare, body, quickStride) => {
      const box = await marked(isolation);
      const stride = scaled(NESTED ? 2 * quickStride : quickStride, 1);
      let crashes = 0;
      for (let step = scaled(2, 1); ; step += stride, crashes++) {
        await prepare(box);
        const pid = await agentPid();
        await arm(step);
        const { status } = await cluster.api("POST", `/v1/sandboxes/${box.id}/${action}`, { body });
        if (status < 300) await arm(0);
        else await expect.poll(agentPid).not.toBe(pid);

        await expect.poll(() => marks(box), { message: `step ${step}` }).toBe(WHOLE);
        const children = (await live()).filter(({ id }) => id !== box.id);
        expect(children.length, `step ${step}`).toBe(action === "fork" && status < 300 ? 2 : 0);
        for (const { id } of children) {
          await using child = await Sandbox.connect(id, cluster.connection);
          expect(await marks(child)).toBe(savesMemory ? WHOLE : "disk cache");
        }
        const census = `ls ${inNode("plots")} | wc -l; ls ${inNode("generations")} | wc -l; ls ${inNode("sandboxes")}`;
        await expect.poll(() => onHost(census), { message: `step ${step}` }).toBe(`1\n0\n${box.id}.json`);
        if ((await agentPid()) === pid) break;
      }
      // Saving memory takes more steps.
      expect(crashes).toBeGreaterThan(savesMemory && !NESTED ? 1 : 0);
    },
    60 * 60_000,
  );
});

testWith("waitsForSpace")(
  "a pause, fork or snapshot that meets a full disk fails, and leaves the sandbox running",
  async () => {
    const box = await marked("dedicated");
    // A guest that wrote its cache out meanwhile would be suspended.
    await sh(box, "sync");
    const filler = cluster.path("filler");
    for (const roomKib of [1024, 0]) {
      await onHost(
        `fallocate -l $(($(df --output=avail -k ${quote(cluster.dir)} | tail -1) - ${roomKib}))K ${filler} 2>/dev/null; true`,
      );
      try {
        await expect(box.pause()).rejects.toMatchObject({ code: "host_disk_full", status: 507 });
        await expect(box.snapshot({ name: "again" })).rejects.toMatchObject({ code: "host_disk_full" });
        expect((await cluster.api("POST", `/v1/sandboxes/${box.id}/fork`)).json.code).toMatch(
          /host_disk_full|no_capacity/,
        );
        expect([(await box.refresh()).state, await marks(box)]).toEqual(["running", WHOLE]);
      } finally {
        await onHost(`rm ${filler}`);
      }
    }
    await box.pause();
    await expect.poll(() => marks(box)).toBe(WHOLE);
  },
);

test("after a power cut, what was paused or snapshotted comes back, and damage is a clear error that spares the disk", async () => {
  const [sound, damaged, foreign, deleted, running] = await Promise.all(
    Array.from({ length: 5 }, () => marked("dedicated")),
  );
  const container = await marked("shared");
  await sound.snapshot({ name: "kept" });
  await Promise.all([sound, damaged, foreign, deleted, container].map((box) => box.pause()));

  // All that isn't on the device yet is lost, as are all processes.
  const pids = (await Promise.all([running, container].map((box) => cluster.slotOf(box)))).flatMap(({ pids }) => pids);
  // A cut is one instant and a copy isn't, so the agent must not record meanwhile that it has stored a pause.
  await cluster.kill("node-1", "STOP");
  await onHost(`cp --sparse=always ${disk} ${disk}.cut; kill -KILL ${pids.join(" ")}`);
  await cluster.kill("node-1");
  await cluster.kilnbox("down");
  const savedState = (box) => `${inNode("generations")}/${box.id}.1`;
  await unmount();
  await onHost(`set -e; mv ${disk}.cut ${disk}; mount -o loop,noinit_itable ${disk} ${quote(cluster.dir)}
    sed -i 's/"bootId":"/&earlier-/' ${inNode("node.json")}
    printf 'flipped' | dd of="$(ls ${savedState(damaged)}/pages{,.img} 2>/dev/null)" bs=1 seek=100000 conv=notrunc status=none
    sed -i 's/"\\(model\\|compatibility\\)":"/&another /g' ${savedState(foreign)}/manifest.json
    sed -i 's/"flags":\\[/&"of_an_older_kernel",/' ${savedState(sound)}/manifest.json
    echo >${savedState(deleted)}/manifest.json`);
  await cluster.up();

  expect((await live()).map(({ state }) => state)).toEqual(Array(5).fill("paused"));
  expect(await marks(sound)).toBe(WHOLE);
  expect([(await container.refresh()).memory, await marks(container)]).toEqual([false, "disk cache"]);
  expect(await marks(await cluster.create({ fromSnapshot: "kept" }))).toBe(WHOLE);
  const { template } = JSON.parse(await onHost(`cat ${savedState(damaged)}/manifest.json`)).basis;
  if (capabilitiesOf("dedicated").bootsLinux)
    expect(await onHost(`ls ${quote(CACHE)}/pins/${cluster.nodeIds[0]}`)).toContain(template.split("/")[1]);

  const remedy = expect.stringContaining("memory: false");
  await expect(marks(damaged)).rejects.toMatchObject({ code: "snapshot_damaged", message: remedy });
  await expect(foreign.resume()).rejects.toMatchObject({ code: "snapshot_incompatible", message: remedy });
  await expect(deleted.resume()).rejects.toMatchObject({ code: "snapshot_damaged" });
  expect((await damaged.refresh()).state).toBe("paused");
  expect(await damaged.resume({ memory: false })).toMatchObject({ state: "running", memory: false });
  expect(await sh(damaged, "cat synced")).toBe("disk");
});
