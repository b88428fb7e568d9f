// The storage daemon needs no KVM. Here a program that sleeps stands where the VMM would, and the test reads and writes as that one.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { createLogger } from "@kilnbox/telemetry";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { run } from "../../../../../tests/support/host.ts";
import { openDataFolder } from "../../../cluster/data-folder.ts";
import { eraseNode } from "../../../cluster/reclaim.ts";
import { Assets } from "../../../host/assets.ts";
import { makeCgroupRoot } from "../../../host/cgroup-setup.ts";
import { SlotNumbers } from "../../../network/addresses.ts";
import { Slots } from "../../../slots/slots.ts";
import { diskFiles } from "../../../storage/manifest.ts";
import { nodeOf } from "../disks/block-nodes.ts";
import { layDisks } from "../disks/lay-disks.ts";
import { MAX_LAYERS } from "../disks/merge-plan.ts";
import { Qmp } from "../disks/qmp.ts";
import { vmmUid } from "./run-folder.ts";
import { LIFELINE_SOCKET, serveDisks } from "./storage-daemon.ts";

const [cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir] = process.env.KILNBOX_TEST_ASSETS.split("\n");
const assets = new Assets({ cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir });
const dir = mkdtempSync("/var/tmp/kilnbox-storage-");
const machine = { vcpus: 1, memoryMb: 256, diskGb: 1, imageFiles: [assets.baseImage], volumes: [], boot: {} };
let folder;
let slots;

beforeAll(async () => {
  folder = await openDataFolder(dir, assets, createLogger("node", "silent"));
  await makeCgroupRoot(folder.journal.cgroupRoot, folder.host.launcher);
  slots = new Slots(folder.journal, folder.network, new SlotNumbers(await folder.network.takeBlock()));
});

afterAll(async () => {
  await folder[Symbol.asyncDispose]();
  await eraseNode(dir, assets);
  rmSync(dir, { recursive: true });
});

async function start({ from = { dir: "", layers: [] }, ...changes } = {}) {
  const { host } = folder;
  const slot = await slots.acquire({ limits: { memoryMb: 512, tasks: 128 }, online: false });
  onTestFinished(() => slot.release());
  const source = { kind: "saved", dir: from.dir, manifest: { basis: {}, files: diskFiles(from.layers) } };
  const request = { slot, machine: { ...machine, ...changes } };
  const { disks, ...chain } = await layDisks({ host, slot, exported: true }, request.machine, source);
  const { pid } = await host.launcher.launch({
    ...(await serveDisks(host, { ...request, ...chain })),
    ...{ dir: slot.dir, toolchain: toolchainDir, devices: ["/dev/null"], sockets: [] },
    confine: { uid: vmmUid(slot), ...slot.cgroup.membership() },
    argv: ["/usr/bin/sleep", "infinity"],
  });
  const uid = vmmUid(slot);
  async function sh(script) {
    const { stdout, stderr } = await run([
      "nsenter",
      `-t${pid}`,
      "--mount",
      `-S${uid}`,
      `-G${uid}`,
      "/usr/bin/bash",
      "-c",
      script,
    ]);
    return (stdout + stderr).trim();
  }
  return { slot, pid, sh, disk: disks[0].disk };
}

const write = (number) => `printf ${number}, | dd of=/vm/disk bs=1M seek=${number} conv=notrunc,fsync status=none`;
const READ = "head -c 64M /vm/disk | tr -d '\\0'";

test("what was synced is in the layers after a kill, through more saves than a chain has room for", async () => {
  const { slot, sh, disk } = await start();
  // So that merges end while a request is being served.
  const busy = sh(`while ${write(100)}; do :; done`);
  let [wanted, longest] = ["", 0];
  for (let number = 0; number < 2 * MAX_LAYERS; number++) {
    expect(await sh(write(number))).toBe("");
    wanted += `${number},`;
    const layers = await disk.settle();
    longest = Math.max(longest, layers.length);
    using qmp = await Qmp.open(slot);
    const head = await disk.addHead(qmp);
    await qmp.execute("blockdev-snapshot", { node: nodeOf(layers.at(-1)), overlay: nodeOf(head) });
    await disk.merge(qmp, [...layers, head]);
  }
  expect(longest).toBeLessThanOrEqual(MAX_LAYERS);
  await sh(write(63));
  const from = { dir: `${dir}/saved`, layers: await disk.settle() };
  await slot.cgroup.kill();
  await busy;
  mkdirSync(from.dir);
  await disk.sealInto(from.dir, from.layers);
  expect(await (await start({ from })).sh(READ)).toBe(`${wanted}63,`);
});

test("the VMM sees raw disks of the right sizes, an image joined from its layers, and none of the files behind them", async () => {
  const bytes = 2 ** 20;
  const { sh } = await start({
    imageFiles: [assets.baseImage, assets.baseImage],
    boot: { layers: [bytes, bytes] },
    volumes: [{ sizeGb: 2 }],
  });
  expect((await sh("cd /vm && stat -c '%n %s' *")).split("\n")).toEqual([
    ...[`disk ${2 ** 30}`, `image ${2 * bytes}`, `volume0 ${2 ** 31}`],
    ...["volume1 4096", "volume2 4096", "volume3 4096"],
  ]);
  expect(await sh(`[ "$(head -c 1M /vm/image | md5sum)" = "$(tail -c 1M /vm/image | md5sum)" ] && echo same`)).toBe(
    "same",
  );
  expect(await sh("echo >>/vm/image")).toContain("Read-only");
});

test("the daemon has a jail and a uid of its own, and ends with the VMM", async () => {
  const { slot, pid, sh } = await start();
  await sh(write(1));
  const inSlot = (each) => readFileSync(`/proc/${each}/cgroup`, "utf8").includes(slot.id);
  const { stdout } = await run(["pgrep", "-f", "^/usr/bin/qemu-storage-daemon"]);
  const [daemon] = stdout.trim().split("\n").filter(inSlot);
  const status = readFileSync(`/proc/${daemon}/status`, "utf8");
  for (const fact of [`Uid:\t${vmmUid(slot) - 1}\t`, "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"])
    expect(status).toContain(fact);
  for (const kind of ["mnt", "net", "ipc"])
    expect(new Set([daemon, pid, "self"].map((each) => readlinkSync(`/proc/${each}/ns/${kind}`))).size).toBe(3);
  expect(readdirSync(`/proc/${daemon}/root/dev`).sort()).toEqual(["fd", "null", "urandom"]);

  const ended = once((await slot.connect(LIFELINE_SOCKET)).resume(), "close");
  process.kill(pid, "SIGKILL");
  await ended;
  await expect.poll(() => slot.cgroup.holds(Number(daemon))).toBe(false);
});
