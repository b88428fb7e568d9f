import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { LIMITS } from "@kilnbox/model";
import { diskDirOf } from "../../storage/layers.ts";
import type { DeadSlot, Death } from "../runtime.ts";
import { OWN } from "./runsc-arguments.ts";

/** Go prints the cause of a panic first, and then every goroutine. */
async function readPanic({ dir }: DeadSlot): Promise<string> {
  // The jail could have put a link or a pipe in its place.
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  await using file = await open(join(diskDirOf(dir), OWN.panic), flags);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(LIMITS.maxConsoleBytes));
  return buffer.toString("utf8", 0, bytesRead);
}

export async function explainDeath(slot: DeadSlot): Promise<Death> {
  const console = await readPanic(slot).catch(() => "");
  const { oomKills = 0, refusedTasks = 0 } = (await slot.cgroup.limitsHit().catch(() => undefined)) ?? {};
  if (oomKills > 0) {
    const reason =
      "The sandbox ran out of memory faster than a process in it could be killed, so the host ended all of it. Give it more memoryMb.";
    return { kind: "oom", reason, console };
  }
  if (refusedTasks > 0) {
    const reason =
      "The sandbox started more processes than gVisor may have on the host, which ended all of it. Leave the limits in /sys/fs/cgroup as they are.";
    return { kind: "vmm_exit", reason, console };
  }
  if (console) return { kind: "panic", reason: "The sandbox's kernel, gVisor, crashed.", console };
  return { kind: "vmm_exit", reason: "The sandbox's kernel, gVisor, stopped.", console };
}
