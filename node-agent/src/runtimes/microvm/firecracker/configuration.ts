import { join } from "node:path";
import { GUEST_MAC, TAP } from "../../../network/addresses.ts";
import { JAILED } from "../jailed.ts";
import { kernelArguments } from "../kernel-arguments.ts";
import type { Machine } from "../machine.ts";
import { rawDisksOf } from "../rust-vmm/storage-daemon.ts";
import { GUEST_CID, VSOCK_SOCKET } from "../rust-vmm/vsock-stream.ts";

/** A CPU template's rule that turns one bit of a CPUID leaf's ECX off. */
const hideFeature = (leaf: string, bit: number): object => ({
  leaf,
  subleaf: "0x0",
  flags: 0,
  modifiers: [{ register: "ecx", bitmap: `0b0${"x".repeat(bit)}` }],
});

const [VMX, SVM] = [hideFeature("0x1", 5), hideFeature("0x80000001", 2)];

/** The bodies to PUT before a boot, by path. A saved guest has all this in its state. */
export function configurationOf(machine: Machine): [path: string, body: object][] {
  const disks = rawDisksOf(machine);
  // Firecracker makes up a disk's serial number, so the guest goes by their order.
  const kernel = kernelArguments(machine, { vsock: true, disks: disks.map(({ device }) => device) });
  return [
    ["/machine-config", { vcpu_count: machine.vcpus, mem_size_mib: machine.memoryMb, track_dirty_pages: true }],
    ["/cpu-config", { cpuid_modifiers: [VMX, SVM] }],
    ["/boot-source", { kernel_image_path: JAILED.kernel, initrd_path: JAILED.initramfs, boot_args: kernel.join(" ") }],
    ...disks.map(({ device, path, writable }): [string, object] => [
      `/drives/${device}`,
      // With any other cache type, a guest's flush is ignored.
      { drive_id: device, path_on_host: path, is_root_device: false, is_read_only: !writable, cache_type: "Writeback" },
    ]),
    ["/network-interfaces/eth0", { iface_id: "eth0", host_dev_name: TAP, guest_mac: GUEST_MAC }],
    ["/vsock", { guest_cid: GUEST_CID, uds_path: join(JAILED.run, VSOCK_SOCKET) }],
  ];
}
