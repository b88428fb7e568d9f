import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { Cluster } from "./support/cluster.ts";
import { NESTED, onHost } from "./support/host.ts";
import { scaled } from "./support/scale.ts";
import { sh, stopSharedClusterIfNested } from "./support/shared-cluster.ts";
import { ALL_TIERS, capabilitiesOf } from "./support/tiers.ts";

let cluster;
let boxes;
let counters;

stopSharedClusterIfNested();
beforeAll(async () => {
  cluster = await Cluster.start("--pool shared=1,dedicated=1,hardened=0");
  boxes = [];
  // On a slow host, one restart can take as long as the idle timeout.
  const lifecycle = { idleTimeoutMs: null };
  for (const isolation of ALL_TIERS)
    boxes.push(await cluster.create({ isolation, name: isolation, env: { KEPT: "kept" }, lifecycle }));
  const count = `for ((n = 0; ; n++)); do echo $n; sleep ${NESTED ? 20 : 0.5}; done`;
  counters = await Promise.all(boxes.map((box) => box.commands.start(count)));
  await Promise.all(boxes.map((box) => box.files.write("note", box.id)));
});
afterAll(() => cluster.purge());

const names = async () => (await Sandbox.list(cluster.connection)).map(({ name, state }) => `${name} ${state}`).sort();

async function expectAllIntact() {
  await expect.poll(names).toEqual(["dedicated running", "hardened running", "shared running"]);
  for (const [index, box] of boxes.entries()) {
    await expect.poll(() => sh(box, "echo $KEPT $(cat note)")).toBe(`kept ${box.id}`);
    expect((await counters[index].info()).exit).toBe(null);
  }
  await expect
    .poll(async () => (await cluster.admin.nodes())[0].reserved)
    .toEqual({ cpu: 3, memoryMb: 6144, diskGb: 60 });
}

test.each([
  ["node-1", "KILL"],
  ["node-1", "TERM"],
  ["gateway", "KILL"],
  ["redis", "KILL"],
  ["nats", "KILL"],
  ["controller", "KILL"],
])("sandboxes and their processes outlive %s's death by SIG%s", async (service, signal) => {
  const pid = () => onHost(`cat ${cluster.path(`run/${service}.pid`)}`);
  const before = await pid();
  await cluster.kill(service, signal);
  await expect.poll(pid).not.toBe(before);
  await expectAllIntact();
});

test("a VMM that dies under a pause or a snapshot is the sandbox's failure, and killing it is harmless once Redis has forgotten it", async () => {
  let box;
  for (const save of ["pause", "snapshot"]) {
    box = await cluster.create();
    const { pids } = await cluster.slotOf(box);
    // The guest is frozen first, and then the VMM is told to stop it, over a socket of its own.
    const watch = `for ((n = 0; n < 100000; n++)); do fds=(/proc/${pids[0]}/fd/*); ((\${#fds[@]} > had)) && break; done; kill -KILL ${pids[0]}`;
    const killing = onHost(
      `fds=(/proc/${pids[0]}/fd/*); had=\${#fds[@]}; touch ${cluster.path("run/watching")}; ${watch}`,
    );
    await expect.poll(() => onHost(`rm ${cluster.path("run/watching")}`)).toBe("");
    const { code } = await box[save]().then(
      () => ({ code: "in time" }),
      (error) => error,
    );
    await killing.catch(() => {});
    expect(["in time", "sandbox_failed", "not_running"]).toContain(code);
    await box.kill();
  }
  for (const { id } of await cluster.snapshots.list()) await cluster.snapshots.delete(id);
  await cluster.kill("redis");
  await expect
    .poll(async () => (await cluster.api("GET", `/v1/sandboxes/${box.id}`)).json.code)
    .toBe("sandbox_not_found");
  await box.kill();
});

test("an agent killed in the middle of an upload leaves the old file, and a channel that works", async () => {
  const endless = () => new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(65_000).fill(1)) });
  const freeBlocks = async (box) => Number(await sh(box, "stat -f -c %f /"));
  const before = await Promise.all(boxes.map(freeBlocks));
  const uploads = boxes.map((box) => box.files.write("note", endless()).catch((error) => error));
  for (const [at, box] of boxes.entries()) await expect.poll(() => freeBlocks(box)).toBeLessThan(before[at] - 100);
  await cluster.kill("node-1");
  for (const outcome of await Promise.all(uploads)) expect(outcome.code).toMatch(/unavailable|connection_failed/);
  await expectAllIntact();
});

// Nested, a service takes longer to restart than the SDK waits.
test.runIf(!NESTED)("a command and a stream carry on across a restart of gateway and agent", async () => {
  // On a busy host it does too. This is the jitter of the SDK's waits, and makes them four times as long.
  const jitter = vi.spyOn(Math, "random").mockReturnValue(6.5);
  onTestFinished(() => jitter.mockRestore());
  const [box] = boxes;
  const running = box.commands.run("echo x >>runs; until [ -e go ]; do sleep 0.1; done; cat runs; exit 7");
  await expect.poll(() => box.files.read("runs")).toBe("x\n");
  let text = "";
  let enough;
  for await (const { data } of counters[1].output()) {
    text += Buffer.from(data);
    if (text.length > enough) break;
    if (enough) continue;
    enough = (await counters[1].info()).outputBytes + 30;
    await Promise.all([cluster.kill("node-1"), cluster.kill("gateway")]);
  }
  const lines = text.trim().split("\n");
  expect(lines).toEqual(lines.map((_, n) => String(n)));
  await box.files.write("go", "");
  expect(await running).toMatchObject({ exitCode: 7, stdout: "x\n" });
});

