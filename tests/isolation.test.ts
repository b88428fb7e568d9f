import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { NESTED, onHost, SCRATCH } from "./support/host.ts";
import { scaled } from "./support/scale.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { ALL_TIERS, capabilitiesOf, RUNTIME_TIERS, testWith } from "./support/tiers.ts";

/** What is mounted in each VMM's jail, beside the toolchain. */
const JAILS = {
  qemu: { readable: ["/vm/base.qcow2", "/vm/devices", "/vm/image", "/vm/memory"], writable: ["/vm/own"] },
  firecracker: {
    readable: ["/vm/devices", "/vm/image", "/vm/memory", "/vm/program"],
    writable: ["/vm/diff", "/vm/disk", "/vm/run"],
  },
  "cloud-hypervisor": { readable: ["/vm/image", "/vm/memory", "/vm/program"], writable: ["/vm/disk", "/vm/run"] },
};

test.each(ALL_TIERS)("a %s sandbox comes from the pool, and says what it really is", async (isolation) => {
  const { bootsLinux, boundary, network } = capabilitiesOf(isolation);
  await expect.poll(() => cluster.poolsAreFull()).toBe(true);
  await using box = await cluster.create({ isolation });
  const [node] = await cluster.admin.nodes();
  if (NESTED) expect(node.acceleration).toBe("kvm");
  expect(box.info).toMatchObject({ state: "running", start: "pool", isolation, node: node.id });
  expect(box.info.authority).toEqual({
    isolation: boundary,
    acceleration: bootsLinux ? node.acceleration : "native",
    network: network ? "unrestricted" : "none",
    credentials: "none",
  });
  expect(await sh(box, "echo $((6 * 7))")).toBe("42");
});

describe.each(scaled(RUNTIME_TIERS, ALL_TIERS))("%s", (isolation) => {
  test("it sees nothing of the host, or of an earlier sandbox", async () => {
    const secret = randomUUID();
    const file = `${SCRATCH}/kilnbox-${secret}`;
    await onHost(`touch ${file}`);
    try {
      {
        await using earlier = await cluster.create({ isolation, env: { SECRET: secret } });
        await sh(earlier, "for dir in /root /tmp /dev/shm /etc; do echo $SECRET >$dir/note; done; sleep 600 &");
      }
      await using box = await cluster.create({ isolation });
      expect(await box.commands.list()).toEqual([]);
      const seen = await sh(
        box,
        `ls -d ${file} {/root,/tmp,/dev/shm,/etc}/note 2>/dev/null; env; cat /proc/[0-9]*/cmdline /proc/mounts /etc/hosts; true`,
      );
      for (const text of [
        secret,
        "/note",
        "sleep\u0000600",
        "redis",
        "kilnbox test",
        cluster.apiKey,
        cluster.secretKey,
      ]) {
        // The probe's own command line names the first two.
        expect(seen.replace(/bash\0-c\0ls -d[^\0]*/g, "")).not.toContain(text);
      }
      expect(await sh(box, "hostname")).not.toBe(await onHost("cat /proc/sys/kernel/hostname"));
    } finally {
      await onHost(`rm ${file}`);
    }
  });

  test("a command gets none of its agent's descriptors", async () => {
    await using box = await cluster.create({ isolation });
    // The last is the folder that is being listed.
    expect((await box.commands.run(["ls", "/proc/self/fd"])).stdout).toBe("0\n1\n2\n3\n");
  });

  test("what runs on the host for it isn't root, and has namespaces and a seccomp filter of its own", async () => {
    await using box = await cluster.create({ isolation });
    await using other = await cluster.create({ isolation });
    const facts = async (each) => {
      // The last to start is what runs the guest. A supervisor may come before it.
      const pid = (await cluster.slotOf(each)).pids.at(capabilitiesOf(isolation).ownKernel ? -1 : 0);
      const status = await onHost(`cat /proc/${pid}/status`);
      const namespaces = (await onHost(`readlink /proc/${pid}/ns/{mnt,pid,net,ipc,uts}`)).split("\n");
      return { uid: Number(/^Uid:\s+(\d+)/m.exec(status)[1]), filtered: /^Seccomp:\s+2/m.test(status), namespaces };
    };
    const [one, two] = [await facts(box), await facts(other)];
    const hosts = (await onHost("readlink /proc/self/ns/{mnt,pid,net,ipc,uts}")).split("\n");
    expect(one.uid).toBeGreaterThan(65_535);
    expect(Math.abs(one.uid - two.uid)).toBeGreaterThanOrEqual(65_536);
    expect(one.filtered).toBe(true);
    expect(new Set([...hosts, ...one.namespaces, ...two.namespaces]).size).toBe(15);
  });
});

