export * from "./egress-rule.ts";
export * from "./ids.ts";
export * from "./limits.ts";
export * from "./node.ts";
export * from "./sandbox.ts";
export * from "./settings.ts";
export * from "./snapshot.ts";
