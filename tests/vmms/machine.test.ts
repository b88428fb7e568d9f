// What is particular to the operator's VMMs. The cluster prefers the one under test, and offers any other that was given, and QEMU.
import { describe, expect, test } from "vitest";
import { onHost, RUNTIME_UNDER_TEST, RUNTIMES_OFFERED } from "../support/host.ts";
import { visit } from "../support/preview.ts";
import { refusal } from "../support/refusal.ts";
import { cluster, sh } from "../support/shared-cluster.ts";

const create = (settings) => cluster.create({ lifecycle: { idleTimeoutMs: null }, ...settings });
const others = RUNTIMES_OFFERED.filter((name) => name !== RUNTIME_UNDER_TEST);
const VIRTUALIZATION = "grep -cwE 'vmx|svm' /proc/cpuinfo; ls /dev/kvm 2>/dev/null; true";

test("it serves a create by default, from clones that share their template's memory and can't run guests", async () => {
  expect((await cluster.api("GET", "/v1/info")).json.runtimes).toEqual([...RUNTIMES_OFFERED, "runc"]);
  await using box = await create();
  await using other = await create();
  expect([box.info.runtime, box.info.nestedVirtualization]).toEqual([RUNTIME_UNDER_TEST, false]);
  expect(await sh(box, VIRTUALIZATION)).toBe("0");
  const mappingOf = async (each) =>
    onHost(`awk '$6 == "/vm/memory" { print $2, $5 }' /proc/${(await cluster.slotOf(each)).pids[0]}/maps`);
  expect(await mappingOf(box)).toMatch(/^rw-p \d+$/);
  expect(await mappingOf(other)).toBe(await mappingOf(box));
});

test("output that is on its way during forks arrives whole, and previews work in parent and child", async () => {
  await using box = await create();
  await box.commands.start(
    "exec perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 8000, Listen => 9); while ($c = $s->accept) { 1 while <$c> =~ /\\S/; print $c qq(HTTP/1.0 200 OK\\r\\n\\r\\nhello); close $c }'",
  );
  const counter = await box.commands.start(
    "for ((n = 1; ; n++)); do echo $n; [ -e stop ] && break; read -t 0.1 <> <(:); done",
  );
  let output = "";
  const reading = (async () => {
    for await (const { data = "" } of counter.output()) output += Buffer.from(data);
  })();
  await expect.poll(() => output).not.toBe("");
  await using child = (await box.fork())[0];
  for (const each of [box, child]) await each.files.write("stop", "");
  await reading;
  const numbers = output.trim().split("\n").map(Number);
  expect(numbers).toEqual(numbers.map((_, index) => index + 1));
  for (const each of [box, child]) expect((await visit((await each.previewUrl(8000)).url)).body).toBe("hello");
});

test("egress rules hold, and can be changed", async () => {
  await using box = await create({ egress: { allow: ["a.test"] } });
  const fetches = (host) => box.commands.run(`curl -sSf http://${host}/`).then(({ exitCode }) => exitCode === 0);
  expect([await fetches("a.test"), await fetches("other.test")]).toEqual([true, false]);
  await box.setEgress({ allow: ["other.test"] });
  expect([await fetches("a.test"), await fetches("other.test")]).toEqual([false, true]);
});

test("a guest that crashes is failed, whether it was cloned or booted, and so is one whose storage daemon dies", async () => {
  const [cloned, booted, starved] = [await create(), await create(), await create()];
  await booted.pause({ memory: false });
  await booted.resume({ memory: false });
  for (const box of [cloned, booted]) await box.commands.start("sleep 1; echo c >/proc/sysrq-trigger");
  await onHost(`kill -KILL ${(await cluster.slotOf(starved)).pids.at(-1)}`);
  for (const box of [cloned, booted, starved])
    await expect.poll(async () => (await box.refresh()).state).toBe("failed");
  expect([cloned, booted].map(({ info }) => info.failure.kind)).toEqual(["panic", "panic"]);
});

