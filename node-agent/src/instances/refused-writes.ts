import type { InstanceHandle, Runtime } from "../runtimes/runtime.ts";

const RETRY_EVERY_MS = 1000;

/**
 * A guest that waits for space stops at a write that the host's disk refuses, and stays stopped. The node's watch on its disk
 * knows only sandboxes that have started. So until this is disposed of, the guest is told every second to try the write again.
 */
export function retryRefusedWrites({ capabilities }: Runtime, handle: InstanceHandle): Disposable | undefined {
  if (!capabilities.waitsForSpace) return undefined;
  const retry = async (): Promise<void> => {
    if ((await handle.checkDisk({ flush: false })) === "waiting") await handle.resume();
  };
  // A guest that can't be asked fails its start, which says why.
  const timer = setInterval(() => void retry().catch(() => {}), RETRY_EVERY_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
