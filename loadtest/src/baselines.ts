import { once } from "node:events";
import { chmod, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { Channel, Guest } from "@kilnbox/node-agent";
import { type Assets, type JailSpec, Launcher, mounts, tscKhz } from "@kilnbox/node-agent/host";

const NOBODY = 65_534;
const BOOT_TIMEOUT_MS = 120_000;

async function scratch(assets: Assets): Promise<AsyncDisposable & { dir: string; launcher: Launcher }> {
  const dir = await mkdtemp("/var/tmp/kilnbox-baseline-");
  const launcher = new Launcher(assets.jail);
  return {
    dir,
    launcher,
    async [Symbol.asyncDispose]() {
      launcher.close();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

/**
 * `runc run /bin/true` with the configuration that `runc spec` writes. The runtime root's runc needs that root around
 * it, so the loop and its clock are in there too, and the time includes nothing of Kilnbox's.
 */
export async function runcRunMs(assets: Assets, samples: number): Promise<number[]> {
  await using work = await scratch(assets);
  const script = `set -e
    cd /run/bundle
    for name in bin lib lib64; do ln -s usr/$name rootfs/$name; done
    runc spec && sed -i 's/"terminal": true/"terminal": false/; s|"sh"|"/bin/true"|' config.json
    for i in $(seq ${samples}); do
      start=\${EPOCHREALTIME/./}; runc --root /run/runc run kilnbox-baseline-$$-$i </dev/null; echo $((\${EPOCHREALTIME/./} - start)) >>/out/times
    done`;
  await mkdir(join(work.dir, "out"));
  const { exited } = await work.launcher.launch({
    dir: work.dir,
    runtime: assets.dirs.runtimeDir,
    binds: [
      { source: join(work.dir, "out"), target: "/out", writable: true },
      { source: join(assets.dirs.runtimeDir, "usr"), target: "/run/bundle/rootfs/usr" },
      ...cgroupMounts(),
    ],
    devices: ["/dev/null"],
    sockets: [],
    argv: ["/usr/bin/bash", "-c", script],
    env: ["PATH=/usr/sbin:/usr/bin"],
  });
  const { exitCode, output } = await exited;
  if (exitCode !== 0) throw new Error(`The runc baseline failed: ${output}`);
  return (await readFile(join(work.dir, "out/times"), "utf8"))
    .trim()
    .split("\n")
    .map((us) => Number(us) / 1000);
}

function cgroupMounts(): JailSpec["binds"] {
  return mounts()
    .filter(({ kind, point }) => kind.startsWith("cgroup") && point.startsWith("/sys/fs/cgroup"))
    .map(({ point }) => ({ source: point, target: point, writable: true }));
}

/**
 * An untuned boot of Debian's compressed kernel, with 1 vCPU, 1 GiB and raw disks, as far as its first command. These
 * arguments are deliberately not the driver's: the baseline must stay as it is however fast Kilnbox's own boot becomes.
 */
export async function coldBootMs(assets: Assets, kvm: boolean): Promise<number> {
  await using work = await scratch(assets);
  const disk = join(work.dir, "disk");
  await writeFile(disk, "");
  await chmod(disk, 0o666);
  await work.launcher.run(assets.tool("mkfs.ext4", "-q", "-E", "lazy_journal_init=1", disk, "1G"));
  const qemu = `/usr/bin/qemu-system-x86_64 -machine microvm,rtc=on,pit=on,pic=on -smp 1 -m 1024 -nodefaults -display none -no-reboot -bios /usr/share/qemu/qboot.rom
    ${kvm ? "-accel kvm -cpu host" : "-accel tcg"} -serial null -kernel /kernel -initrd /initramfs
    -drive id=image,file=/image,format=raw,if=none,readonly=on -device virtio-blk-device,drive=image,serial=image
    -drive id=disk,file=/disk,format=raw,if=none -device virtio-blk-device,drive=disk,serial=disk
    -netdev tap,id=net,fd=4 -device virtio-net-device,netdev=net -chardev socket,id=channel,fd=3,server=on,wait=off
    -device virtio-serial-device -device virtserialport,chardev=channel,name=kilnbox`;
  const commandLine = `console=ttyS0 quiet panic=-1 reboot=t${kvm ? "" : ` tsc_early_khz=${tscKhz()} tsc=reliable`}`;

  const startedMs = performance.now();
  const vmm = await work.launcher.launch({
    dir: work.dir,
    runtime: assets.dirs.runtimeDir,
    binds: [
      { source: assets.kernel, target: "/kernel" },
      { source: assets.initramfs, target: "/initramfs" },
      { source: assets.baseImage, target: "/image" },
      { source: disk, target: "/disk", writable: true },
    ],
    devices: ["/dev/null", "/dev/urandom", ...(kvm ? ["/dev/kvm"] : [])],
    sockets: ["channel"],
    confine: { uid: NOBODY, tap: "tap0" },
    argv: [...qemu.split(/\s+/), "-append", commandLine],
  });
  let running = true;
  const exited = vmm.exited.then(() => {
    running = false;
  });
  try {
    const socket = connect(join(work.dir, "channel"));
    await once(socket, "connect");
    const guest = new Guest(new Channel(socket, { resume: false }));
    await guest.setup({ memoryMb: 1024 }, { timeoutMs: BOOT_TIMEOUT_MS });
    await guest.processes.warmUp(["/bin/true"], {});
    return performance.now() - startedMs;
  } finally {
    if (running) process.kill(vmm.pid, "SIGKILL");
    await exited;
  }
}
