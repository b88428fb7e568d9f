import type { WriteLimit } from "../../../host/cgroup.ts";
import type { Host } from "../../../host/host.ts";
import { askGuestCpu } from "../guest-cpu.ts";
import type { Hypervisor } from "../hypervisor.ts";
import { Qemu } from "./qemu.ts";
import { QemuInstance } from "./qemu-instance.ts";

export function qemuHypervisor({ host, writeLimit }: { host: Host; writeLimit: WriteLimit | undefined }): Hypervisor {
  return {
    name: "qemu",
    async open(acceleration, { trial } = { trial: false }) {
      const guestCpu = acceleration === "kvm" && !trial ? await askGuestCpu(host.assets) : undefined;
      return new Qemu(host, acceleration, { guestCpu, writeLimit });
    },
    attach: (slot, machine, record, exited) => new QemuInstance({ host, slot, machine, record, exited }),
  };
}
