import { createHash, randomBytes } from "node:crypto";
import { Sandbox } from "@kilnbox/sdk";
import { describe, expect, test } from "vitest";
import { NESTED, onHost } from "./support/host.ts";
import { untilNodesReach } from "./support/node-clock.ts";
import { FULL, scaled } from "./support/scale.ts";
import { open } from "./support/screen.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { capabilitiesOf, RUNTIME_TIERS, testWith } from "./support/tiers.ts";
import { expectWorkload, startWorkload, WORKLOAD_IMAGE } from "./support/workload.ts";
import { PUBLIC_ADDRESS } from "./support/world.ts";

const reserved = async () => (await cluster.admin.nodes())[0].reserved;
const savedStatesOf = (box) => `${cluster.path("nodes/1/generations")}/${box.id}.*`;

describe.each(RUNTIME_TIERS)("%s", (isolation) => {
  const { savesMemory } = capabilitiesOf(isolation);

  test(
    "a Python variable, a server, an open terminal and an unsynced file survive round after round",
    async () => {
      await using box = await cluster.create({ isolation, image: WORKLOAD_IMAGE });
      const screen = await open(box.pty.attach(await startWorkload(box)));
      const hostname = await sh(box, "hostname");
      for (let round = 0; round < (NESTED ? 50 : scaled(3, 50)); round++) {
        expect(await box.pause()).toMatchObject({ state: "paused", memory: true, frozen: !savesMemory });
        expect(await box.resume()).toMatchObject({ state: "running", memory: true, pausedAt: null });
        await expectWorkload(box, screen);
      }
      expect(await sh(box, "hostname")).toBe(hostname);
    },
    60 * 60_000,
  );

  test("a pause stops it and frees what it can, repeats are harmless, and many calls wake it once", async () => {
    const before = await reserved();
    const box = await cluster.create({ isolation });
    const holder = await Sandbox.fromControlUrl(box.controlUrl);
    const { id: slotId } = await cluster.slotOf(box);
    await sh(box, "while :; do echo; sleep 0.05; done >ticks 2>&1 &");
    const [first, second] = await Promise.all([box.pause(), box.pause()]);
    expect(second.pausedAt).toBe(first.pausedAt);
    expect((await reserved()).memoryMb - before.memoryMb).toBe(savesMemory ? 0 : 2048);
    if (savesMemory) await expect.poll(async () => (await cluster.traces()).join()).not.toContain(slotId);
    else
      expect(
        await onHost(
          `cat $(find /sys/fs/cgroup -path '*/${slotId}/freezer.state' -o -path '*/${slotId}/cgroup.events')`,
        ),
      ).toMatch(/FROZEN|frozen 1/);
    expect((await Sandbox.list({ ...cluster.connection, state: "paused" })).map(({ id }) => id)).toEqual([box.id]);

    await Promise.all(Array.from({ length: 8 }, (_, n) => (n % 2 ? holder : box).files.stat("ticks")));
    expect(await onHost(`grep ${box.id} ${cluster.path("logs/node-1.log")} | grep -c '"resuming"'`)).toBe("1");
    await box.resume();
    expect(await box.resume()).toMatchObject({ state: "running" });
    await box.pause();
    await box.kill();
    await box.kill();
    expect((await cluster.traces()).join()).not.toMatch(new RegExp(`${box.id}|${slotId}`));
    expect(await reserved()).toEqual(before);
  });

  test("a command that is awaited and a reader carry on after a pause, and neither wakes it", async () => {
    await using box = await cluster.create({ isolation });
    const counter = await box.commands.start("for ((n = 0; ; n++)); do echo $n; sleep 0.05; done");
    const [stalled, reader] = [counter.output(), counter.output()];
    await stalled.next();
    let text = Buffer.from((await reader.next()).value.data).toString();
    const awaited = box.commands.run("echo x >>runs; until [ -e go ]; do sleep 0.1; done; cat runs; exit 7");
    await expect.poll(() => box.files.read("runs")).toBe("x\n");
    await box.pause();
    await untilNodesReach(cluster, Date.parse(box.info.pausedAt) + 500);
    expect((await box.refresh()).state).toBe("paused");

    await box.files.write("go", "");
    expect(await awaited).toMatchObject({ exitCode: 7, stdout: "x\n" });
    const { outputBytes, exit } = await counter.info();
    expect(exit).toBe(null);
    for await (const { data } of counter.output({ offset: outputBytes })) if (data.length > 0) break;
    while (text.length <= outputBytes) text += Buffer.from((await reader.next()).value.data);
    const lines = text.trim().split("\n");
    expect(lines).toEqual(lines.map((_, n) => String(n)));
    await Promise.all([stalled.return(), reader.return()]);
  });

  test("under commands and uploads, it always wakes, and each call carries on or fails clearly", async () => {
    await using box = await cluster.create({ isolation });
    const content = randomBytes(2 << 20);
    await box.files.write("upload", content);
    let done = false;
    const outcomes = new Set();
    const repeat = async (call) => {
      while (!done)
        outcomes.add(
          await call().then(
            () => "ok",
            (error) => error.code ?? error.message,
          ),
        );
    };
    const load = Promise.all([
      repeat(() => box.files.write("upload", content)),
      repeat(async () => expect((await box.commands.run("head -c 200000 /dev/zero")).stdout.length).toBe(200_000)),
    ]);
    for (let round = 0; round < scaled(4, 100); round++) {
      await box.pause();
      await box.resume();
      expect(await sh(box, `echo ${round}`)).toBe(String(round));
    }
    done = true;
    await load;
    outcomes.delete("interrupted");
    expect([...outcomes]).toEqual(["ok"]);
    expect(await sh(box, "md5sum <upload; ls -A | grep kilnbox; true")).toBe(
      `${createHash("md5").update(content).digest("hex")}  -`,
    );
  });

  test("without memory, the disk is whole and the processes are gone, and it can be paused with memory again", async () => {
    await using box = await cluster.create({ isolation });
    await sh(box, "echo unsynced >file; echo 1 >/dev/shm/marker");
    const awaited = box.commands.run("echo x >>runs; sleep 600").catch((error) => error);
    await expect.poll(() => box.files.read("runs")).toBe("x\n");
    await box.pause();
    expect(await box.pause({ memory: false })).toMatchObject({ state: "paused", memory: false, frozen: false });
    expect(await onHost(`ls ${savedStatesOf(box)}`)).not.toContain("pages");
    expect(await sh(box, "cat file runs; ls /dev/shm; echo 2 >/dev/shm/marker")).toBe("unsynced\nx");
    expect(await awaited).toMatchObject({ code: "interrupted" });
    expect((await box.refresh()).memory).toBe(false);
    await box.pause();
    expect(await sh(box, "cat /dev/shm/marker runs")).toBe("2\nx");
  });
});

