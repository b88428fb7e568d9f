import { setTimeout as sleep } from "node:timers/promises";

/**
 * Gives a function to wait on. All who call it within `ms` of the first go on together, in the order of their calls. Their
 * messages then share one write, and wake the reader once.
 */
export function gatherer(ms: number): () => Promise<void> {
  let next: Promise<void> | undefined;
  return () => {
    next ??= sleep(ms).then(() => {
      next = undefined;
    });
    return next;
  };
}
