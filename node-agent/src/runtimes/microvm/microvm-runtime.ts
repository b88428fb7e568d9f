import type { RuntimeName } from "@kilnbox/model";
import { GUEST } from "../../guest-client/guest-network.ts";
import type { Host } from "../../host/host.ts";
import type { Image } from "../../host/image-files.ts";
import { kvmNests, needsKvm } from "../../host/kvm-verdict.ts";
import type { InstanceRecord, Slot, SlotLimits, Slots } from "../../slots/slots.ts";
import type { Manifest } from "../../storage/manifest.ts";
import type { LocalState } from "../../storage/saved-states.ts";
import {
  basisOf,
  type Capabilities,
  type Created,
  type CreateRequest,
  type Fingerprint,
  type Hardware,
  type InstanceHandle,
  type Runtime,
  type Template,
} from "../runtime.ts";
import { explainDeath } from "./console.ts";
import type { Hypervisor, Vmm } from "./hypervisor.ts";
import { probeKvm, type WantedAcceleration } from "./kvm-probe.ts";
import { limitsFor, machineFor } from "./machine.ts";
import { mergePages } from "./memory-files.ts";
import { MicrovmInstance } from "./microvm-instance.ts";
import { BOOT_TIMEOUT_MS, obtainTemplate } from "./templates.ts";

/** The storage daemon fails a write that the host has no room for, where QEMU stops its guest. */
export const microvmCapabilities = ({ exportsDisks }: Pick<Hypervisor, "exportsDisks">): Capabilities => ({
  ownKernel: true,
  bootsLinux: true,
  savesMemory: true,
  waitsForSpace: !exportsDisks,
  routed: true,
});

interface Options {
  host: Host;
  slots: Slots;
  acceleration: WantedAcceleration;
  /** The operator lets sandboxes ask for KVM of their own. */
  allowNestedVirtualization?: boolean;
  /** What boots a guest to see whether KVM works. */
  trialVmm(host: Host): Vmm;
}

/** The runtime contract, for any VMM. */
export class MicrovmRuntime implements Runtime {
  readonly name: RuntimeName;
  readonly capabilities: Capabilities;
  readonly explainDeath = explainDeath;
  readonly #hypervisor: Hypervisor;
  readonly #options: Options;
  #opened: Vmm | undefined;

  constructor(hypervisor: Hypervisor, options: Options) {
    this.name = hypervisor.name;
    this.capabilities = microvmCapabilities(hypervisor);
    this.#hypervisor = hypervisor;
    this.#options = options;
  }

  async fingerprint(): Promise<Fingerprint> {
    const { acceleration: wanted, allowNestedVirtualization, host, trialVmm } = this.#options;
    const { name, unavailable, emulates, nests } = this.#hypervisor;
    if (unavailable) return { usable: false, reason: unavailable };
    const kvm = wanted === "emulated" ? undefined : await probeKvm({ ...this.#options, vmm: trialVmm(host) }, wanted);
    if (!emulates && !kvm?.works) return { usable: false, reason: needsKvm(name, kvm) };
    if (wanted === "kvm" && !kvm?.works)
      return {
        usable: false,
        reason: `KVM doesn't work here: ${kvm?.detail}. Run \`kilnbox doctor\`, or pass --runtime gvisor, which needs no KVM. --acceleration emulated works too, but is no security boundary.`,
      };
    const acceleration = kvm?.works ? "kvm" : "emulated";
    this.#opened = await this.#hypervisor.open(acceleration);
    const { version, compatibility } = this.#opened;
    const nestedVirtualization = allowNestedVirtualization && nests && kvm?.works && kvmNests() ? true : undefined;
    return { usable: true, acceleration, version, compatibility, nestedVirtualization };
  }

  limitsFor({ shape }: Hardware): SlotLimits {
    return limitsFor({ memoryMb: shape.memoryMb, vcpus: Math.ceil(shape.cpu) });
  }

  envFor(): Record<string, string> {
    return {};
  }

  prepare(hardware: Hardware, image: Image, queueForBoot: () => Promise<Disposable | undefined>): Promise<Template> {
    return obtainTemplate({ ...this.#options, vmm: this.#vmm }, hardware, image, queueForBoot);
  }

  /** Every runtime's disk is a chain of the same layers, so only memory can stand in the way. */
  async canRestore({ runtime, memory }: Manifest): ReturnType<Runtime["canRestore"]> {
    const reason = memory && (runtime === this.name ? this.#vmm.objection(memory.state) : `${runtime} saved it`);
    return reason ? { ok: false, reason } : { ok: true };
  }

  async create(slot: Slot, { hardware, image, source }: CreateRequest): Promise<Created> {
    const machine = machineFor(hardware, image);
    const { pid, state, exited, start } = await this.#vmm.launch(slot, machine, source);
    const boots = source.kind === "saved" && !source.manifest.memory;
    return {
      handle: new MicrovmInstance({
        ...this.#tools,
        slot,
        machine,
        record: { pid, basis: basisOf(source), state },
        exited,
      }),
      start,
      setup: boots
        ? { request: { memoryMb: machine.memoryMb, interface: GUEST }, timeoutMs: BOOT_TIMEOUT_MS }
        : undefined,
    };
  }

  async recover(slot: Slot, { shape, volumes }: Hardware, record: InstanceRecord): Promise<InstanceHandle> {
    await slot.requireProcess(record.pid);
    return new MicrovmInstance({ ...this.#tools, slot, machine: { diskGb: shape.diskGb, volumes }, record });
  }

  shareMemory(unsealed: LocalState, clones: number): Promise<Manifest> {
    return mergePages(this.#options.host, unsealed, { clones, eachMerges: this.#hypervisor.exportsDisks });
  }

  get #tools(): { host: Host; hypervisor: Hypervisor } {
    return { host: this.#options.host, hypervisor: this.#hypervisor };
  }

  get #vmm(): Vmm {
    if (!this.#opened) throw new Error(`The runtime ${this.name} hasn't been found usable`);
    return this.#opened;
  }
}
