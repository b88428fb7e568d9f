import type { Accounts, Organization } from "@kilnbox/database";
import type { Directory } from "@kilnbox/directory";
import type { Logger, Trace } from "@kilnbox/telemetry";
import type { NodeClients } from "@kilnbox/transport";
import type { Authenticator } from "./http/authenticator.ts";

export interface Services {
  accounts: Accounts;
  authenticator: Authenticator;
  directory: Directory;
  nodes: NodeClients;
  log: Logger;
}

/** Who asks, and in which request. Use cases take this and know nothing of HTTP. */
export interface Caller {
  org: Organization;
  trace: Trace;
  /** Aborts when the caller has gone. */
  signal: AbortSignal;
  idempotencyKey: string | undefined;
}
