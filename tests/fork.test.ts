import { randomUUID } from "node:crypto";
import { Sandbox } from "@kilnbox/sdk";
import { afterEach, describe, expect, test } from "vitest";
import { NESTED, onHost } from "./support/host.ts";
import { untilNodesReach } from "./support/node-clock.ts";
import { scaled, THOROUGH } from "./support/scale.ts";
import { open } from "./support/screen.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { capabilitiesOf, RUNTIME_TIERS } from "./support/tiers.ts";
import { expectWorkload, startWorkload, WORKLOAD_IMAGE } from "./support/workload.ts";
import { PUBLIC_ADDRESS } from "./support/world.ts";

const metadata = { suite: "fork" };
const create = (settings) => cluster.create({ ...settings, metadata: { ...metadata, ...settings?.metadata } });
const live = () => Sandbox.list({ ...cluster.connection, metadata });

afterEach(async () => {
  await Sandbox.killAll({ ...cluster.connection, metadata });
  for (const { id } of await cluster.snapshots.list()) await cluster.snapshots.delete(id);
  expect(await onHost(`ls ${cluster.path("nodes/1/generations")}`)).toBe("");
});

describe("a fork with memory", () => {
  test("of a fork has everything, after its ancestors and their snapshot are deleted", async () => {
    const parent = await create({ image: WORKLOAD_IMAGE });
    const terminalId = await startWorkload(parent);
    const screen = await open(parent.pty.attach(terminalId));
    const { id } = await parent.snapshot();
    await parent.revert(id);
    await screen.closed;
    const [child] = await parent.fork();
    await expectWorkload(parent, await open(parent.pty.attach(terminalId)));
    await child.pause();
    const [grandchild] = await child.fork();
    expect((await child.refresh()).state).toBe("paused");
    await Promise.all([parent.kill(), child.kill(), cluster.snapshots.delete(id)]);
    expect(grandchild.info).toMatchObject({ parentId: child.id, memory: true, start: "snapshot" });
    await grandchild.pause();
    await expectWorkload(grandchild, await open(grandchild.pty.attach(terminalId)));
  });

  test("has its own identity, randomness, tokens and network, from its programs' first instruction", async () => {
    const parent = await create({ env: { A: "parent", B: "parent" } });
    const facts = "echo $(hostname) $(</etc/machine-id) $(</proc/sys/kernel/random/boot_id) $KILNBOX_SANDBOX_ID";
    const before = await sh(parent, `echo '192.0.2.1 mine' >>/etc/hosts; ${facts}`);
    await parent.commands.start(
      `python3 -S -c 'import os, time\nwith open("/dev/shm/drawn", "w", 1) as out:\n  while True: print(os.uname()[1], os.urandom(8).hex(), file=out); time.sleep(0.001)'`,
    );
    await expect.poll(() => parent.files.stat("/dev/shm/drawn")).toBeDefined();
    const children = await parent.fork({ children: [{ env: { A: "child" } }, {}] });
    const family = [parent, ...children];

    const seen = await Promise.all(family.map((box) => sh(box, facts)));
    expect([seen[0], new Set(seen.join(" ").split(" ")).size]).toEqual([before, 12]);
    const drawn = await Promise.all(
      children.map((box) => sh(box, "until grep -m20 $(hostname) /dev/shm/drawn; do :; done | cut -d' ' -f2")),
    );
    const all = drawn.join("\n").split("\n");
    expect(new Set(all).size).toBe(all.length);
    expect(
      await sh(children[0], `echo $A $B; grep -c "mine\\|$(hostname)" /etc/hosts; curl -sS http://${PUBLIC_ADDRESS}/`),
    ).toMatch(/^child parent\n2\nhello/);
    await children[0].files.write("own", "");
    for (const other of [parent, children[1]])
      await expect(other.files.stat("own")).rejects.toMatchObject({ code: "ENOENT" });
    const holders = await Promise.all(family.map(({ controlUrl }) => Sandbox.fromControlUrl(controlUrl)));
    expect(holders.map(({ id }) => id)).toEqual(family.map(({ id }) => id));
  });

  test.runIf(!NESTED)("reseeds our interpreters, which a resume leaves alone", async () => {
    const parent = await create({ image: "code-interpreter" });
    const own = await parent.contexts.create({ language: "bash" });
    const cells = [
      [
        "import os, random, numpy; random.seed(1); numpy.random.seed(1)",
        "print(random.random(), numpy.random.rand(), os.environ['KILNBOX_SANDBOX_ID'])",
        { language: "python" },
      ],
      ["Math.random()", "console.log(Math.random(), process.env.KILNBOX_SANDBOX_ID)", { language: "javascript" }],
      [
        "RANDOM=1; PATH=/mine:$PATH",
        "echo $RANDOM$RANDOM $KILNBOX_SANDBOX_ID; [[ $PATH == /mine:* ]]",
        { contextId: own.id },
      ],
    ];
    for (const [seed, , where] of cells) await parent.runCode(seed, where);
    const children = await parent.fork({ count: 2 });
    await parent.pause();
    for (const [, draw, where] of cells) {
      const results = await Promise.all([parent, ...children].map((box) => box.runCode(draw, where)));
      const words = results.flatMap(({ stdout }) => stdout.trim().split(" "));
      expect([new Set(words).size, ...results.map(({ error }) => error)]).toEqual([words.length, null, null, null]);
      if (where.language === "python") expect(words[0]).toBe("0.13436424411240122");
    }
  });

  test.runIf(THOROUGH && capabilitiesOf("dedicated").bootsLinux)(
    "of a large parent shares one file of its memory among the children",
    async () => {
      const parent = await create();
      const sum = await sh(parent, `yes | head -c ${NESTED ? 48 : 150}M >/dev/shm/held; cksum </dev/shm/held`);
      const children = await parent.fork({ count: NESTED ? 6 : scaled(3, 20) });
      const slots = await Promise.all(children.map((child) => cluster.slotOf(child)));
      const inodes = await onHost(
        `stat -c %i ${slots.map(({ id }) => cluster.path(`nodes/1/plots/${id}/memory`)).join(" ")}`,
      );
      expect(new Set(inodes.split("\n")).size).toBe(1);
      await Promise.all([parent.kill(), children[0].pause()]);
      expect(await sh(children[0], "cksum </dev/shm/held")).toBe(sum);
    },
  );
});

