import type { NodeHandlers } from "@kilnbox/transport";
import type { Sandboxes } from "../sandbox/sandboxes.ts";
import type { Snapshots } from "../snapshots.ts";
import type { UsageRecorder } from "../usage/recorder.ts";
import { codeHandlers } from "./code.ts";
import { fileHandlers } from "./files.ts";
import { lifecycleHandlers } from "./lifecycle.ts";
import { moveHandlers } from "./moves.ts";
import { networkHandlers } from "./network.ts";
import { processHandlers } from "./processes.ts";
import { snapshotHandlers } from "./snapshots.ts";

export function nodeHandlers(sandboxes: Sandboxes, snapshots: Snapshots, usage: UsageRecorder): NodeHandlers {
  return {
    ...lifecycleHandlers(sandboxes, snapshots, usage),
    ...snapshotHandlers(sandboxes, snapshots),
    ...moveHandlers(sandboxes, snapshots),
    ...processHandlers(sandboxes),
    ...fileHandlers(sandboxes),
    ...codeHandlers(sandboxes),
    ...networkHandlers(sandboxes),
  };
}
