export { Channel } from "./channel/channel.ts";
export { Guest } from "./channel/guest.ts";
export type { NodeConfig } from "./config.ts";
export { Qmp } from "./drivers/microvm/qmp.ts";
export { joinFleet } from "./membership.ts";
export { startNode } from "./node.ts";
export { eraseNode, type ReclaimMode, reclaimNode } from "./reclaim.ts";