test("a container's fork has its disk alone, says so, and can have a kernel of its own", async () => {
  const parent = await create({ isolation: "shared" });
  await sh(parent, "echo unsynced >file; chown user file; rm /usr/bin/yes; sleep 600 >/dev/null 2>&1 &");
  const children = await parent.fork({ children: [{}, { isolation: "hardened" }] });
  await parent.pause();
  children.push(...(await parent.fork()));
  await sh(parent, "echo later >>file");
  expect(children.map(({ info }) => [info.memory, info.authority.isolation])).toEqual([
    [false, "container"],
    [false, capabilitiesOf("hardened").boundary],
    [false, "container"],
  ]);
  for (const child of children)
    expect(await sh(child, "cat file; stat -c %U file; type -P yes; grep -l '^sleep' /proc/*/comm; true")).toBe(
      "unsynced\nuser",
    );
});

test.runIf(!NESTED)(
  "children inherit what isn't given, come all or none, and come once for one Idempotency-Key",
  async () => {
    const lifecycle = { idleTimeoutMs: 60_000, onTimeout: "kill" };
    const parent = await create({ isolation: "hardened", name: "parent", lifecycle, metadata: { a: "1", b: "2" } });
    const refusals = [
      [{ isolation: "dedicated" }, "invalid_request"],
      [{ memoryMb: 512 }, "invalid_request"],
      [{ image: "code-interpreter" }, "invalid_request"],
      [{ name: "first" }, "invalid_request"],
      [{ name: "parent" }, "name_taken"],
      // The node finds this out only once the first child runs.
      [{ env: { MORE: "x".repeat(131_000) } }, "invalid_request"],
    ];
    const [large] = await parent.fork({ children: [{ name: "large", env: { MUCH: "x".repeat(131_050) } }] });
    for (const [second, code] of refusals)
      await expect(large.fork({ children: [{ name: "first" }, second] })).rejects.toMatchObject({ code });
    await expect(parent.fork({ count: 101 })).rejects.toMatchObject({ code: "invalid_request" });
    await large.kill();
    expect([(await live()).length, (await cluster.admin.nodes())[0].reserved.cpu]).toEqual([1, 1]);

    const body = {
      children: [{ name: "first", metadata: { a: null, c: "3" }, lifecycle: { onTimeout: "pause" } }, {}],
    };
    const request = { body, headers: { "idempotency-key": randomUUID() } };
    const [one, two] = await Promise.all(
      [1, 2].map(() => cluster.api("POST", `/v1/sandboxes/${parent.id}/fork`, request)),
    );
    expect([one.status, two.json.items]).toEqual([201, one.json.items]);
    expect(one.json.items).toMatchObject([
      {
        name: "first",
        isolation: "hardened",
        lifecycle: { ...lifecycle, onTimeout: "pause" },
        authority: { network: "none" },
      },
      { name: null, lifecycle, parentId: parent.id },
    ]);
    expect(one.json.items[0].metadata).toEqual({ ...metadata, b: "2", c: "3" });
    expect(await live()).toHaveLength(3);
  },
);

test.runIf(!NESTED)("one call makes many children", async () => {
  const count = scaled(20, 100);
  const parent = await create({ isolation: "shared", cpu: 0.1, memoryMb: 256, diskGb: 1 });
  await parent.files.write("file", "kept");
  const children = await parent.fork({ count });
  expect(new Set(children.map(({ id }) => id)).size).toBe(count);
  expect(await Promise.all(children.map((child) => child.files.read("file")))).toEqual(Array(count).fill("kept"));
});

