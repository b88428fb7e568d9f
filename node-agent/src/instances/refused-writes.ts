import type { InstanceHandle, Runtime } from "../runtimes/runtime.ts";

const RETRY_EVERY_MS = 1000;

/**
 * A guest that waits for space stops at a write that the host's disk refuses, and stays stopped. The node's watch on its disk
 * knows only sandboxes that have started. So until this is disposed of, the guest is told every second to try the write again.
 * Dispose of it before suspending the guest, which it would otherwise set running.
 */
export function retryRefusedWrites({ capabilities }: Runtime, handle: InstanceHandle): Disposable | undefined {
  if (!capabilities.waitsForSpace) return undefined;
  let disposed = false;
  const retry = async (): Promise<void> => {
    // A guest that can't be asked fails its start, which says why.
    const state = await handle.checkDisk({ flush: false }).catch(() => undefined);
    if (state === "waiting" && !disposed) await handle.resume().catch(() => {});
    // Only one question at a time. A busy VMM lets few connections wait, and the start needs one too.
    if (!disposed) timer.refresh();
  };
  const timer = setTimeout(retry, RETRY_EVERY_MS);
  return {
    [Symbol.dispose]: () => {
      disposed = true;
      clearTimeout(timer);
    },
  };
}
