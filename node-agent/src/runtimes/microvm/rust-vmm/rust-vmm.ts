import { once } from "node:events";
import { chmod, chown, link } from "node:fs/promises";
import { basename, join } from "node:path";
import type { WriteLimit } from "../../../host/cgroup.ts";
import type { Host } from "../../../host/host.ts";
import type { Jailed, JailSpec } from "../../../host/launcher.ts";
import { TAP } from "../../../network/addresses.ts";
import type { Slot } from "../../../slots/slots.ts";
import type { LocalState } from "../../../storage/saved-states.ts";
import { basisOf, type Source } from "../../runtime.ts";
import { makeConsole } from "../console.ts";
import { volumeDisk } from "../disks/block-nodes.ts";
import { layDisks, makeTemplateDisk } from "../disks/lay-disks.ts";
import { Qmp } from "../disks/qmp.ts";
import { compatibilityOf, type GuestCpu, objectionTo, stateOf, VmmState } from "../guest-cpu.ts";
import type { BootedVm, LaunchedVm, Vmm } from "../hypervisor.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";
import { FILES, hasFile, makeEmptyMemory } from "../memory-files.ts";
import { untilListening } from "./api.ts";
import type { Driver, Launch } from "./driver.ts";
import { inRunFolder, makeRunFolder, vmmUid } from "./run-folder.ts";
import { RustVmmControl, WRITTEN_MEMORY } from "./rust-vmm-control.ts";
import { serveDisks } from "./storage-daemon.ts";

interface Options {
  /** The folder of the cache that has the program. */
  programDir: string;
  version: string;
  guestCpu: GuestCpu;
  writeLimit: WriteLimit | undefined;
}

/** The layers that the storage daemon opens, and what puts them in its jail. */
type Chain = { layers: string[]; binds: JailSpec["binds"] };

export class RustVmm implements Vmm {
  readonly version: string;
  readonly compatibility: string;
  readonly #state: VmmState;
  readonly #host: Host;
  readonly #driver: Driver;
  readonly #options: Options;

