export { endToEnd, forward, hasBody, splice } from "./forward.ts";
export { joinMessages } from "./messages.ts";
export { joinWebSocket } from "./tunnel.ts";
export { isUpgrade, routeUpgrades } from "./upgrades.ts";
