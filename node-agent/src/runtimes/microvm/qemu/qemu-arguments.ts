import { GUEST_MAC } from "../../../network/addresses.ts";
import { chainNode, type Disk, imageNode, nodeOf, OWN_DISK, writableDisksOf } from "../disks/block-nodes.ts";
import type { VmAcceleration } from "../hypervisor.ts";
import { JAILED } from "../jailed.ts";
import { kernelArguments } from "../kernel-arguments.ts";
import type { Machine } from "../machine.ts";

const [CHANNEL_FD, QMP_FD, TAP_FD] = [3, 4, 5];

/**
 * x86-64-v2, which current binary wheels need, and no more: emulated AVX is slower than the code that it replaces.
 * Without ARAT, an idle guest keeps its timer ticking.
 */
const EMULATED_CPU = "qemu64,ssse3=on,sse4.1=on,sse4.2=on,popcnt=on,rdrand=on,arat=on";

/** A disk that has no layers is an empty device. */
function diskArguments(disk: Disk, layers: string[]): string[] {
  const { device } = disk;
  const node = chainNode(disk, layers) ?? {
    "node-name": nodeOf(device),
    driver: "null-co",
    size: 2 ** 20,
    "read-zeroes": true,
  };
  // On a full host disk the guest stops, and the write is made again when it carries on.
  const options = `id=${device},drive=${node["node-name"]},serial=${device},num-queues=1,werror=enospc`;
  return ["-blockdev", JSON.stringify(node), "-device", `virtio-blk-device,${options}`];
}

/**
 * The hardware. A template and its clones must agree on all of it, and so must every paused sandbox and the release that
 * resumes it: a change here needs a new format of saved states.
 */
function machineArguments(machine: Machine, acceleration: VmAcceleration, layers: string[]): string[] {
  const { vcpus, memoryMb } = machine;
  const options = [
    // Without the legacy timers an emulated boot sometimes hangs. A second IOAPIC would cost each clone megabytes.
    ["-machine", "microvm,rtc=on,pit=on,pic=on,ioapic2=off,suppress-vmdesc=on,mem-merge=off,memory-backend=ram"],
    // With less room for translated code, Python starts several times slower.
    ["-accel", acceleration === "kvm" ? "kvm" : "tcg,tb-size=64"],
    ["-cpu", `${acceleration === "kvm" ? "host" : EMULATED_CPU}${machine.boot.nested ? "" : ",svm=off,vmx=off"}`],
    // The default firmware probes the disks, which is of no use when the kernel is handed to it.
    ["-bios", "/usr/share/qemu/qboot.rom"],
    ["-smp", String(vcpus)],
    ["-m", `${memoryMb}M`],
    ["-nodefaults", "-no-user-config", "-no-reboot"],
    ["-display", "none"],
    ["-sandbox", "on,spawn=deny,elevateprivileges=deny,obsolete=deny,resourcecontrol=deny"],
    // xen-save-devices-state writes no configuration section, so a restore must not expect one.
    ["-global", "migration.send-configuration=off"],
    ["-blockdev", JSON.stringify(imageNode(machine))],
    ["-device", "virtio-blk-device,drive=image,serial=image,num-queues=1"],
    diskArguments(OWN_DISK, layers),
    ["-netdev", `tap,id=net,fd=${TAP_FD}`],
    ["-device", `virtio-net-device,netdev=net,mac=${GUEST_MAC},guest_announce=off`],
    ["-chardev", `socket,id=channel,fd=${CHANNEL_FD},server=on,wait=off`],
    ["-device", "virtio-serial-device,max_ports=2"],
    ["-device", "virtserialport,chardev=channel,name=kilnbox"],
    ...writableDisksOf(machine)
      .slice(1)
      .map((disk) => diskArguments(disk, layers)),
    ["-chardev", `socket,id=qmp,fd=${QMP_FD},server=on,wait=off`],
    ["-mon", "chardev=qmp,mode=control"],
  ];
  return ["/usr/bin/qemu-system-x86_64", ...options.flat()];
}

const memory = ({ memoryMb }: Machine, mode: string): string[] => [
  "-object",
  `memory-backend-file,id=ram,size=${memoryMb}M,mem-path=${JAILED.memory},${mode}`,
];

const CONSOLE = `file:${JAILED.console}`;
const PRIVATE = "share=off,readonly=on,rom=off";

/** A template's boot writes to the template's own disk and memory. A sandbox's is given its layers, lowest first. */
export function bootArguments(
  machine: Machine,
  acceleration: VmAcceleration,
  tscKhz: number,
  layers?: string[],
): string[] {
  const kernel = kernelArguments(machine);
  // An emulated guest can hang while it calibrates its clock, and runs on no speculative hardware of its own.
  if (acceleration === "emulated") kernel.push(`tsc_early_khz=${tscKhz}`, "tsc=reliable", "mitigations=off");
  // Each clone translates the code that it meets, which is slow enough for Go to take its agent for stuck, and send it signals.
  if (acceleration === "emulated") kernel.push("GODEBUG=asyncpreemptoff=1");
  return [
    ...machineArguments(machine, acceleration, layers ?? [JAILED.base]),
    ...memory(machine, layers ? PRIVATE : "share=on"),
    ...[
      "-serial",
      layers ? CONSOLE : "stdio",
      "-kernel",
      JAILED.kernel,
      "-initrd",
      JAILED.initramfs,
      "-append",
      kernel.join(" "),
    ],
  ];
}

/** There is no kernel here: it is already in the guest's memory, and QEMU would keep a second copy for each clone. */
export function cloneArguments(machine: Machine, acceleration: VmAcceleration, layers: string[]): string[] {
  return [
    ...machineArguments(machine, acceleration, layers),
    ...memory(machine, PRIVATE),
    ...["-serial", CONSOLE, "-incoming", "defer"],
  ];
}
