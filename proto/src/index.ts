export * from "./gen/kilnbox/node/v1/events.ts";
export * from "./gen/kilnbox/node/v1/node.ts";
