import type { NodeHandlers } from "@kilnbox/transport";
import type { ImageMaker } from "../images/image-maker.ts";
import type { Images } from "../images/images.ts";
import type { SandboxMetrics } from "../sandboxes/resource-use.ts";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";
import type { Snapshots } from "../snapshots/snapshots.ts";
import { codeHandlers } from "./code.ts";
import { fileHandlers } from "./files.ts";
import { imageHandlers } from "./images.ts";
import { lifecycleHandlers } from "./lifecycle.ts";
import { moveHandlers } from "./moves.ts";
import { networkHandlers } from "./network.ts";
import { processHandlers } from "./processes.ts";
import { snapshotHandlers } from "./snapshots.ts";

export function nodeHandlers(
  sandboxes: Sandboxes,
  snapshots: Snapshots,
  { imageMaker, images, metrics }: { imageMaker: ImageMaker; images: Images; metrics: SandboxMetrics },
): NodeHandlers {
  return {
    ...lifecycleHandlers(sandboxes, metrics),
    ...snapshotHandlers(sandboxes, snapshots),
    ...moveHandlers(sandboxes, snapshots),
    ...imageHandlers(sandboxes, imageMaker, images),
    ...processHandlers(sandboxes),
    ...fileHandlers(sandboxes),
    ...codeHandlers(sandboxes),
    ...networkHandlers(sandboxes),
  };
}
