import { chown, link, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { WriteLimit } from "../../../host/cgroup.ts";
import { tscKhz } from "../../../host/cpu.ts";
import type { Host } from "../../../host/host.ts";
import type { Jailed, JailSpec } from "../../../host/launcher.ts";
import { firstUid, TAP } from "../../../network/addresses.ts";
import type { Slot } from "../../../slots/slots.ts";
import type { RuntimeState } from "../../../storage/manifest.ts";
import { basisOf, CHANNEL_SOCKET, type Source } from "../../runtime.ts";
import { makeConsole } from "../console.ts";
import { bindImage } from "../disks/image-disk.ts";
import { type LaidDisks, layDisks, makeTemplateDisk } from "../disks/lay-disks.ts";
import { QMP_SOCKET, Qmp } from "../disks/qmp.ts";
import { compatibilityOf, type GuestCpu, objectionTo, stateOf, VmmState } from "../guest-cpu.ts";
import type { BootedVm, LaunchedVm, VmAcceleration, Vmm } from "../hypervisor.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";
import { FILES, hasFile, makeEmptyMemory } from "../memory-files.ts";
import { bootArguments, cloneArguments } from "./qemu-arguments.ts";

/** What a booting VM writes and its clones read. Each has the same name in the template's folder as in the jail. */
const SAVED = [JAILED.memory, JAILED.devices, JAILED.base];

interface Options {
  /** Only under KVM. An emulated guest sees none of the host's features, though it does see the rate of the host's clock. */
  guestCpu?: GuestCpu;
  writeLimit?: WriteLimit;
}

type Disks = LaidDisks["disks"];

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
    this.#state = stateOf(host.cache.nameOf(toolchainDir), acceleration, guestCpu);
    this.#host = host;
    this.#guestCpu = guestCpu;
    this.#writeLimit = writeLimit;
    this.version = basename(toolchainDir);
    this.compatibility = compatibilityOf(this.#state);
  }

  objection(state: RuntimeState): string | undefined {
    return objectionTo(this.#host.cache, VmmState.parse(state), this.#state, this.#guestCpu);
  }

  templateKey(machine: Machine): unknown {
    // The host measures its TSC anew at each boot, and the last digits differ.
    const boot = bootArguments(machine, this.#state.acceleration, Math.round(this.#tscKhz / 1000));
    return { runtime: this.#state.runtime, machine: this.compatibility, boot };
  }

  async boot(slot: Slot, machine: Machine, templateDir: string): Promise<BootedVm> {
    const saved = (jailed: string): string => join(templateDir, basename(jailed));
    const uid = firstUid(slot.number);
    await makeTemplateDisk(this.#host, slot, machine, templateDir);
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
      return SAVED.map((name) => basename(name));
    };
    return { ...vmm, connect: () => slot.connect(CHANNEL_SOCKET), save };
  }

  async launch(slot: Slot, machine: Machine, source: Source): Promise<LaunchedVm> {
    const saved = source.kind === "saved" ? source : undefined;
    const {
      disks,
      layers: chain,
      binds,
    } = await layDisks({ host: this.#host, slot, exported: false }, machine, source);
    binds.push(await makeConsole(slot, firstUid(slot.number)));
    const templateDir = this.#host.cache.dirOf(basisOf(source).template ?? "");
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
