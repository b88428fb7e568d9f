import { type CallOptions, type ConnectionOptions, Sandbox, type SandboxSettings } from "@kilnbox/sdk";
import type { DesktopToolSandbox, SearchToolSandbox, ToolSandbox } from "@kilnbox/sdk/tools";

export interface McpSandbox extends ToolSandbox, DesktopToolSandbox {
  files: ToolSandbox["files"] & SearchToolSandbox["files"];
  fork(options: CallOptions & { count: number }): Promise<{ id: string }[]>;
  kill(options: CallOptions): Promise<void>;
}

/** What the server's tools work on. On stdio that is the SDK, and in a gateway it is the gateway's own use cases. */
export interface McpSandboxes {
  create(settings: SandboxSettings & CallOptions): Promise<{ id: string }>;
  /** Fails unless the caller has such a sandbox. */
  connect(id: string, options: CallOptions): Promise<McpSandbox>;
}

export const sandboxesAt = (connection: ConnectionOptions): McpSandboxes => ({
  create: (settings) => Sandbox.create({ ...connection, ...settings }),
  connect: (id, options) => Sandbox.connect(id, { ...connection, ...options }),
});
