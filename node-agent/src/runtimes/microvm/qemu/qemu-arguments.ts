import { basename } from "node:path";
import { GUEST_MAC } from "../../../network/addresses.ts";
import { layersIn } from "../../../storage/layers.ts";
import { type Disk, file, layerNode, nodeOf, OWN_DISK, volumeDevicesOf, volumeDisk } from "../disks/block-nodes.ts";
import type { VmAcceleration } from "../hypervisor.ts";
import { JAILED } from "../jailed.ts";
import type { Machine } from "../machine.ts";

const [CHANNEL_FD, QMP_FD, TAP_FD] = [3, 4, 5];

/**
 * x86-64-v2, which current binary wheels need, and no more: emulated AVX is slower than the code that it replaces.
 * Without ARAT, an idle guest keeps its timer ticking.
 */
const EMULATED_CPU = "qemu64,ssse3=on,sse4.1=on,sse4.2=on,popcnt=on,rdrand=on,arat=on";

/** A disk that has no layers is an empty device. */
function diskArguments({ device, prefix }: Disk, all: string[]): string[] {
  const own = (path: string): boolean =>
    path === JAILED.base ? !prefix : layersIn([basename(path)], prefix).length > 0;
  const layers = all.filter(own);
  const drive = nodeOf(layers.at(-1) ?? device);
  const empty = { "node-name": drive, driver: "null-co", size: 2 ** 20, "read-zeroes": true };
  const node = layers.reduce<object | null>((below, path) => layerNode(path, below), null) ?? empty;
  // On a full host disk the guest stops, and the write is made again when it carries on.
  const options = `id=${device},drive=${drive},serial=${device},num-queues=1,werror=enospc`;
  return ["-blockdev", JSON.stringify(node), "-device", `virtio-blk-device,${options}`];
}

/**
 * The hardware. A template and its clones must agree on all of it, and so must every paused sandbox and the release that
 * resumes it: a change here needs a new format of saved states.
 */
function machineArguments(machine: Machine, acceleration: VmAcceleration, layers: string[]): string[] {
  const { vcpus, memoryMb } = machine;
  const driver = machine.boot.layers ? "vmdk" : "raw";
  const image = { "node-name": "image", "read-only": true, driver, file: file(JAILED.image) };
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
    ["-blockdev", JSON.stringify(image)],
    ["-device", "virtio-blk-device,drive=image,serial=image,num-queues=1"],
    diskArguments(OWN_DISK, layers),
    ["-netdev", `tap,id=net,fd=${TAP_FD}`],
    ["-device", `virtio-net-device,netdev=net,mac=${GUEST_MAC},guest_announce=off`],
    ["-chardev", `socket,id=channel,fd=${CHANNEL_FD},server=on,wait=off`],
    ["-device", "virtio-serial-device,max_ports=2"],
    ["-device", "virtserialport,chardev=channel,name=kilnbox"],
    ...Array.from({ length: volumeDevicesOf(machine) }, (_, index) => diskArguments(volumeDisk(index), layers)),
    ["-chardev", `socket,id=qmp,fd=${QMP_FD},server=on,wait=off`],
    ["-mon", "chardev=qmp,mode=control"],
  ];
  return ["/usr/bin/qemu-system-x86_64", ...options.flat()];
}

const memory = ({ memoryMb }: Machine, mode: string): string[] => [
  "-object",
  `memory-backend-file,id=ram,size=${memoryMb}M,mem-path=${JAILED.memory},${mode}`,
];

const PRIVATE = "share=off,readonly=on,rom=off";

/** A template's boot writes to the template's own disk and memory. A sandbox's is given its layers, lowest first. */
export function bootArguments(
  machine: Machine,
  acceleration: VmAcceleration,
  tscKhz: number,
  layers?: string[],
): string[] {
  const kernel = ["console=ttyS0", "quiet", "loglevel=3", "panic=-1", "reboot=t"];
  // A huge page would make a clone copy 2 MiB for each byte that it touches.
  kernel.push("transparent_hugepage=never");
  // Book-keeping that no one reads, and that wakes an idle guest.
  kernel.push("audit=0", "psi=0", "nowatchdog", "noautogroup");
  // The other security modules are asked at every system call, and only an init or a container engine would give them a policy.
  if (!machine.boot.engines && !machine.boot.init) kernel.push("lsm=landlock,yama");
  kernel.push(
    `kilnbox=${Buffer.from(JSON.stringify({ ...machine.boot, slots: volumeDevicesOf(machine) })).toString("base64url")}`,
  );
  // An emulated guest can hang while it calibrates its clock, and runs on no speculative hardware of its own.
  if (acceleration === "emulated") kernel.push(`tsc_early_khz=${tscKhz}`, "tsc=reliable", "mitigations=off");
  // Each clone translates the code that it meets, which is slow enough for Go to take its agent for stuck, and send it signals.
  if (acceleration === "emulated") kernel.push("GODEBUG=asyncpreemptoff=1");
  return [
    ...machineArguments(machine, acceleration, layers ?? [JAILED.base]),
    ...memory(machine, layers ? PRIVATE : "share=on"),
    // A sandbox's console would be a way for its user to keep the node's helper busy.
    ...[
      "-serial",
      layers ? "null" : "stdio",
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
    ...["-serial", "null", "-incoming", "defer"],
  ];
}
