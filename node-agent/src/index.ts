export { Channel } from "./channel/channel.ts";
export { Guest } from "./channel/guest.ts";
export type { NodeConfig } from "./config.ts";
export { startNode } from "./node.ts";
export { reclaimNode } from "./reclaim.ts";
