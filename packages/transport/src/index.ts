export { Bus, type BusOptions } from "./bus.ts";
export { endToEnd, forward, hasBody, splice } from "./forward.ts";
export type { Delivery, LedgerBus } from "./ledger-bus.ts";
export { callOptions, type NodeClient, NodeClients } from "./node-clients.ts";
export { type NodeHandlers, type NodeServer, serveNode } from "./node-server.ts";
export { sameSecret } from "./secret.ts";
export { isUpgrade, routeUpgrades } from "./upgrades.ts";
export { CLOSED, PrivateAddress, Upstream } from "./upstream.ts";
