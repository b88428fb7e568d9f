// The one folder that a VMM can add files to. It may have been taken over, so no link there is followed.
import { once } from "node:events";
import { constants } from "node:fs";
import { chmod, chown, mkdir, open } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { firstUid } from "../../../network/addresses.ts";
import type { Slot } from "../../../slots/slots.ts";
import { MAX_DEVICE_BYTES } from "../memory-files.ts";

/** Node has no name for this flag of Linux's, which opens a file of any kind only to refer to it. */
const O_PATH = 0o10000000;

/** The slot's first uid is the storage daemon's, since that owns the disks. */
export const vmmUid = (slot: Slot): number => firstUid(slot.number) + 1;

export const inRunFolder = (slot: Slot, name = ""): string => join(slot.dir, "run", name);

export async function makeRunFolder(slot: Slot): Promise<void> {
  await mkdir(inRunFolder(slot));
  await chown(inRunFolder(slot), 0, vmmUid(slot));
  // Sticky, so that the VMM can't replace what the agent puts there.
  await chmod(inRunFolder(slot), 0o1770);
}

export async function connectToVmm(slot: Slot, name: string): Promise<Socket> {
  await using file = await open(inRunFolder(slot, name), O_PATH | constants.O_NOFOLLOW);
  if (!(await file.stat()).isSocket()) throw new Error(`The VMM's ${name} is no socket`);
  const socket = connect(`/proc/self/fd/${file.fd}`).on("error", () => {});
  await once(socket, "connect");
  return socket;
}

export async function readFromVmm(slot: Slot, name: string): Promise<Buffer> {
  await using file = await open(inRunFolder(slot, name), constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const facts = await file.stat();
  if (!facts.isFile() || facts.size > MAX_DEVICE_BYTES)
    throw new Error(`The VMM's ${name} is too large, or is no file`);
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(facts.size) });
  return buffer.subarray(0, bytesRead);
}
