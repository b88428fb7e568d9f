// A guest's serial port goes to a file in its slot, so that the kernel's last words outlast the VMM, the agent and the host.
import { chown, open, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { allocatedBytes } from "../../host/file-facts.ts";
import type { JailSpec } from "../../host/launcher.ts";
import type { DeadSlot, Death } from "../runtime.ts";
import { JAILED } from "./jailed.ts";

const TRIM_ABOVE_BYTES = 2 ** 20;
/** Enough for a panic and the report that leads up to it. */
const READ_BYTES = 32 * 1024;

const consoleOf = ({ dir }: Pick<DeadSlot, "dir">): string => join(dir, "console");

/** The first that matches the console explains a VMM's end. */
const CAUSES: (Omit<Death, "console"> & { pattern: RegExp })[] = [
  {
    pattern: /Kernel panic - not syncing: (Out of memory|System is deadlocked on memory)/,
    kind: "oom",
    reason: "Its kernel ran out of memory.",
  },
  { pattern: /Kernel panic - not syncing: EXT4-fs/, kind: "disk_error", reason: "Its kernel found its disk damaged." },
  { pattern: /Kernel panic - not syncing/, kind: "panic", reason: "Its kernel panicked." },
  { pattern: /reboot: [^\n]*\s*$/, kind: "vmm_exit", reason: "It was shut down or rebooted from inside." },
];

export async function makeConsole(slot: Pick<DeadSlot, "dir">, uid: number): Promise<JailSpec["binds"][number]> {
  await writeFile(consoleOf(slot), "", { mode: 0o600 });
  await chown(consoleOf(slot), uid, uid);
  return { source: consoleOf(slot), target: JAILED.console, writable: true };
}

/** A VMM goes on writing at its offset, so what is cut off becomes a hole. */
export async function trimConsole(slot: Pick<DeadSlot, "dir">): Promise<void> {
  if ((await allocatedBytes([consoleOf(slot)])) > TRIM_ABOVE_BYTES) await truncate(consoleOf(slot));
}

async function readConsole(slot: DeadSlot): Promise<string> {
  await using file = await open(consoleOf(slot));
  const position = Math.max(0, (await file.stat()).size - READ_BYTES);
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(READ_BYTES), position });
  return buffer.toString("utf8", 0, bytesRead);
}

export async function explainDeath(slot: DeadSlot): Promise<Death> {
  // A guest that the first release started has no console.
  const console = await readConsole(slot).catch(() => "");
  const { oomKills = 0 } = (await slot.cgroup.limitsHit().catch(() => undefined)) ?? {};
  if (oomKills > 0) return { kind: "oom", reason: "The host ended its VMM for want of memory.", console };
  const { kind = "vmm_exit", reason = "Its VMM stopped." } = CAUSES.find(({ pattern }) => pattern.test(console)) ?? {};
  return { kind, reason, console };
}
