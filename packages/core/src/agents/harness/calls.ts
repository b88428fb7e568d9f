import type { AgentSessionRequest } from "@kilnbox/api-schema/agent";

// What a gateway asks of the harness. A harness outlives upgrades of the gateway, so add to these and change none.

/** Unlike /run, /dev is empty after a boot on every runtime, so no call waits at the socket of a harness that is gone. */
export const RUN_DIR = "/dev/.kilnbox-agents";

/** What a command would get if it ran as the session's user. */
export interface Account {
  uid: string;
  gid: string;
  groups: string;
  cwd: string;
  env: Record<string, string>;
}

export interface Identity {
  id: string;
  fingerprint: string;
}

export type HarnessCall =
  | { call: "agents" | "sessions" }
  | { call: "start"; identity: Identity; request: AgentSessionRequest; account: Account }
  | { call: "get" | "delete" | "cancel"; id: string }
  | { call: "prompt"; id: string; identity: Identity; text: string }
  | { call: "answer"; id: string; permissionId: string; allow: boolean }
  | { call: "events"; id: string; offset: number; follow: boolean };
