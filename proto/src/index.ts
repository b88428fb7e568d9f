export * from "./gen/kilnbox/node/v1/code.ts";
export * from "./gen/kilnbox/node/v1/events.ts";
export * from "./gen/kilnbox/node/v1/files.ts";
export * from "./gen/kilnbox/node/v1/lifecycle.ts";
export * from "./gen/kilnbox/node/v1/network.ts";
export * from "./gen/kilnbox/node/v1/node.ts";
export * from "./gen/kilnbox/node/v1/processes.ts";
export type { SandboxRef } from "./gen/kilnbox/node/v1/sandbox.ts";
export * from "./gen/kilnbox/node/v1/usage.ts";