describe.each(RUNTIME_TIERS)("a %s snapshot", (isolation) => {
  const { savesMemory: memory } = capabilitiesOf(isolation);

  test("is started from, by way of its pool too, reverted to, and deleted", async () => {
    const box = await create({ isolation, env: { KEPT: "kept" } });
    await sh(box, "echo first >file; while :; do echo; sleep 0.2; done >/dev/shm/ticks 2>&1 &");
    const snapshot = await box.snapshot({ name: "prepared", poolSize: 1 });
    expect(snapshot).toMatchObject({
      name: "prepared",
      kind: "manual",
      sandboxId: box.id,
      isolation,
      memory,
      poolSize: 1,
    });
    await expect(box.snapshot({ name: "prepared" })).rejects.toMatchObject({ code: "name_taken" });
    expect(await cluster.snapshots.list({ sandboxId: box.id })).toEqual([snapshot]);
    await box.files.write("file", "second\n");
    for (let read = 0; read < 3; read++) expect(await box.files.read("file")).toBe("second\n");

    await expect.poll(async () => (await cluster.snapshots.get("prepared")).poolReady).toBe(1);
    const pooled = await cluster.create({ fromSnapshot: "prepared" });
    await cluster.snapshots.update("prepared", { poolSize: 0 });
    const direct = await cluster.create({ fromSnapshot: snapshot.id, isolation: memory ? "hardened" : "shared" });
    expect([pooled.info, direct.info.start]).toMatchObject([
      { start: "pool", snapshotId: snapshot.id, memory, metadata },
      memory ? "snapshot" : "boot",
    ]);
    const larger = cluster.create({ fromSnapshot: "prepared", cpu: 2, metadata });
    if (memory) await expect(larger).rejects.toMatchObject({ code: "invalid_request" });
    else expect((await larger).info.cpu).toBe(2);
    expect((await direct.commands.run(`curl -sS http://${PUBLIC_ADDRESS}/`)).exitCode).toBe(memory ? 7 : 0);
    expect(await sh(pooled, `curl -sS http://${PUBLIC_ADDRESS}/`)).toContain("hello");

    const hostname = await sh(box, "hostname");
    expect(await box.revert("prepared")).toMatchObject({ id: box.id, state: "running", memory });
    await cluster.snapshots.delete("prepared");
    await cluster.snapshots.delete(snapshot.id);
    await expect(box.revert("prepared")).rejects.toMatchObject({ code: "snapshot_not_found" });
    expect(await sh(box, "hostname")).toBe(hostname);
    for (const each of [box, pooled, direct]) {
      const ticks =
        "t=$(cat /dev/shm/ticks 2>/dev/null | wc -c); ((t)) && until (($(wc -c </dev/shm/ticks) > t)); do sleep 0.1; done; echo $((t > 0))";
      expect(await sh(each, `echo $(<file) $KEPT $KILNBOX_SANDBOX_ID $(${ticks})`)).toBe(
        `first kept ${each.id} ${Number(memory)}`,
      );
    }
  });
});

test("a snapshot's warm instances run none of its code while they wait", async () => {
  const box = await create();
  await sh(box, "while :; do echo $(</proc/sys/kernel/hostname) $EPOCHSECONDS; sleep 0.05; done >/dev/shm/log 2>&1 &");
  const { id } = await box.snapshot({ poolSize: 1 });
  await expect.poll(async () => (await cluster.snapshots.get(id)).poolReady).toBe(1);
  const readySeconds = Number(await onHost("date +%s")) + 3;
  await untilNodesReach(cluster, 1000 * readySeconds);
  const copy = await cluster.create({ fromSnapshot: id });
  const first = await sh(copy, "until grep -m2 $(hostname) /dev/shm/log | tail -n +2 | grep .; do sleep 0.1; done");
  expect(Number(first.split(" ")[1])).toBeGreaterThanOrEqual(readySeconds - 1);
});

test("checkpoints are bounded, outlast a crash of their sandbox, and go with one that is deleted", async () => {
  const lifecycle = { checkpointIntervalMs: NESTED ? 20_000 : 5000 };
  const [crashing, deleted] = [await create({ lifecycle }), await create({ lifecycle, isolation: "shared" })];
  await sh(crashing, "echo kept >/dev/shm/note");
  const writtenAt = new Date(Number(await onHost("date +%s%3N"))).toISOString();
  const checkpoints = (box) => cluster.snapshots.list({ sandboxId: box.id, kind: "checkpoint" });
  await expect.poll(async () => (await checkpoints(crashing))[0]?.createdAt > writtenAt).toBe(true);
  await onHost(`kill -KILL ${(await cluster.slotOf(crashing)).pids[0]}`);
  await expect.poll(async () => (await crashing.refresh()).state).toBe("failed");
  const [latest] = await checkpoints(crashing);
  const again = await cluster.create({ fromSnapshot: latest.id, lifecycle: { checkpointIntervalMs: null } });
  expect(await sh(again, "cat /dev/shm/note")).toBe("kept");

  const seen = new Set();
  await expect
    .poll(async () => {
      const now = await checkpoints(deleted);
      for (const { id } of now) seen.add(id);
      return seen.size >= 3 && now.length;
    })
    .toBe(2);
  await deleted.kill();
  await expect.poll(() => checkpoints(deleted)).toEqual([]);
  await crashing.kill();
});
