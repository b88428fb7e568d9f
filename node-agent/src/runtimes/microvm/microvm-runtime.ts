import type { RuntimeName } from "@kilnbox/model";
import { GUEST } from "../../guest-client/guest-network.ts";
import type { Host } from "../../host/host.ts";
import type { Image } from "../../host/image-files.ts";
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
import type { Hypervisor, Vmm } from "./hypervisor.ts";
import { probeKvm, type WantedAcceleration } from "./kvm-probe.ts";
import { limitsFor, machineFor } from "./machine.ts";
import { mergePages } from "./memory-files.ts";
import { BOOT_TIMEOUT_MS, obtainTemplate } from "./templates.ts";

export const MICROVM_CAPABILITIES: Capabilities = {
  ownKernel: true,
  bootsLinux: true,
  savesMemory: true,
  waitsForSpace: true,
  routed: true,
};

interface Options {
  host: Host;
  slots: Slots;
  acceleration: WantedAcceleration;
}

/** The runtime contract, for any VMM. */
export class MicrovmRuntime implements Runtime {
  readonly name: RuntimeName;
  readonly capabilities = MICROVM_CAPABILITIES;
  readonly #hypervisor: Hypervisor;
  readonly #options: Options;
  #opened: Vmm | undefined;

  constructor(hypervisor: Hypervisor, options: Options) {
    this.name = hypervisor.name;
    this.#hypervisor = hypervisor;
    this.#options = options;
  }

  async fingerprint(): Promise<Fingerprint> {
    const { acceleration: wanted } = this.#options;
    const kvm =
      wanted === "emulated"
        ? undefined
        : await probeKvm({ ...this.#options, vmm: await this.#hypervisor.open("kvm", { trial: true }) }, wanted);
    if (wanted === "kvm" && !kvm?.works)
      return {
        usable: false,
        reason: `KVM doesn't work here: ${kvm?.detail}. Run \`kilnbox doctor\`, or pass --runtime gvisor, which needs no KVM. --acceleration emulated works too, but is no security boundary.`,
      };
    const acceleration = kvm?.works ? "kvm" : "emulated";
    this.#opened = await this.#hypervisor.open(acceleration);
    return { usable: true, acceleration, version: this.#vmm.version, compatibility: this.#vmm.compatibility };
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
      handle: this.#hypervisor.attach(slot, machine, { pid, basis: basisOf(source), state }, exited),
      start,
      setup: boots
        ? { request: { memoryMb: machine.memoryMb, interface: GUEST }, timeoutMs: BOOT_TIMEOUT_MS }
        : undefined,
    };
  }

  async recover(slot: Slot, { shape, volumes }: Hardware, record: InstanceRecord): Promise<InstanceHandle> {
    await slot.requireProcess(record.pid);
    return this.#hypervisor.attach(slot, { diskGb: shape.diskGb, volumes }, record);
  }

  shareMemory(unsealed: LocalState, clones: number): Promise<Manifest> {
    return mergePages(this.#options.host, unsealed, clones);
  }

  get #vmm(): Vmm {
    if (!this.#opened) throw new Error(`The runtime ${this.name} hasn't been found usable`);
    return this.#opened;
  }
}
