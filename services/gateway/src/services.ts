import type { Accounts, Organization, SecretStore } from "@kilnbox/database";
import type { Directory } from "@kilnbox/directory";
import type { Logger, Trace } from "@kilnbox/telemetry";
import type { NodeClients } from "@kilnbox/transport";
import type { Authenticator } from "./http/authenticator.ts";
import type { Origins } from "./http/origins.ts";
import type { SignedUrls } from "./signed-urls.ts";

export interface Services {
  accounts: Accounts;
  authenticator: Authenticator;
  signedUrls: SignedUrls;
  origins: Origins;
  secrets: SecretStore;
  directory: Directory;
  nodes: NodeClients;
  log: Logger;
}

/** Who asks, and in which request. Use cases take this and know nothing of HTTP. */
export interface Caller {
  org: Pick<Organization, "id">;
  trace: Trace;
  /** Aborts when the caller has gone. */
  signal: AbortSignal;
  idempotencyKey: string | undefined;
}

/** A caller with an API key, and not merely a signed URL. */
export interface Tenant extends Caller {
  org: Organization;
}