  constructor(host: Host, driver: Driver, options: Options) {
    this.#state = stateOf(host.cache.nameOf(options.programDir), "kvm", options.guestCpu);
    this.#host = host;
    this.#driver = driver;
    this.#options = options;
    this.version = options.version;
    this.compatibility = compatibilityOf(this.#state);
  }

  objection(saved: unknown): string | undefined {
    return objectionTo(this.#host.cache, VmmState.parse(saved), this.#state, this.#options.guestCpu);
  }

  templateKey(machine: Machine): unknown {
    return { runtime: this.#state.runtime, machine: this.compatibility, boot: this.#driver.hardware(machine) };
  }

  async boot(slot: Slot, machine: Machine, templateDir: string): Promise<BootedVm> {
    const memoryFile = join(templateDir, FILES.memory);
    const base = await makeTemplateDisk(this.#host, slot, machine, templateDir);
    await makeRunFolder(slot);
    await makeEmptyMemory(memoryFile, machine);
    await chown(memoryFile, vmmUid(slot), vmmUid(slot));
    const launch = await this.#boot({ slot, machine, memoryFile, isTemplate: true });
    const chain = { layers: [JAILED.base], binds: [{ source: base, target: JAILED.base, writable: true }] };
    const vm = await this.#jail(slot, machine, this.#state, launch, chain);
    const control = new RustVmmControl(this.#host, this.#driver, slot, vm.pid);
    let ended: Promise<unknown> | undefined;

    const connect: BootedVm["connect"] = async () => {
      await untilListening(slot, vm.pid);
      await launch.start();
      const stream = await control.connect();
      ended = once(stream, "close");
      return stream;
    };
    const save = async (): Promise<string[]> => {
      using qmp = await Qmp.open(slot);
      await control.stop(qmp, { memory: true, carryOn: true, answered: true });
      await control.saveDevices(templateDir);
      // The daemon flushes the disk as it quits, and may close the socket before it answers.
      await qmp.execute("quit").catch(() => {});
      await ended;
      await slot.cgroup.kill();
      await vm.exited;
      return [FILES.memory, FILES.devices, basename(base)];
    };
    return { ...vm, connect, save };
  }

  async launch(slot: Slot, machine: Machine, source: Source): Promise<LaunchedVm> {
    const [{ disks, ...chain }] = await Promise.all([
      layDisks({ host: this.#host, slot, exported: true }, machine, source),
      makeRunFolder(slot),
    ]);
    const memory = source.kind === "saved" ? source.manifest.memory : undefined;
    const state = memory ? VmmState.parse(memory.state) : this.#state;
    const launch = await (source.kind === "saved" && !memory
      ? this.#bootFromDisk(slot, machine)
      : this.#restore(slot, source));
    const vm = await this.#jail(slot, machine, state, launch, chain);
    const start = async (): Promise<void> => {
      await untilListening(slot, vm.pid);
      await launch.start();
      const monitor = this.#driver.monitor(slot);
      for (const [index, { sizeGb }] of source.kind === "template" ? machine.volumes.entries() : [])
        await monitor.announceSize(volumeDisk(index).device, sizeGb * 2 ** 30);
      using qmp = await Qmp.open(slot);
      for (const { disk, layers } of disks) await disk.merge(qmp, layers);
    };
    return { ...vm, state, start };
  }

  async #boot(request: Parameters<Driver["boot"]>[0]): Promise<Launch> {
    const { assets } = this.#host;
    const launch = await this.#driver.boot(request);
    const kernel = [
      { source: this.#driver.kernel(assets), target: JAILED.kernel },
      { source: assets.initramfs, target: JAILED.initramfs },
    ];
    return { ...launch, binds: [...launch.binds, ...kernel] };
  }

  async #bootFromDisk(slot: Slot, machine: Machine): Promise<Launch> {
    const { bootsOnMappedFile } = this.#driver;
    const memoryFile = join(slot.dir, bootsOnMappedFile ? FILES.memory : WRITTEN_MEMORY);
    await makeEmptyMemory(memoryFile, machine);
    if (!bootsOnMappedFile) await chown(memoryFile, vmmUid(slot), vmmUid(slot));
    return this.#boot({ slot, machine, memoryFile, isTemplate: false });
  }

  async #restore(slot: Slot, source: Source): Promise<Launch> {
    const templateDir = this.#host.cache.dirOf(basisOf(source).template ?? "");
    const shared = join(templateDir, FILES.memory);
    const memory = source.kind === "saved" ? await this.#wholeMemory(slot, source, shared) : shared;
    const launch = await this.#driver.restore(
      slot,
      join(source.kind === "saved" ? source.dir : templateDir, FILES.devices),
    );
    return { ...launch, binds: [...launch.binds, { source: memory, target: JAILED.memory }] };
  }

  /** These VMMs read a guest's memory in the same step as they map it, so saved pages can't be loaded afterwards, as QEMU's are. */
  async #wholeMemory(slot: Slot, { dir, manifest }: LocalState, templateMemory: string): Promise<string> {
    const { assets, launcher } = this.#host;
    const inSlot = (name: string): string => join(slot.dir, name);
    // The next save goes over the same base, and includes these pages.
    for (const role of ["memory", "pages"] as const)
      if (hasFile(manifest, role)) await link(join(dir, FILES[role]), inSlot(FILES[role]));
    const base = hasFile(manifest, "memory") ? inSlot(FILES.memory) : templateMemory;
    if (!hasFile(manifest, "pages")) return base;
    await launcher.run([assets.jail, "merge-pages", base, inSlot(FILES.pages), inSlot("merged")]);
    await chmod(inSlot("merged"), 0o444);
    return inSlot("merged");
  }

  async #jail(slot: Slot, machine: Machine, { runtime }: VmmState, launch: Launch, chain: Chain): Promise<Jailed> {
    const { assets, cache, launcher } = this.#host;
    const { name, opensTapByName, needsTapUp } = this.#driver;
    const disks = await serveDisks(this.#host, { slot, machine, ...chain, writeLimit: this.#options.writeLimit });
    return launcher.launch({
      ...disks,
      dir: slot.dir,
      toolchain: assets.dirs.toolchainDir,
      binds: [
        { source: join(cache.dirOf(runtime), name), target: JAILED.program },
        { source: inRunFolder(slot), target: JAILED.run, writable: true },
        await makeConsole(slot, vmmUid(slot)),
        ...launch.binds,
        ...disks.binds,
      ],
      devices: ["/dev/null", "/dev/urandom", "/dev/kvm", ...(opensTapByName ? ["/dev/net/tun"] : [])],
      sockets: [],
      confine: {
        uid: vmmUid(slot),
        tap: TAP,
        tapByName: opensTapByName,
        tapUp: needsTapUp,
        ...slot.cgroup.membership(),
      },
      argv: [JAILED.program, ...launch.args],
    });
  }
}
