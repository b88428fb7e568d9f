import { chmod, chown, copyFile, truncate, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Duplex } from "node:stream";
import { blankDisk } from "../../host/blank-disk.ts";
import { cpuModel, tscKhz } from "../../host/cpu.ts";
import type { Host } from "../../host/host.ts";
import type { Jailed, JailSpec } from "../../host/launcher.ts";
import { firstUid, TAP } from "../../network/addresses.ts";
import type { Plot } from "../../plots.ts";
import { CHANNEL_SOCKET } from "../driver.ts";
import type { BootedVm, Hypervisor, Machine, Vm } from "./hypervisor.ts";
import { bootArguments, cloneArguments, JAILED } from "./qemu-arguments.ts";
import { Qmp } from "./qmp.ts";

const QMP_SOCKET = "qmp";
/** What a booting VM writes and its clones read. Each has the same name in the template's folder as in the jail. */
const SAVED = [JAILED.memory, JAILED.devices, JAILED.base];
const HEAD = basename(JAILED.head);

export class Qemu implements Hypervisor {
  readonly acceleration: Hypervisor["acceleration"];
  readonly #host: Host;
  readonly #cpu = { model: cpuModel(), tscKhz: tscKhz() };

  constructor(host: Host, acceleration: Hypervisor["acceleration"]) {
    this.#host = host;
    this.acceleration = acceleration;
  }

  compatibility(machine: Machine): unknown {
    // The host measures its TSC anew at each boot, and the last digits differ.
    const boot = bootArguments(machine, this.acceleration, Math.round(this.#cpu.tscKhz / 1000));
    return { runtime: basename(this.#host.assets.dirs.runtimeDir), cpu: this.#cpu.model, boot };
  }

  async boot(plot: Plot, machine: Machine, templateDir: string): Promise<BootedVm> {
    const { assets, launcher } = this.#host;
    const saved = (jailed: string): string => join(templateDir, basename(jailed));
    const uid = firstUid(plot.slot);
    const blank = await blankDisk(this.#host, machine.diskGb);
    await launcher.run(assets.tool("qemu-img", "convert", "-f", "raw", "-O", "qcow2", blank, saved(JAILED.base)));
    await launcher.run(assets.tool("qemu-img", "create", "-f", "qcow2", saved(HEAD), `${machine.diskGb}G`));
    await Promise.all([JAILED.memory, JAILED.devices].map((name) => writeFile(saved(name), "")));
    await truncate(saved(JAILED.memory), machine.memoryMb * 2 ** 20);
    await Promise.all(SAVED.map((name) => chown(saved(name), uid, uid)));

    const vmm = await this.#launch(plot, machine, bootArguments(machine, this.acceleration, this.#cpu.tscKhz), [
      { source: assets.kernel, target: JAILED.kernel },
      { source: assets.initramfs, target: JAILED.initramfs },
      ...SAVED.map((target) => ({ source: saved(target), target, writable: true })),
    ]);
    const save = async (): Promise<string[]> => {
      using qmp = new Qmp(await plot.connect(QMP_SOCKET));
      await qmp.execute("stop");
      // Despite its name this needs no Xen. It saves all but the memory, which is already in its file.
      await qmp.execute("xen-save-devices-state", { filename: JAILED.devices });
      // QEMU may close the socket before it answers.
      await qmp.execute("quit").catch(() => {});
      await vmm.exited;
      const names = [...SAVED, HEAD].map((name) => basename(name));
      await Promise.all(names.flatMap((name) => [chown(saved(name), 0, 0), chmod(saved(name), 0o444)]));
      return names;
    };
    return { ...vmm, ready: plot.connect(CHANNEL_SOCKET), save };
  }

  async clone(plot: Plot, machine: Machine, templateDir: string): Promise<Vm> {
    const head = join(plot.dir, HEAD);
    const uid = firstUid(plot.slot);
    await copyFile(join(templateDir, HEAD), head);
    await Promise.all([chown(head, uid, uid), chmod(head, 0o600)]);
    const vmm = await this.#launch(plot, machine, cloneArguments(machine, this.acceleration), [
      ...SAVED.map((target) => ({ source: join(templateDir, basename(target)), target })),
      { source: head, target: JAILED.head, writable: true },
    ]);
    return { ...vmm, ready: restore(plot) };
  }

  #launch(plot: Plot, machine: Machine, argv: string[], binds: JailSpec["binds"]): Promise<Jailed> {
    return this.#host.launcher.launch({
      dir: plot.dir,
      runtime: this.#host.assets.dirs.runtimeDir,
      binds: [...binds, { source: machine.imageFile, target: JAILED.image }],
      devices: ["/dev/null", "/dev/urandom", ...(this.acceleration === "kvm" ? ["/dev/kvm"] : [])],
      sockets: [CHANNEL_SOCKET, QMP_SOCKET],
      confine: { uid: firstUid(plot.slot), tap: TAP, ...plot.cgroup.membership() },
      argv,
      env: ["MALLOC_ARENA_MAX=1"],
    });
  }
}

async function restore(plot: Plot): Promise<Duplex> {
  // Connected before the devices load, as it was when they were saved, so that the guest sees no change.
  const channel = await plot.connect(CHANNEL_SOCKET);
  using qmp = new Qmp(await plot.connect(QMP_SOCKET));
  await qmp.execute("migrate-incoming", { uri: `file:${JAILED.devices}` });
  await qmp.event("RESUME");
  return channel;
}
