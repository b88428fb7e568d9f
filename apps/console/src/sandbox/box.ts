import type { Sandbox, SandboxInfo } from "@kilnbox/sdk";

/** What each tab of a sandbox's page is given. */
export interface Box {
  info: SandboxInfo;
  /** For reading. Its calls neither wake the sandbox nor keep it awake. */
  look: Sandbox;
  /** For what the person does. */
  use: Sandbox;
  /** Of this tab. */
  path: string;
}