test("a guest of 4 GiB, whose memory is mapped in two pieces, pauses and resumes twice", async () => {
  await using box = await create({ memoryMb: 4096 });
  const sum = await sh(box, "head -c 8M /dev/urandom >/dev/shm/first; cksum </dev/shm/first");
  await box.pause();
  const both = await sh(box, "head -c 1M /dev/urandom >/dev/shm/second; cat /dev/shm/* | cksum");
  await box.pause();
  expect(await sh(box, "cksum </dev/shm/first; cat /dev/shm/* | cksum")).toBe(`${sum}\n${both}`);
  expect(await sh(box, "grep -c '^1[0-9a-f]\\{8\\}-.*System RAM' /proc/iomem")).toBe("1");
});

test("a guest that was booted from its disk keeps its memory through a snapshot and a pause", async () => {
  await using box = await create();
  await box.pause({ memory: false });
  await box.resume({ memory: false });
  await sh(box, "echo first >/dev/shm/note");
  await cluster.snapshots.delete((await box.snapshot()).id);
  await sh(box, "echo second >>/dev/shm/note");
  await box.pause();
  expect(await sh(box, "echo $(cat /dev/shm/note)")).toBe("first second");
});

describe("a disk has one format", () => {
  test("a snapshot's disk boots on every other VMM, and its memory on none", async () => {
    await using box = await create();
    await sh(box, "echo kept >note; sync");
    const { id } = await box.snapshot();
    for (const runtime of others) {
      await expect(create({ fromSnapshot: id, runtime })).rejects.toThrow(refusal("placement_unmet", "memory: false"));
      await using copy = await create({ fromSnapshot: id, runtime, memory: false });
      expect([copy.info.runtime, await sh(copy, "cat note")]).toEqual([runtime, "kept"]);
    }
    await cluster.snapshots.delete(id);
  });

  test("a volume goes from this VMM to QEMU and back, and stays mounted through a pause", async () => {
    await cluster.volumes.create({ name: "passed", sizeGb: 1 });
    const turns = [RUNTIME_UNDER_TEST, "qemu", RUNTIME_UNDER_TEST];
    for (const [turn, runtime] of turns.entries()) {
      await using box = await create({ runtime, volumes: [{ name: "passed", path: "/data" }] });
      await sh(box, `echo ${runtime} >>/data/log`);
      if (turn === 0) await box.pause();
      expect(await sh(box, "echo $(cat /data/log)")).toBe(turns.slice(0, turn + 1).join(" "));
    }
    await cluster.volumes.delete("passed");
  });
});

test("a guest gets /dev/kvm on a VMM that can save such a guest", async () => {
  const nested = { nestedVirtualization: true };
  if (RUNTIME_UNDER_TEST === "firecracker")
    await expect(create({ ...nested, runtime: "firecracker" })).rejects.toThrow(refusal("placement_unmet", "nested"));
  // On Firecracker's turn, this tries QEMU.
  await using box = await create({ ...nested, runtime: RUNTIME_UNDER_TEST === "firecracker" ? "qemu" : undefined });
  expect([box.info.nestedVirtualization, await sh(box, VIRTUALIZATION)]).toEqual([true, "1\n/dev/kvm"]);
  await box.pause();
  const makeVm = `perl -e 'open my $kvm, "+<", "/dev/kvm" or die; print ioctl($kvm, 0xae01, 0) ? "made" : $!'`;
  expect(await sh(box, makeVm, { user: "user" })).toBe("made");
});

test(
  "Docker runs a container",
  async () => {
    await using box = await create({ image: "docker" });
    const script = `until docker info &>/dev/null; do sleep 5; done
    tar -chP /usr/bin/echo $(ldd /usr/bin/echo | grep -o '/[^ ]*') | docker import - tiny >/dev/null
    docker run --rm tiny /usr/bin/echo inside`;
    expect(await sh(box, script, { timeoutMs: 20 * 60_000 })).toBe("inside");
  },
  40 * 60_000,
);
