import type { WriteLimit } from "../../../host/cgroup.ts";
import type { Host } from "../../../host/host.ts";
import { askGuestCpu } from "../guest-cpu.ts";
import type { Hypervisor, Vmm } from "../hypervisor.ts";
import { Qemu } from "./qemu.ts";
import { QemuControl } from "./qemu-control.ts";

/** Every node has QEMU, so that is what boots a guest to see whether KVM works. */
export const trialVmm = (host: Host): Vmm => new Qemu(host, "kvm", {});

export function qemuHypervisor({ host, writeLimit }: { host: Host; writeLimit: WriteLimit | undefined }): Hypervisor {
  return {
    name: "qemu",
    emulates: true,
    nests: true,
    exportsDisks: false,
    async open(acceleration) {
      const guestCpu = acceleration === "kvm" ? await askGuestCpu(host.assets) : undefined;
      return new Qemu(host, acceleration, { guestCpu, writeLimit });
    },
    control: (slot, pid) => new QemuControl(host, slot, pid),
  };
}