describe("saved memory", () => {
  test("is the same every time, and a pause saves only what differs from its template", async () => {
    const mib = scaled(NESTED ? 16 : 128, 5120);
    await using box = await cluster.create(FULL ? { memoryMb: 6144 } : {});
    const filler = await box.commands.start(
      `python3 -S -c '
import sys, zlib
held = bytearray(bytes(range(251)) * 4200)[: 1 << 20] * ${mib}
for line in sys.stdin:
    before = zlib.crc32(held)
    held[int(line) * 4099 :: 1 << 16] = bytes([int(line)]) * len(held[int(line) * 4099 :: 1 << 16])
    print(before, zlib.crc32(held), flush=True)'`,
      { openStdin: true },
    );
    const output = filler.output();
    const change = async (round) => {
      await filler.write(`${round}\n`);
      return Buffer.from((await output.next()).value.data)
        .toString()
        .trim()
        .split(" ");
    };
    let [, last] = await change(1);
    for (let round = 2; round < scaled(4, 7); round++) {
      await box.pause();
      const savedMib = Number(await onHost(`du -cm ${savedStatesOf(box)} | tail -1 | cut -f1`));
      expect(savedMib).toBeGreaterThan(mib);
      expect(savedMib).toBeLessThan(mib * 1.05 + 64);
      const [before, after] = await change(round);
      expect([before, after === last]).toEqual([last, false]);
      last = after;
    }
    await output.return();
  });

  test("wakes with the right time, and with its connections to the world ended", async () => {
    await using box = await cluster.create();
    const waiter = await box.commands.start(`exec 3<>/dev/tcp/${PUBLIC_ADDRESS}/80; echo connected; cat <&3`);
    for await (const _ of waiter.output()) break;
    await box.pause();
    await untilNodesReach(cluster, Date.parse(box.info.pausedAt) + scaled(2000, 120_000));
    const issue =
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout - -out - 2>/dev/null";
    const pem = NESTED ? undefined : await onHost(issue);

    await box.resume();
    const hostMs = async () => Number(await onHost("date +%s%3N"));
    const [earliest, guestMs, latest] = [await hostMs(), Number(await sh(box, "date +%s%3N")), await hostMs()];
    // Nested, a handshake alone can take seconds.
    expect(guestMs).toBeGreaterThan(earliest - (NESTED ? 2500 : 1000));
    expect(guestMs).toBeLessThan(latest + 1000);
    // Linux resets the connection. Under gVisor, its reader comes to its end.
    expect((await waiter.wait()).exitCode).toBe(capabilitiesOf("dedicated").bootsLinux ? 1 : 0);
    expect(await sh(box, `curl -sS http://${PUBLIC_ADDRESS}/`)).toContain("hello");
    if (!pem) return;
    await box.files.write("new.pem", pem);
    await box.commands.start("openssl s_server -cert new.pem -www -accept 127.0.0.1:8443");
    await sh(box, "curl -sSf --cacert new.pem --retry 20 --retry-delay 1 --retry-connrefused https://localhost:8443/");
  });

  testWith("bootsLinux")("has a bounded chain of disk layers, and loses nothing to their merging", async () => {
    await using box = await cluster.create(NESTED ? {} : { memoryMb: 256, diskGb: 1 });
    const rounds = 20;
    // Each round also overwrites one block of this file and deletes another file, so a layer that is dropped or out of order shows.
    await sh(box, `touch $(seq -f doomed-%g ${rounds}); head -c 8K /dev/zero >rewritten; sync`);
    let early;
    for (let round = 1; round <= rounds; round++) {
      await sh(
        box,
        `echo ${round} | tee -a all >own-${round}; printf %04d ${round} 1<>rewritten; rm doomed-${round}; sync`,
      );
      // A fork's and a snapshot's layers are sealed while it runs, and a pause's as it stops.
      if (round % 5 === 0) await box.pause();
      else if (round === 3) early = await box.snapshot();
      else await cluster.snapshots.delete((await box.snapshot()).id);
    }
    // Each round sealed a layer, so there are this few only if some were merged.
    expect(Number(await onHost(`ls ${savedStatesOf(box)} | grep -c qcow2`))).toBeLessThanOrEqual(16);
    const fromDisk = `echo 3 >/proc/sys/vm/drop_caches
      echo $(cat all) / $(cat own-* | sort -n) / $(head -c 4 rewritten) / $(ls | grep -c doomed)`;
    const after = (round) => {
      const numbers = Array.from({ length: round }, (_, n) => n + 1).join(" ");
      return [numbers, numbers, String(round).padStart(4, "0"), rounds - round].join(" / ");
    };
    expect(await sh(box, fromDisk)).toBe(after(rounds));
    const own = cluster.path(`nodes/1/plots/${(await cluster.slotOf(box)).id}/own`);
    // The storage daemon merges into the layer below its head, which is then not yet sealed.
    const unsealed = Number(await onHost(`find ${own} ! -user root -o -perm /022 | wc -l`));
    expect(unsealed, "sealed layers are read-only").toBeOneOf(capabilitiesOf("dedicated").waitsForSpace ? [1] : [1, 2]);
    await using child = (await box.fork())[0];
    await box.revert(early.id);
    expect([await sh(child, fromDisk), await sh(box, fromDisk)]).toEqual([after(rounds), after(3)]);
    await cluster.snapshots.delete(early.id);
  });
});