test("while a node is stopped its sandboxes are unreachable, and what happened meanwhile is settled on its return", async () => {
  const [deleted, crashed] = [await cluster.create({ isolation: "shared" }), await cluster.create()];
  const [deletedSlot, crashedSlot] = [await cluster.slotOf(deleted), await cluster.slotOf(crashed)];
  await cluster.kill("node-1", "STOP");
  await expect.poll(async () => (await boxes[0].refresh()).state).toBe("unreachable");
  await deleted.kill();
  await onHost(`kill -KILL ${crashedSlot.pids[0]}`);
  await cluster.kill("node-1");
  await expectAllIntact();
  expect((await deleted.refresh()).state).toBe("killed");
  expect(await crashed.refresh()).toMatchObject({ state: "failed", reason: expect.stringContaining("stopped") });
  for (const { id } of [deletedSlot, crashedSlot])
    await expect.poll(async () => (await cluster.traces()).join()).not.toContain(id);
});

test("after the whole cluster is killed, `up` finds every sandbox again", async () => {
  await onHost(`kill -KILL $(grep -oP '"pid":\\K\\d+' ${cluster.path("run/supervisor.json")})`);
  await expect.poll(async () => (await cluster.traces()).filter((line) => line.startsWith("service"))).toEqual([]);
  await cluster.up();
  await expectAllIntact();
});

test("creates and deletes, some cut short by their callers or by the agent's death, leave nothing behind", async () => {
  await Promise.all(counters.map((counter) => counter.kill()));
  const census = async () => {
    const descriptors = await onHost(
      `ls -l /proc/$(cat ${cluster.path("run/node-1.pid")})/fd | grep -c -v 'socket:\\|pipe:'`,
    );
    const kinds = (await cluster.traces()).map((line) => line.split(" ")[0]).filter((kind) => kind !== "cgroup");
    return { descriptors: Number(descriptors), kinds: kinds.sort().join() };
  };
  await expect.poll(() => cluster.poolsAreFull()).toBe(true);
  const before = await census();
  // The first count may include a file that the agent had open for a moment.
  const added = async () => {
    const { descriptors, kinds } = await census();
    return { descriptors: Math.max(0, descriptors - before.descriptors), kinds };
  };
  const expectNothingLeft = () => expect.poll(added).toEqual({ descriptors: 0, kinds: before.kinds });
  const metadata = { batch: "churn" };
  const churn = (count) =>
    Promise.allSettled(
      Array.from({ length: count }, (_, n) => cluster.create({ isolation: ALL_TIERS[n % 3], metadata })),
    );

  for (let made = 0; made < scaled(NESTED ? 1 : 10, 500); made += 10) {
    const signals = Array.from({ length: NESTED ? 3 : 10 }, (_, n) => (n % 2 ? AbortSignal.timeout(5 * n) : undefined));
    await Promise.allSettled(
      signals.map((signal, n) => cluster.create({ isolation: ALL_TIERS[n % 3], metadata, signal })),
    );
    await Sandbox.killAll({ ...cluster.connection, metadata });
  }
  await expectNothingLeft();

  // Deleting while they start, then killing the agent while they start.
  await Promise.all([churn(6), Sandbox.killAll({ ...cluster.connection, metadata })]);
  const interrupted = churn(6);
  await expect
    .poll(async () => (await Sandbox.list({ ...cluster.connection, metadata, state: "starting" })).length, {
      interval: NESTED ? 200 : 5,
    })
    .toBeGreaterThan(0);
  await cluster.kill("node-1");
  await interrupted;
  await Sandbox.killAll({ ...cluster.connection, metadata });

  await expectNothingLeft();
  await expect.poll(async () => (await cluster.admin.nodes())[0].reserved.cpu).toBe(3);
});

test("the leak check sees every kind of thing that a running cluster has", async () => {
  const kinds = new Set((await cluster.traces()).map((line) => line.split(" ")[0]));
  expect([...kinds].sort()).toEqual([
    "cgroup",
    "folder",
    "link",
    "loop",
    "mount",
    // Only a microVM has a template to pin.
    ...(capabilitiesOf("dedicated").bootsLinux ? ["pins"] : []),
    "process",
    "service",
    "table",
  ]);
});

test("`down` leaves only files, and after `up` the microVMs carry on and the container has its disk", async () => {
  const sleepers = await Promise.all(boxes.map((box) => box.commands.start("sleep 9999")));
  expect(await cluster.kilnbox("down")).toContain("3 sandboxes are paused");
  expect((await cluster.traces()).filter((line) => !/^(folder|pins) /.test(line) || line.includes("/plots/"))).toEqual(
    [],
  );
  await cluster.up();
  expect(await names()).toEqual(["dedicated paused", "hardened paused", "shared paused"]);
  for (const [index, box] of boxes.entries()) {
    const { savesMemory } = capabilitiesOf(box.info.isolation);
    expect(await sh(box, "echo $KEPT $(cat note)")).toBe(`kept ${box.id}`);
    expect((await box.refresh()).memory).toBe(savesMemory);
    expect((await box.commands.list()).some(({ id, exit }) => id === sleepers[index].id && !exit)).toBe(savesMemory);
  }
});
