import type { Acceleration, Shape, Start } from "@kilnbox/model";
import type { Guest } from "../channel/guest.ts";
import type { Image } from "../host/assets.ts";
import type { Plot } from "../plots.ts";

/** The socket in a plot's folder at which its guest agent answers, whichever driver started it. */
export const CHANNEL_SOCKET = "channel";

/** All that can be made ahead for one shape. */
export interface Blueprint {
  /** How a sandbox starts from it, for the request that prepared it. */
  start: Exclude<Start, "pool">;
  /** For the plot's cgroup: the sandbox's own, plus what the driver needs around it. */
  limits: { memoryMb: number; tasks: number };
  /** Variables for every command, under the image's. */
  env: Record<string, string>;
  /** Starts a guest that is set up, and has its network if the plot has one. */
  launch(plot: Plot): Promise<Guest>;
}

/**
 * A way to run sandboxes. A driver only starts them. All that it starts lives in the plot's cgroup, folder and
 * namespaces, so they are reattached and removed in one way, by an agent that need not know what started them.
 */
export interface Driver {
  readonly acceleration: Acceleration;
  prepare(shape: Shape, image: Image): Promise<Blueprint>;
}
