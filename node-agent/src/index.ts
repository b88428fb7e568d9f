export { joinFleet } from "./cluster/membership.ts";
export { eraseNode, type ReclaimMode, reclaimNode } from "./cluster/reclaim.ts";
export type { NodeConfig } from "./config.ts";
export { Channel } from "./guest-client/channel.ts";
export { Guest } from "./guest-client/guest.ts";
export { startNode } from "./main.ts";
export { Qmp } from "./runtimes/microvm/disks/qmp.ts";
