import { readdir, readFile, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "@kilnbox/errors";
import { set, unless } from "./cgroup-files.ts";
import { pollUntil } from "./retry.ts";

const REMOVE_TIMEOUT_MS = 120_000;

/** Kills every process in these folders and below, and removes them. */
export async function removeCgroup(dirs: string[], signal = AbortSignal.timeout(REMOVE_TIMEOUT_MS)): Promise<void> {
  // Under version 1 each hierarchy has the same processes, so all but the first are usually empty by their turn.
  const removed = async (dir: string): Promise<boolean> => {
    if (await removeIfEmpty(dir)) return true;
    await killAllIn(dir);
    return false;
  };
  for (const dir of dirs)
    if (!(await pollUntil(() => removed(dir), { signal, maxWaitMs: 100 })))
      throw new Error(`The processes in ${dir} won't die`);
}

async function childrenOf(dir: string): Promise<string[]> {
  const entries = await readdir(dir, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(dir, name));
}

/** Says whether the cgroup is gone. */
async function removeIfEmpty(dir: string): Promise<boolean> {
  try {
    for (const child of await childrenOf(dir)) if (!(await removeIfEmpty(child))) return false;
    await rmdir(dir);
    return true;
  } catch (error) {
    unless("EBUSY", "ENOENT", "ENODEV")(error);
    return !hasCode(error, "EBUSY");
  }
}

/** Signals all that is in a cgroup and below. */
export async function killAllIn(dir: string): Promise<void> {
  try {
    for (const pid of (await readFile(join(dir, "cgroup.procs"), "utf8")).split("\n").map(Number)) kill(pid);
    for (const child of await childrenOf(dir)) await killAllIn(child);
    // Under version 1, a frozen process dies only once it is thawed.
    await set(join(dir, "freezer.state"), "THAWED").catch(unless("EINVAL"));
  } catch (error) {
    unless("ENOENT", "ENODEV")(error);
  }
}

function kill(pid: number): void {
  try {
    // The list's last line is empty, and a signal to 0 would go to our own process group.
    if (pid > 1) process.kill(pid, "SIGKILL");
  } catch (error) {
    unless("ESRCH")(error);
  }
}
