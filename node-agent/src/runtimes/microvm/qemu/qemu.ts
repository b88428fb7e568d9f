import { existsSync } from "node:fs";
import { chmod, chown, link, truncate, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { blankDisk } from "../../../host/blank-disk.ts";
import type { WriteLimit } from "../../../host/cgroup.ts";
import { hostCpu, tscKhz } from "../../../host/cpu.ts";
import type { Host } from "../../../host/host.ts";
import type { Jailed, JailSpec } from "../../../host/launcher.ts";
import { firstUid, TAP } from "../../../network/addresses.ts";
import type { Slot } from "../../../slots/slots.ts";
import { diskDirOf } from "../../../storage/layers.ts";
import { layersOf, type RuntimeState } from "../../../storage/manifest.ts";
import { basisOf, CHANNEL_SOCKET, type Source } from "../../runtime.ts";
import { DiskChain } from "../disks/disk-chain.ts";
import { bindImage } from "../disks/image-disk.ts";
import { QMP_SOCKET, Qmp } from "../disks/qmp.ts";
import { compatibilityOf, cpuObjection, type GuestCpu, VmmState } from "../guest-cpu.ts";
import type { BootedVm, LaunchedVm, VmAcceleration, Vmm } from "../hypervisor.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";
import { FILES, hasFile } from "../memory-files.ts";
import { bootArguments, cloneArguments } from "./qemu-arguments.ts";

/** What a booting VM writes and its clones read. Each has the same name in the template's folder as in the jail. */
const SAVED = [JAILED.memory, JAILED.devices, JAILED.base];

async function makeEmptyMemory(path: string, { memoryMb }: Machine): Promise<void> {
  await writeFile(path, "");
  await chmod(path, 0o644);
  await truncate(path, memoryMb * 2 ** 20);
}

interface Options {
  /** Only under KVM. An emulated guest sees none of the host's features, though it does see the rate of the host's clock. */
  guestCpu?: GuestCpu;
  writeLimit?: WriteLimit;
}

/** A VM's disks, each with its layers, lowest first. */
type Disks = { disk: DiskChain; layers: string[] }[];

export class Qemu implements Vmm {
  readonly version: string;
  readonly compatibility: string;
  readonly #state: VmmState;
  readonly #host: Host;
  readonly #guestCpu: GuestCpu;
  readonly #writeLimit: WriteLimit | undefined;
  readonly #tscKhz = tscKhz();

  constructor(host: Host, acceleration: VmAcceleration, { guestCpu = new Map(), writeLimit }: Options) {
    const { toolchainDir } = host.assets.dirs;
    const features = [...guestCpu].flatMap(([name, seen]) => (seen ? name : [])).sort();
    this.#state = { runtime: host.cache.nameOf(toolchainDir), acceleration, cpu: hostCpu(), features };
    this.#host = host;
    this.#guestCpu = guestCpu;
    this.#writeLimit = writeLimit;
    this.version = basename(toolchainDir);
    this.compatibility = compatibilityOf(this.#state);
  }

  objection(state: RuntimeState): string | undefined {
    const saved = VmmState.parse(state);
    if (!existsSync(this.#host.cache.dirOf(saved.runtime)))
      return `the QEMU that saved it, ${saved.runtime}, is no longer in the cache`;
    return cpuObjection(saved, this.#state, this.#guestCpu);
  }

  templateKey(machine: Machine): unknown {
    // The host measures its TSC anew at each boot, and the last digits differ.
    const boot = bootArguments(machine, this.#state.acceleration, Math.round(this.#tscKhz / 1000));
    return { runtime: this.#state.runtime, machine: this.compatibility, boot };
  }

  async boot(slot: Slot, machine: Machine, templateDir: string): Promise<BootedVm> {
    const { assets, launcher } = this.#host;
    const saved = (jailed: string): string => join(templateDir, basename(jailed));
    const uid = firstUid(slot.number);
    const blank = await blankDisk(this.#host, machine.diskGb);
    await launcher.run(assets.tool("qemu-img", "convert", "-f", "raw", "-O", "qcow2", blank, saved(JAILED.base)));
    await Promise.all([makeEmptyMemory(saved(JAILED.memory), machine), writeFile(saved(JAILED.devices), "")]);
    await Promise.all(SAVED.map((name) => chown(saved(name), uid, uid)));

    const argv = bootArguments(machine, this.#state.acceleration, this.#tscKhz);
    const vmm = await this.#jail(slot, machine, this.#state, argv, [
      ...this.#kernelBinds(),
      ...SAVED.map((target) => ({ source: saved(target), target, writable: true })),
    ]);
    const save = async (): Promise<string[]> => {
      using qmp = await Qmp.open(slot);
      await qmp.execute("stop");
      // Despite its name this needs no Xen. It saves all but the memory, which is already in its file.
      await qmp.execute("xen-save-devices-state", { filename: JAILED.devices });
      // QEMU may close the socket before it answers.
      await qmp.execute("quit").catch(() => {});
      await vmm.exited;
      const names = SAVED.map((name) => basename(name));
      await Promise.all(names.flatMap((name) => [chown(saved(name), 0, 0), chmod(saved(name), 0o444)]));
      return names;
    };
    return { ...vmm, save };
  }

  async launch(slot: Slot, machine: Machine, source: Source): Promise<LaunchedVm> {
    const basis = basisOf(source);
    const saved = source.kind === "saved" ? source : undefined;
    const below = source.kind === "saved" ? { dir: source.dir, layers: layersOf(source.manifest) } : source.volumes;
    const disks: Disks = await Promise.all(
      DiskChain.allOf(this.#host, slot, machine, basis).map(async (disk) => ({ disk, layers: await disk.lay(below) })),
    );
    // A disk that began as a container's has no template.
    const templateDir = basis.template ? this.#host.cache.dirOf(basis.template) : "";
    const own = disks.flatMap(({ layers }) => layers.map((layer) => join(JAILED.own, layer)));
    const chain = templateDir ? [JAILED.base, ...own] : own;
    const binds: JailSpec["binds"] = [{ source: diskDirOf(slot.dir), target: JAILED.own, writable: true }];
    if (templateDir) binds.push({ source: join(templateDir, basename(JAILED.base)), target: JAILED.base });
    const ownMemory = join(slot.dir, FILES.memory);

    if (saved && !saved.manifest.memory) {
      // Mapped privately like any other, so that it can be paused in the same way.
      await makeEmptyMemory(ownMemory, machine);
      binds.push({ source: ownMemory, target: JAILED.memory }, ...this.#kernelBinds());
      const argv = bootArguments(machine, this.#state.acceleration, this.#tscKhz, chain);
      const vm = await this.#jail(slot, machine, this.#state, argv, binds);
      return { ...vm, state: this.#state, start: () => this.#finishBoot(slot, disks) };
    }

    const dir = saved?.dir ?? templateDir;
    const hasImage = saved && hasFile(saved.manifest, "memory");
    if (hasImage) await link(join(dir, FILES.memory), ownMemory);
    binds.push(
      { source: hasImage ? ownMemory : join(templateDir, FILES.memory), target: JAILED.memory },
      { source: join(dir, FILES.devices), target: JAILED.devices },
    );
    const state = saved ? VmmState.parse(saved.manifest.memory?.state) : this.#state;
    const vm = await this.#jail(slot, machine, state, cloneArguments(machine, state.acceleration, chain), binds);
    const pages = saved && hasFile(saved.manifest, "pages") ? join(dir, FILES.pages) : undefined;
    return { ...vm, state, start: () => this.#restore(slot, vm.pid, pages, disks) };
  }

  async #finishBoot(slot: Slot, disks: Disks): Promise<void> {
    using qmp = await Qmp.open(slot);
    await this.#limitWrites(qmp, disks);
  }

  async #restore(slot: Slot, pid: number, pages: string | undefined, disks: Disks): Promise<void> {
    const { assets, launcher } = this.#host;
    if (pages) {
      // QEMU has mapped its memory by the time that it answers. The devices read that memory as they load.
      {
        using qmp = await Qmp.open(slot);
        await qmp.execute("query-status");
      }
      await launcher.run([assets.jail, "load-pages", String(pid), JAILED.memory, pages]);
    }
    using qmp = await Qmp.open(slot);
    await qmp.execute("migrate-incoming", { uri: `file:${JAILED.devices}` });
    await qmp.event("RESUME");
    await this.#limitWrites(qmp, disks);
    for (const { disk, layers } of disks) await disk.merge(qmp, layers);
  }

  async #limitWrites(qmp: Qmp, disks: Disks): Promise<void> {
    for (const { disk } of disks) if (this.#writeLimit) await disk.limitWrites(qmp, this.#writeLimit);
  }

  #kernelBinds(): JailSpec["binds"] {
    const { kernel, initramfs } = this.#host.assets;
    return [
      { source: kernel, target: JAILED.kernel },
      { source: initramfs, target: JAILED.initramfs },
    ];
  }

  async #jail(
    slot: Slot,
    machine: Machine,
    { runtime, acceleration }: VmmState,
    argv: string[],
    binds: JailSpec["binds"],
  ): Promise<Jailed> {
    return this.#host.launcher.launch({
      dir: slot.dir,
      toolchain: this.#host.cache.dirOf(runtime),
      binds: [...binds, ...(await bindImage(slot, machine))],
      devices: ["/dev/null", "/dev/urandom", ...(acceleration === "kvm" ? ["/dev/kvm"] : [])],
      sockets: [CHANNEL_SOCKET, QMP_SOCKET],
      confine: { uid: firstUid(slot.number), tap: TAP, ...slot.cgroup.membership() },
      argv,
      env: ["MALLOC_ARENA_MAX=1"],
    });
  }
}
