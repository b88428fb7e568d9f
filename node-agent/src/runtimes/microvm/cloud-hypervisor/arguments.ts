import { join } from "node:path";
import { GUEST_MAC } from "../../../network/addresses.ts";
import { JAILED } from "../jailed.ts";
import { kernelArguments } from "../kernel-arguments.ts";
import type { Machine } from "../machine.ts";
import { JAILED_API_SOCKET } from "../rust-vmm/api.ts";
import { rawDisksOf } from "../rust-vmm/storage-daemon.ts";
import { GUEST_CID, VSOCK_SOCKET } from "../rust-vmm/vsock-stream.ts";

const TAP_FD = 3;
const COMMON = ["--api-socket", `path=${JAILED_API_SOCKET}`, "--seccomp", "true"];

/** Links in the run folder, by which it finds what it boots. */
export const BOOT_LINKS = { kernel: JAILED.kernel, initramfs: JAILED.initramfs };
/** The link in the run folder by which it opens its console. */
export const CONSOLE_LINK = "console";

const onOff = (on: boolean | undefined): string => (on ? "on" : "off");

/** A template's memory is its file, which is shared. Any other guest's is a private mapping of its file. */
export function bootArguments(machine: Machine, { isTemplate }: { isTemplate: boolean }): string[] {
  // The format is given, so that nothing that a guest writes can pass for a header. Plain reads and writes suit a file from FUSE best.
  const disks = rawDisksOf(machine).map(
    ({ device, path, writable }) =>
      `id=${device},serial=${device},path=${path},readonly=${onOff(!writable)},image_type=raw,_disable_io_uring=on,_disable_aio=on`,
  );
  const options = [
    COMMON,
    ["--cpus", `boot=${machine.vcpus},nested=${onOff(machine.boot.nested)}`],
    ["--memory", "size=0,thp=off"],
    ["--memory-zone", `id=ram,size=${machine.memoryMb}M,file=${JAILED.memory},shared=${onOff(isTemplate)}`],
    Object.keys(BOOT_LINKS).flatMap((name) => [`--${name}`, join(JAILED.run, name)]),
    ["--cmdline", kernelArguments(machine, { vsock: true }).join(" ")],
    ["--disk", ...disks],
    ["--net", `id=net,fd=${TAP_FD},mac=${GUEST_MAC}`],
    ["--vsock", `cid=${GUEST_CID},socket=${join(JAILED.run, VSOCK_SOCKET)}`],
    ["--console", "off", "--serial", isTemplate ? "tty" : `file=${join(JAILED.run, CONSOLE_LINK)}`],
  ];
  return options.flat();
}

export const RESTORE_ARGUMENTS = [...COMMON, "--restore", `source_url=file://${JAILED.run},net_fds=[net@[${TAP_FD}]]`];
