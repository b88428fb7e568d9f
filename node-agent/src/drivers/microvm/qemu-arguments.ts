import { GUEST_MAC } from "../../network/addresses.ts";
import type { Hypervisor, Machine } from "./hypervisor.ts";

type Acceleration = Hypervisor["acceleration"];

/** Where the VMM finds its files, inside the jail. */
export const JAILED = {
  image: "/vm/image",
  kernel: "/vm/kernel",
  initramfs: "/vm/initramfs",
  memory: "/vm/memory",
  devices: "/vm/devices",
  base: "/vm/base.qcow2",
  head: "/vm/head.qcow2",
} as const;

const [CHANNEL_FD, QMP_FD, TAP_FD] = [3, 4, 5];

/**
 * x86-64-v2, which current binary wheels need, and no more: emulated AVX is slower than the code that it replaces.
 * Without ARAT, an idle guest keeps its timer ticking.
 */
const EMULATED_CPU = "qemu64,ssse3=on,sse4.1=on,sse4.2=on,popcnt=on,rdrand=on,arat=on";

const file = (filename: string): object => ({ driver: "file", filename, locking: "off" });
const qcow2 = (filename: string, backing: object | null): object => ({
  driver: "qcow2",
  file: file(filename),
  backing,
});

/** The hardware. A template and its clones must agree on all of it. */
function machineArguments({ vcpus, memoryMb }: Machine, acceleration: Acceleration, disk: object): string[] {
  const options = [
    // Without the legacy timers an emulated boot sometimes hangs. A second IOAPIC would cost each clone megabytes.
    ["-machine", "microvm,rtc=on,pit=on,pic=on,ioapic2=off,suppress-vmdesc=on,mem-merge=off,memory-backend=ram"],
    // With less room for translated code, Python starts several times slower.
    ["-accel", acceleration === "kvm" ? "kvm" : "tcg,tb-size=64"],
    ["-cpu", `${acceleration === "kvm" ? "host" : EMULATED_CPU},svm=off,vmx=off`],
    // The default firmware probes the disks, which is of no use when the kernel is handed to it.
    ["-bios", "/usr/share/qemu/qboot.rom"],
    ["-smp", String(vcpus)],
    ["-m", `${memoryMb}M`],
    ["-nodefaults", "-no-user-config", "-no-reboot"],
    ["-display", "none"],
    ["-sandbox", "on,spawn=deny,elevateprivileges=deny,obsolete=deny,resourcecontrol=deny"],
    // xen-save-devices-state writes no configuration section, so a restore must not expect one.
    ["-global", "migration.send-configuration=off"],
    ["-blockdev", JSON.stringify({ "node-name": "image", "read-only": true, driver: "raw", file: file(JAILED.image) })],
    ["-device", "virtio-blk-device,drive=image,serial=image,num-queues=1"],
    ["-blockdev", JSON.stringify({ "node-name": "disk", discard: "unmap", ...disk })],
    // By default a full host disk would freeze the guest. An error leaves it answering.
    ["-device", "virtio-blk-device,drive=disk,serial=disk,num-queues=1,werror=report"],
    ["-netdev", `tap,id=net,fd=${TAP_FD}`],
    ["-device", `virtio-net-device,netdev=net,mac=${GUEST_MAC},guest_announce=off`],
    ["-chardev", `socket,id=channel,fd=${CHANNEL_FD},server=on,wait=off`],
    ["-device", "virtio-serial-device,max_ports=2"],
    ["-device", "virtserialport,chardev=channel,name=kilnbox"],
    ["-chardev", `socket,id=qmp,fd=${QMP_FD},server=on,wait=off`],
    ["-mon", "chardev=qmp,mode=control"],
  ];
  return ["/usr/bin/qemu-system-x86_64", ...options.flat()];
}

const memory = ({ memoryMb }: Machine, mode: string): string[] => [
  "-object",
  `memory-backend-file,id=ram,size=${memoryMb}M,mem-path=${JAILED.memory},${mode}`,
];

export function bootArguments(machine: Machine, acceleration: Acceleration, tscKhz: number): string[] {
  const kernel = ["console=ttyS0", "quiet", "loglevel=3", "panic=-1", "reboot=t"];
  // A huge page would make a clone copy 2 MiB for each byte that it touches.
  kernel.push("transparent_hugepage=never");
  // Book-keeping that no one reads, and that wakes an idle guest.
  kernel.push("audit=0", "psi=0", "nowatchdog");
  // An emulated guest can hang while it calibrates its clock, and runs on no speculative hardware of its own.
  if (acceleration === "emulated") kernel.push(`tsc_early_khz=${tscKhz}`, "tsc=reliable", "mitigations=off");
  return [
    ...machineArguments(machine, acceleration, qcow2(JAILED.base, null)),
    ...memory(machine, "share=on"),
    ...["-serial", "stdio", "-kernel", JAILED.kernel, "-initrd", JAILED.initramfs, "-append", kernel.join(" ")],
  ];
}

/** There is no kernel here: it is already in the guest's memory, and QEMU would keep a second copy for each clone. */
export function cloneArguments(machine: Machine, acceleration: Acceleration): string[] {
  return [
    ...machineArguments(machine, acceleration, qcow2(JAILED.head, qcow2(JAILED.base, null))),
    ...memory(machine, "share=off,readonly=on,rom=off"),
    ...["-serial", "null", "-incoming", "defer"],
  ];
}
