import { RuntimeName } from "@kilnbox/model";
import type { WriteLimit } from "../host/cgroup.ts";
import type { Host } from "../host/host.ts";
import type { Slots } from "../slots/slots.ts";
import { GVISOR_CAPABILITIES, GvisorRuntime } from "./gvisor/gvisor-runtime.ts";
import type { RunscSource } from "./gvisor/program.ts";
import { CLOUD_HYPERVISOR } from "./microvm/cloud-hypervisor/cloud-hypervisor.ts";
import { FIRECRACKER } from "./microvm/firecracker/firecracker.ts";
import type { WantedAcceleration } from "./microvm/kvm-probe.ts";
import { MicrovmRuntime, microvmCapabilities } from "./microvm/microvm-runtime.ts";
import { qemuHypervisor, trialVmm } from "./microvm/qemu/qemu-hypervisor.ts";
import type { Driver } from "./microvm/rust-vmm/driver.ts";
import type { VmmPrograms } from "./microvm/rust-vmm/program.ts";
import { rustVmmHypervisor } from "./microvm/rust-vmm/rust-vmm-hypervisor.ts";
import { ImageMounts } from "./overlay/image-mounts.ts";
import { RUNC_CAPABILITIES, RuncRuntime } from "./runc/runc-runtime.ts";
import type { Capabilities, Runtime } from "./runtime.ts";

export interface RuntimeOptions {
  host: Host;
  slots: Slots;
  /** The node's data folder. */
  dir: string;
  acceleration: WantedAcceleration;
  writeLimit: WriteLimit | undefined;
  runsc?: RunscSource;
  vmms?: VmmPrograms;
  allowNestedVirtualization?: boolean;
}

interface Entry {
  capabilities: Capabilities;
  make(options: RuntimeOptions & { mounts: ImageMounts }): Runtime;
}

const onRustVmm = (driver: Driver): Entry => ({
  capabilities: microvmCapabilities({ exportsDisks: true }),
  make: (options) => new MicrovmRuntime(rustVmmHypervisor(driver, options), { ...options, trialVmm }),
});

/** Every runtime of this release, in order of preference. A new one needs a folder beside this file, and a line here. */
const REGISTRY: Record<RuntimeName, Entry> = {
  firecracker: onRustVmm(FIRECRACKER),
  "cloud-hypervisor": onRustVmm(CLOUD_HYPERVISOR),
  qemu: {
    capabilities: microvmCapabilities({ exportsDisks: false }),
    make: (options) => new MicrovmRuntime(qemuHypervisor(options), { ...options, trialVmm }),
  },
  gvisor: { capabilities: GVISOR_CAPABILITIES, make: (options) => new GvisorRuntime(options) },
  runc: { capabilities: RUNC_CAPABILITIES, make: (options) => new RuncRuntime(options) },
};

export const REGISTERED_RUNTIMES = RuntimeName.array().parse(Object.keys(REGISTRY));

/** Making one touches nothing on the host. */
export function makeRuntimes(options: RuntimeOptions): Runtime[] {
  const mounts = new ImageMounts(options.dir, options.host.launcher);
  return Object.values(REGISTRY).map(({ make }) => make({ ...options, mounts }));
}

/** For tests and tools that know a sandbox's runtime by the name that the API reports. */
export const capabilitiesOf = (name: RuntimeName): Capabilities => REGISTRY[name].capabilities;
