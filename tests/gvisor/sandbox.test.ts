// What is particular to gVisor. The cluster prefers it, and offers QEMU too.
import { Sandbox } from "@kilnbox/sdk";
import { describe, expect, test } from "vitest";
import { onHost } from "../support/host.ts";
import { busybox, ociArchive } from "../support/oci.ts";
import { refusal } from "../support/refusal.ts";
import { open } from "../support/screen.ts";
import { cluster, sh } from "../support/shared-cluster.ts";
import { NAMESERVER, PUBLIC_ADDRESS, SECOND_ADDRESS } from "../support/world.ts";

const SMALL = { memoryMb: 256, diskGb: 1 };

test("the cluster lists it, and a sandbox is a machine of the size that was asked for, where sudo works", async () => {
  expect(await Sandbox.clusterInfo(cluster.connection)).toMatchObject({
    runtimes: ["gvisor", "qemu", "runc"],
    authority: { hardened: { isolation: "gvisor", acceleration: "native" } },
  });
  await using box = await cluster.create(SMALL);
  expect(box.info.runtime).toBe("gvisor");
  expect(await sh(box, "dmesg")).toContain("gVisor");
  expect(await sh(box, "node -p 'os.totalmem() / 2 ** 20'; nproc")).toBe("256\n1");
  expect(await sh(box, "sudo id -un", { user: "user" })).toBe("root");
});

describe("a save", () => {
  test("stops no job of a shell's, and continues none that its user had stopped", async () => {
    await using box = await cluster.create();
    const screen = await open(await box.pty.create({ command: ["bash", "--norc"] }));
    screen.type(
      "sleep 600 & until pkill -STOP -x sleep; do :; done; sh -c 'echo wait$((1 + 1)); until [ -e go ]; do sleep 0.1; done'; echo ended-$?\r",
    );
    await screen.shows("wait2");
    const [child] = await box.fork();
    await box.pause();
    for (const each of [box, child]) expect(await sh(each, "ps -o stat= -C sleep | grep -c T")).toBe("1");
    await child.kill();
    await box.files.write("go", "");
    await screen.shows("ended-0");
  });

  test("loses no signal, thread or connection over loopback, in programs that fork all the time", async () => {
    await using box = await cluster.create();
    const script = `
import os, signal, socket, subprocess, threading
server = socket.create_server(("127.0.0.1", 0)); client = socket.create_connection(server.getsockname()); peer = server.accept()[0]
signal.signal(signal.SIGUSR1, lambda *_: client.send(b"x"))
print("ready", flush=True)
while not os.path.exists("enough"):
    thread = threading.Thread(target=subprocess.check_call, args=(["bash", "-c", f"(/bin/true); kill -USR1 {os.getpid()}"],))
    thread.start(); thread.join()
    assert peer.recv(1) == b"x"`;
    const busy = await box.commands.start(["python3", "-c", script]);
    for await (const _ of busy.output()) break;
    for (let round = 0; round < 6; round++)
      await (round % 2 ? box.pause().then(() => box.resume()) : cluster.snapshots.delete((await box.snapshot()).id));
    await box.files.write("enough", "");
    expect(await busy.wait()).toMatchObject({ exitCode: 0 });
  });

  test("keeps a deleted file that is open, and refuses too large a one without harm", async () => {
    await using box = await cluster.create();
    const holder = await box.commands.start(
      'exec 3<>gone; echo kept >&3; rm gone; echo other >gone; echo ready; while read -r line; do eval "$line"; done',
      { openStdin: true },
    );
    const output = holder.output();
    const tell = async (line) => {
      await holder.write(`${line}\n`);
      return Buffer.from((await output.next()).value.data).toString();
    };
    await output.next();
    await box.pause();
    expect(await tell("echo $(cat /proc/$$/fd/3 gone)")).toBe("kept other\n");
    await tell("head -c 200M /dev/zero >&3; echo");
    await expect(box.pause()).rejects.toThrow(refusal("invalid_request", "deleted files"));
    expect(await tell("exec 3>&-; echo closed")).toBe("closed\n");
    expect(await box.pause()).toMatchObject({ memory: true });
    await output.return().catch(() => {});
  });

  test("of the disk alone has /tmp, owners, modes, times and links", async () => {
    await using box = await cluster.create();
    const facts = "cd /tmp; stat -c '%n %U %a %h %Y' file; stat -c %a .; readlink soft; ls /usr/bin/yes 2>&1 | wc -w";
    await sh(
      box,
      "cd /tmp; echo x >file; chown user file; chmod 4750 file; ln file hard; ln -s file soft; touch -d @1000000000 file; rm /usr/bin/yes",
    );
    const before = await sh(box, facts);
    await box.pause({ memory: false });
    expect([await sh(box, facts), before]).toEqual([before, expect.stringContaining("file user 4750 2 1000000000")]);
  });
});

