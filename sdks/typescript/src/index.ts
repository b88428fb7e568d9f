export { Account } from "./account.ts";
export type * from "./account-types.ts";
export { Admin } from "./admin.ts";
export type * from "./agents.ts";
export { type BatchOptions, mapSandboxes, type Outcome } from "./batch.ts";
export type * from "./browser.ts";
export type {
  Chart,
  ChartAxis,
  CodeContext,
  CodeOptions,
  CodeResult,
  ContextOptions,
  Contexts,
  Language,
  RichResult,
} from "./code.ts";
export type * from "./commands.ts";
export type * from "./desktop.ts";
export { KilnboxError } from "./error.ts";
export type * from "./files.ts";
export type * from "./git.ts";
export type { CallOptions, ConnectionOptions } from "./http.ts";
export type * from "./image-types.ts";
export { BuildError, Images } from "./images.ts";
export type { ListeningPort, Ports } from "./ports.ts";
export type { OutputEvent, OutputOptions, Process } from "./process.ts";
export type * from "./recordings.ts";
export { Sandbox } from "./sandbox.ts";
export { type SecretInfo, Secrets } from "./secrets.ts";
export { Snapshots } from "./snapshots.ts";
export { type SshKeyInfo, type SshKeySettings, SshKeys, type SshServerInfo } from "./ssh-keys.ts";
export type { Terminals } from "./terminals.ts";
export type { OutputCallbacks } from "./transcript.ts";
export type * from "./types.ts";
export { type VolumeInfo, Volumes, type VolumeUser } from "./volumes.ts";
export type { Workspace } from "./workspace.ts";
