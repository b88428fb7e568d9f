// A cluster with gVisor alone, as an operator sets one up.
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { onHost, quote, SCRATCH } from "../support/host.ts";
import { busybox, ociArchive } from "../support/oci.ts";
import { refusal } from "../support/refusal.ts";
import { sh } from "../support/shared-cluster.ts";

let cluster;
let release;
const marks = (box) => sh(box, "cat note /dev/shm/note 2>/dev/null | xargs");

async function marked(settings) {
  const box = await cluster.create(settings);
  await sh(box, "echo disk >note; echo memory >/dev/shm/note");
  return box;
}

beforeAll(async () => {
  release = await onHost(`mktemp -d ${SCRATCH}/kilnbox-runsc-XXXXXX`);
  await onHost(`cp ${quote(process.env.KILNBOX_TEST_RUNSC)}/runsc ${release}`);
  const pools = "--pool dedicated=1,hardened=0";
  cluster = await Cluster.start(`--multi-tenant --nodes 2 ${pools} --runtime gvisor --runsc ${release}/runsc`);
});
afterAll(async () => {
  await cluster.purge();
  await onHost(`rm -r ${release}`);
});

test("it serves any organization, strengthens `shared`, imports images, and names the runtime for the rest", async () => {
  await using box = await Sandbox.create({ ...(await cluster.newTenant()), isolation: "shared" });
  expect(box.info).toMatchObject({ isolation: "dedicated", runtime: "gvisor", authority: { isolation: "gvisor" } });
  await cluster.images.import({ name: "tiny", archive: ociArchive([busybox()]) });
  await using tiny = await cluster.create({ image: "tiny" });
  expect(await sh(tiny, "echo $((6 * 7)) >/tmp/x; cat /tmp/x")).toBe("42");

  await expect(cluster.images.build({ name: "built", dockerfile: "FROM scratch\n" })).rejects.toThrow(
    /A build from a Dockerfile needs a microVM.*--runtime gvisor,qemu/,
  );
  for (const demand of [{ runtime: "qemu" }, { placement: { requireKvm: true } }])
    await expect(cluster.create(demand)).rejects.toThrow(refusal("placement_unmet", "No node meets"));
});

test("`run` uses it, says nothing of emulation, and refuses other runtimes until the cluster is stopped", async () => {
  const run = (flags) => cluster.kilnbox(`run ${flags}`, "python3 -c 'print(6 * 7)' 2>&1; true");
  expect(await run("--runtime gvisor")).toBe("42");
  expect(await run("--runtime qemu,gvisor")).toMatch(/--runtime from gvisor to qemu,gvisor.*kilnbox down/);
  expect(await run("--runtime runc")).toContain("The shared tier always runs on runc");
});

test("`doctor` says which runsc it is, and refuses a program that isn't one", async () => {
  const finding = async (flags) =>
    JSON.parse(await cluster.kilnbox(`doctor --json ${flags}`, "; true")).find(({ check }) => check === "gvisor");
  expect((await finding("")).detail).toMatch(new RegExp(`^runsc v0.0.0-\\d+-\\w+, from ${release}/runsc`));
  expect(await finding("--runsc /bin/true")).toMatchObject({
    level: "fail",
    detail: expect.stringContaining("isn't a runsc"),
  });
});

test("a sandbox moves to another node with its memory", async () => {
  await using box = await marked();
  const from = box.info.node;
  await cluster.admin.setDraining(from, true);
  await expect.poll(() => box.refresh()).toMatchObject({ state: "running", node: expect.not.stringMatching(from) });
  expect(await marks(box)).toBe("disk memory");
  await cluster.admin.setDraining(from, false);
});

test("paused sandboxes outlast a new runsc, and one whose memory can't be restored boots from its disk", async () => {
  const [kept, foreign] = [await marked(), await marked({ isolation: "hardened" })];
  await cluster.kilnbox("down");
  const manifestOf = (box) => cluster.path(`nodes/*/generations/${box.id}.*/manifest.json`);
  const programOf = async (box) => JSON.parse(await onHost(`cat ${manifestOf(box)}`)).basis.vmm.runtime;
  const first = await programOf(kept);
  // Bytes after its end make it another program, which still runs.
  await onHost(
    `echo newer >>${release}/runsc; sed -i 's/"compatibility":"[^+]*+/&of_another_cpu,/' ${manifestOf(foreign)}`,
  );
  await expect(cluster.kilnbox("up --detach --runtime qemu --reset runsc")).rejects.toThrow(
    /has sandboxes or snapshots on gvisor.*--runtime qemu,gvisor/,
  );
  await cluster.up();

  await expect.poll(() => marks(kept)).toBe("disk memory");
  const fresh = await marked();
  await Promise.all([kept.pause(), fresh.pause()]);
  expect([await programOf(kept), (await programOf(fresh)) === first]).toEqual([first, false]);
  await expect(foreign.resume()).rejects.toThrow(refusal("snapshot_incompatible", "memory: false"));
  await foreign.resume({ memory: false });
  expect(await marks(foreign)).toBe("disk");
});