describe.each(scaled(["dedicated"], ["dedicated", "hardened"]))("a %s kernel", (isolation) => {
  test("has its own boot id, identity and randomness, and the right time", async () => {
    const probe =
      "cat /proc/sys/kernel/random/boot_id /etc/machine-id /etc/hostname; head -c 16 /dev/urandom | base64; uname -r; date +%s";
    await using first = await cluster.create({ isolation });
    await using second = await cluster.create({ isolation });
    const before = Number(await onHost("date +%s"));
    const [a, b] = [(await sh(first, probe)).split("\n"), (await sh(second, probe)).split("\n")];
    const after = Number(await onHost("date +%s"));
    const hostBootId = await onHost("cat /proc/sys/kernel/random/boot_id");
    expect(new Set([hostBootId, ...a.slice(0, 4), ...b.slice(0, 4)]).size).toBe(9);
    expect(a[4]).toMatch(capabilitiesOf(isolation).bootsLinux ? /cloud-amd64$/ : /^4\./);
    // A clone without its handshake would be at its template's time. Under nesting, the handshake itself takes seconds.
    for (const time of [a[5], b[5]].map(Number)) {
      expect(time).toBeGreaterThanOrEqual(before - (NESTED ? 5 : 1));
      expect(time).toBeLessThanOrEqual(after + 1);
    }
  });

  testWith("bootsLinux")("has a VMM that can write to nothing but its own disk and console", async () => {
    await using box = await cluster.create({ isolation });
    const { pids } = await cluster.slotOf(box);
    const [pid] = pids;
    const mounts = (await onHost(`cat /proc/${pid}/mounts`)).split("\n").map((line) => line.split(" "));
    const withOption = (option) =>
      mounts.flatMap(([, point, , options]) => (options.startsWith(option) ? point : [])).sort();
    const { readable, writable } = JAILS[box.info.runtime];
    expect([withOption("ro"), withOption("rw")]).toEqual([
      ["/", "/usr", ...readable],
      ["/vm/console", ...writable],
    ]);
    // The last to start is what has the disk's layers open.
    const own = `/proc/${pids.at(-1)}/root/vm/own`;
    expect(await onHost(`find ${own} ! -user root -printf '%f ' -o -perm /022 -printf '%f '`)).toBe("1.qcow2");
    // Some put a filter on each thread, and not on the process.
    const vcpuFilters = `grep -h ^Seccomp: $(grep -liE 'vcpu|qemu' /proc/${pid}/task/*/comm | sed s/comm$/status/) | sort -u`;
    expect(await onHost(vcpuFilters)).toMatch(/^Seccomp:\s+2$/);
    expect(await onHost(`grep -E '^(CapEff|NoNewPrivs)' /proc/${pid}/status`)).toMatch(/CapEff:\s+0+\nNoNewPrivs:\s+1/);
    const usesKvm = (await onHost(`ls -l /proc/${pid}/fd`)).includes("kvm-vcpu");
    expect(usesKvm).toBe(box.info.authority.acceleration === "kvm");
  });
});

testWith("bootsLinux")("a microVM's programs can confine themselves with Landlock", async () => {
  await using box = await cluster.create();
  const askVersion = "import ctypes; print(ctypes.CDLL(None).syscall(444, None, 0, 1))";
  expect(Number(await sh(box, `python3 -c '${askVersion}'`))).toBeGreaterThan(0);
});

test("root in a container can't get more privilege, lift its limits, or get at its agent", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  const cloneUserNamespace =
    "python3 -c 'import ctypes, os; os._exit(ctypes.CDLL(None).syscall(56, 0x10000011, 0, 0, 0, 0) < 0)'";
  const attempts = [
    cloneUserNamespace,
    "mount -t tmpfs none /mnt",
    "mknod /tmp/disk b 7 0",
    "ip address add 198.18.0.9/32 dev eth0",
    "echo 1 >/proc/sys/user/max_user_namespaces",
    "echo max >$(find /sys/fs/cgroup -path '*/work/pids.max')",
    "ls /proc/1/fd/4/",
    "head -c 1 /proc/1/environ",
  ];
  for (const attempt of attempts) expect((await box.commands.run(attempt)).exitCode, attempt).not.toBe(0);
  // The same call without the flag shows that the first attempt failed for the right reason.
  await sh(box, cloneUserNamespace.replace("0x10000011", "0x11"));
  await sh(box, "for signal in TERM INT QUIT ABRT SEGV KILL STOP; do kill -$signal 1; done");
  expect(await sh(box, "echo still here")).toBe("still here");
});