test("programs carry on however often the node freezes their cgroup", async () => {
  await using box = await cluster.create();
  const busy = await box.commands.start("set -e; echo ready; until [ -e enough ]; do ls / | cat >/dev/null; done");
  for await (const _ of busy.output()) break;
  const { id } = await cluster.slotOf(box);
  await onHost(`file=$(find /sys/fs/cgroup -path '*/${id}/freezer.state' -o -path '*/${id}/cgroup.freeze')
    if [[ $file == *.state ]]; then values="FROZEN THAWED"; else values="1 0"; fi
    for _ in {1..100}; do for value in $values; do echo $value >$file; sleep 0.01; done; done`);
  await box.files.write("enough", "");
  expect((await busy.wait()).exitCode).toBe(0);
});

test("root's raw packets pass the same rules as any other", async () => {
  await using box = await cluster.create({ egress: { allow: [PUBLIC_ADDRESS] } });
  // An echo request with a header of its own making. It prints whether the answer came.
  const script = `
import socket, struct, sys
source, target = sys.argv[1:]
header = struct.pack("!BBHHHBBH4s4s", 0x45, 0, 28, 1, 0, 64, 1, 0, socket.inet_aton(source), socket.inet_aton(target))
raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
raw.setsockopt(socket.IPPROTO_IP, socket.IP_HDRINCL, 1)
raw.settimeout(10)
raw.sendto(header + b"\\x08\\0\\xf7\\xfd\\0\\x01\\0\\x01", (target, 0))
print({0: "answered", 3: "refused"}[raw.recv(100)[20]])`;
  const ping = (target) => sh(box, ["python3", "-c", script, "198.18.0.2", target]);
  expect([await ping(PUBLIC_ADDRESS), await ping(SECOND_ADDRESS)]).toEqual(["answered", "refused"]);
  await box.setEgress({ allow: null });
  expect([await ping(SECOND_ADDRESS), await ping(NAMESERVER)]).toEqual(["answered", "refused"]);
  await onHost(`timeout 10 bash -c ': </dev/tcp/${NAMESERVER}/80'`);
});

test("all of runsc runs under the slot's uids, with no power over the host or over its router", async () => {
  await using box = await cluster.create();
  const { pids } = await cluster.slotOf(box);
  const [supervisor] = pids;
  const field = (name) =>
    onHost(`awk '$1 == "${name}:" { print $2 }' ${pids.map((pid) => `/proc/${pid}/status`).join(" ")}`);
  const uids = new Set((await field("Uid")).split("\n"));
  expect([uids.size, Number([...uids][0]) > 65_535]).toEqual([1, true]);
  expect(new Set((await field("NoNewPrivs")).split("\n"))).toEqual(new Set(["1"]));
  // They all have the jail's filter. All but the supervisor, which only starts runsc, have gVisor's own as well.
  expect((await field("Seccomp_filters")).split("\n").slice(1)).not.toContain("1");
  const networks = (await onHost(`readlink ${pids.map((pid) => `/proc/${pid}/ns/net`).join(" ")}`)).split("\n");
  expect(networks.slice(1)).not.toContain(networks[0]);

  const asRunsc = (line) =>
    onHost(`nsenter --target ${supervisor} --user --mount --pid --net bash -c '${line}' 2>&1; true`);
  expect(await asRunsc("ip -brief link show eth0")).toContain("UP");
  expect(await asRunsc("ip link set eth0 down")).toContain("not permitted");
  expect(
    await asRunsc("for dir in / /usr /gvisor /bundle /own /rootfs; do touch $dir/x 2>/dev/null && echo $dir; done"),
  ).toBe("/own\n/rootfs");
});

test("what needs a microVM gets one, unless gVisor is demanded", async () => {
  await cluster.volumes.create({ name: "data", sizeGb: 1 });
  const withDocker = ociArchive([busybox()], { Volumes: { "/var/lib/docker": {} } });
  await cluster.images.import({ name: "engine", archive: withDocker });
  await cluster.images.import({ name: "init", archive: ociArchive([busybox()], { Cmd: ["/sbin/init"] }) });
  const volumes = [{ name: "data", path: "/data" }];
  const needs = [
    [{ volumes }, "A volume"],
    [{ image: "docker" }, "An image with Docker"],
    [{ image: "engine" }, "An image with Docker"],
    [{ image: "init" }, "An image with an init"],
  ];
  for (const [settings, need] of needs)
    await expect(cluster.create({ ...settings, runtime: "gvisor" })).rejects.toThrow(
      refusal("placement_unmet", new RegExp(`${need} needs a microVM.*qemu`)),
    );
  const box = await cluster.create({ volumes });
  expect([box.info.runtime, await sh(box, "touch /data/x && echo written")]).toEqual(["qemu", "written"]);
  await box.kill();
  await expect.poll(() => cluster.volumes.delete("data").then(() => true)).toBe(true);
  for (const name of ["engine", "init"]) await cluster.images.delete(name);
});
