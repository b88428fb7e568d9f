export { Admin } from "./admin.ts";
export type { CommandOptions, CommandResult, Commands, StartOptions } from "./commands.ts";
export { KilnboxError } from "./error.ts";
export type { FileContent, FileOptions, Files } from "./files.ts";
export type { CallOptions, ConnectionOptions } from "./http.ts";
export type { OutputEvent, Process } from "./process.ts";
export { Sandbox } from "./sandbox.ts";
export type * from "./types.ts";
