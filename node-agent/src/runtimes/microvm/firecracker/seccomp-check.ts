import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { pollUntil } from "../../../host/retry.ts";
import { callOver } from "../rust-vmm/api.ts";

const TIMEOUT_MS = 60_000;

async function filtersOf(procDir: string): Promise<number> {
  return Number(/^Seccomp_filters:\s*(\d+)/m.exec(await readFile(`${procDir}/status`, "latin1"))?.[1]);
}

/**
 * Only Firecracker's release builds have a filter, and nothing that it prints tells them from others. Its API thread has put the filter
 * on by the time that it answers, and that takes no KVM.
 */
export async function hasSeccomp(program: string): Promise<boolean> {
  const dir = await mkdtemp("/tmp/kilnbox-vmm-");
  await using _dir = { [Symbol.asyncDispose]: () => rm(dir, { recursive: true }) };
  const socket = join(dir, "api");
  const child = spawn(program, ["--api-sock", socket], { stdio: "ignore" });
  using _child = { [Symbol.dispose]: () => void child.kill("SIGKILL") };
  async function answers(): Promise<boolean> {
    if (child.exitCode !== null || child.signalCode !== null)
      throw new Error(`${program} ended as soon as it was started.`);
    return existsSync(socket) && callOver(connect(socket), "GET", "/").then(Boolean, () => false);
  }
  if (!(await pollUntil(answers, { signal: AbortSignal.timeout(TIMEOUT_MS), maxWaitMs: 50 })))
    throw new Error(`${program} was started, and never answered on its API socket.`);
  const threads = await readdir(`/proc/${child.pid}/task`);
  const counts = await Promise.all(threads.map((id) => filtersOf(`/proc/${child.pid}/task/${id}`)));
  // This process may be under a filter too, which its child inherits.
  return Math.max(...counts) > (await filtersOf("/proc/self"));
}
