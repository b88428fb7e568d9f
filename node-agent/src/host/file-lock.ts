import { spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";

const HELD_ELSEWHERE = 75;

/**
 * Takes an exclusive flock, waiting for up to `waitMs`. The lock belongs to our descriptor and not to the program that
 * takes it for us, so the kernel frees it however this process ends. Keep a reference to it: the collector closes files.
 */
export async function tryLock(path: string, waitMs = 0): Promise<AsyncDisposable | undefined> {
  const file = await open(path, "a", 0o600);
  try {
    const args = ["--wait", String(waitMs / 1000), "--conflict-exit-code", String(HELD_ELSEWHERE), "3"];
    const [code] = await once(spawn("flock", args, { stdio: ["ignore", "ignore", "inherit", file.fd] }), "exit");
    if (code === 0) return { [Symbol.asyncDispose]: () => file.close() };
    if (code !== HELD_ELSEWHERE) throw new Error(`flock failed on ${path} with exit code ${code}`);
  } catch (error) {
    await file.close();
    throw error;
  }
  await file.close();
  return undefined;
}
