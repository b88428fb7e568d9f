import type { Account, ApiKey, Keys, Organization, SecretStore } from "@kilnbox/database";
import type { Directory } from "@kilnbox/directory";
import type { Ledger } from "@kilnbox/ledger";
import type { Logger, Trace } from "@kilnbox/telemetry";
import type { NodeClients } from "@kilnbox/transport";
import type { Origins } from "./http/origins.ts";
import type { SignedUrls } from "./signed-urls.ts";
import type { Accounts } from "./tenants/accounts.ts";
import type { AuditTrail } from "./tenants/audit-trail.ts";
import type { Authenticator } from "./tenants/authenticator.ts";

export interface Services {
  accounts: Accounts;
  keys: Keys;
  authenticator: Authenticator;
  audit: AuditTrail;
  ledger: Ledger;
  signedUrls: SignedUrls;
  origins: Origins;
  secrets: SecretStore;
  directory: Directory;
  nodes: NodeClients;
  operatorName: string;
  webhookSecret(id: string): Buffer;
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

/** One who looks after an organization: with a key of its own, or with none, the operator. */
export interface Steward extends Caller {
  org: Organization;
  account: Account;
  key?: ApiKey;
}

/** A caller with an API key, and not merely a signed URL. */
export interface Tenant extends Steward {
  key: ApiKey;
}
