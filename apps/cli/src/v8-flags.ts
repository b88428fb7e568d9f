import { setFlagsFromString } from "node:v8";

/** V8 counts passing buffers against a small heap's limit, and would collect the whole heap for every few megabytes of a file. */
const ROOMY_HEAP = "--heap-growing-percent=200";
/** Node 20 has only a plain compiler below its best one, so requests are slow until the best has had its turn. */
const OPTIMIZE_SOON = "--interrupt-budget=30000";
/** Code that runs once a second would otherwise be interpreted for minutes, and be dropped again in a quiet spell. */
const COMPILE_AT_ONCE = "--always-sparkplug --no-lazy-feedback-allocation --no-flush-bytecode";

/** Call it before the service's modules are loaded. Only the services that a call waits for trade memory for speed. */
export function tuneV8(service: string): void {
  setFlagsFromString(ROOMY_HEAP);
  if (!process.versions.node.startsWith("20.")) return;
  setFlagsFromString(OPTIMIZE_SOON);
  if (service === "gateway" || service === "node") setFlagsFromString(COMPILE_AT_ONCE);
}
