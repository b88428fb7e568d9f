import { once } from "node:events";
import { chmod, writeFile } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { Channel, Guest, Qmp } from "@kilnbox/node-agent";
import { type Assets, tscKhz } from "@kilnbox/node-agent/host";
import { scratch } from "./baselines.ts";

const NOBODY = 65_534;
const BOOT_TIMEOUT_MS = 120_000;

/**
 * An untuned boot of Debian's compressed kernel, with 1 vCPU and raw disks, as far as its first command. These arguments
 * are deliberately not the runtime's: the baselines must stay as they are however fast Kilnbox's own boot becomes.
 */
async function withPlainVm<T>(
  assets: Assets,
  { kvm, memoryMb, command }: { kvm: boolean; memoryMb: number; command?: string },
  measure: (bootMs: number, monitor: () => Promise<Socket>) => Promise<T>,
): Promise<T> {
  await using work = await scratch(assets);
  const [disk, state] = [join(work.dir, "disk"), join(work.dir, "state")];
  for (const file of [disk, state]) {
    await writeFile(file, "");
    await chmod(file, 0o666);
  }
  await work.launcher.run(assets.tool("mkfs.ext4", "-q", "-E", "lazy_journal_init=1", disk, "1G"));
  const qemu = `/usr/bin/qemu-system-x86_64 -machine microvm,rtc=on,pit=on,pic=on -smp 1 -m ${memoryMb} -nodefaults -display none -no-reboot -bios /usr/share/qemu/qboot.rom
    ${kvm ? "-accel kvm -cpu host" : "-accel tcg"} -serial null -kernel /kernel -initrd /initramfs
    -drive id=image,file=/image,format=raw,if=none,readonly=on -device virtio-blk-device,drive=image,serial=image
    -drive id=disk,file=/disk,format=raw,if=none -device virtio-blk-device,drive=disk,serial=disk
    -netdev tap,id=net,fd=5 -device virtio-net-device,netdev=net -chardev socket,id=channel,fd=3,server=on,wait=off
    -device virtio-serial-device -device virtserialport,chardev=channel,name=kilnbox
    -chardev socket,id=qmp,fd=4,server=on,wait=off -mon chardev=qmp,mode=control`;
  const commandLine = `console=ttyS0 quiet panic=-1 reboot=t${kvm ? "" : ` tsc_early_khz=${tscKhz()} tsc=reliable`}`;
  const dial = async (name: string): Promise<Socket> => {
    const socket = connect(join(work.dir, name));
    await once(socket, "connect");
    return socket;
  };

  const startedMs = performance.now();
  const vmm = await work.launcher.launch({
    dir: work.dir,
    toolchain: assets.dirs.toolchainDir,
    binds: [
      { source: assets.kernel, target: "/kernel" },
      { source: assets.initramfs, target: "/initramfs" },
      { source: assets.baseImage, target: "/image" },
      { source: disk, target: "/disk", writable: true },
      { source: state, target: "/state", writable: true },
    ],
    devices: ["/dev/null", "/dev/urandom", ...(kvm ? ["/dev/kvm"] : [])],
    sockets: ["channel", "qmp"],
    confine: { uid: NOBODY, tap: "tap0" },
    argv: [...qemu.split(/\s+/), "-append", commandLine],
  });
  let running = true;
  const exited = vmm.exited.then(() => {
    running = false;
  });
  try {
    const guest = new Guest(new Channel(await dial("channel"), { resume: false }));
    await guest.setup({ memoryMb }, { timeoutMs: BOOT_TIMEOUT_MS });
    await guest.processes.warmUp(["/bin/true"], {});
    const bootMs = performance.now() - startedMs;
    if (command) {
      const run = {
        processId: "p",
        argv: ["bash", "-c", command],
        user: "root",
        cwd: "/",
        env: { PATH: "/usr/local/bin:/usr/bin:/bin" },
        timeoutMs: BOOT_TIMEOUT_MS,
      };
      const { exit, stderr } = await guest.processes.exec(run, { forget: true });
      if (exit?.exitCode !== 0) throw new Error(`A baseline's guest couldn't be prepared: ${stderr}`);
    }
    return await measure(bootMs, () => dial("qmp"));
  } finally {
    if (running) process.kill(vmm.pid, "SIGKILL");
    await exited;
  }
}

export function coldBootMs(assets: Assets, kvm: boolean): Promise<number> {
  return withPlainVm(assets, { kvm, memoryMb: 1024 }, async (bootMs) => bootMs);
}

/** `stop`, then `migrate` to a file with QEMU's default settings. The file isn't synced, which a pause's files are. */
export function migrationMs(assets: Assets, kvm: boolean, memoryMb: number, command?: string): Promise<number> {
  return withPlainVm(assets, { kvm, memoryMb, command }, async (_bootMs, monitor) => {
    using qmp = new Qmp(await monitor());
    await qmp.execute("migrate-set-capabilities", { capabilities: [{ capability: "events", state: true }] });
    const startedMs = performance.now();
    await qmp.execute("stop");
    await qmp.execute("migrate", { uri: "file:/state" });
    await qmp.event("MIGRATION", "completed");
    return performance.now() - startedMs;
  });
}
