import type { Account, ApiKey, Organization } from "@kilnbox/database";
import type { Trace } from "@kilnbox/telemetry";

/** Of a key, or of a person in the console. */
export type Rights = Pick<ApiKey, "id" | "scopes" | "expiresAt">;

/** Who asks, and in which request. Use cases take this and know nothing of HTTP. */
export interface Caller {
  org: Pick<Organization, "id">;
  /** The key on whose authority it acts, which for a signed URL is the one that made it. */
  key?: Pick<ApiKey, "id"> | undefined;
  /** Its calls into a sandbox neither wake it nor count as activity. */
  passive?: boolean;
  trace: Trace;
  /** Aborts when the caller has gone. */
  signal: AbortSignal;
  idempotencyKey: string | undefined;
}

/** A caller who manages an organization. With no key, it is the operator. */
export interface Manager extends Caller {
  org: Organization;
  account: Account;
  key?: Rights;
}

/** A caller with an API key, and not merely a signed URL. */
export interface Tenant extends Manager {
  key: Rights;
  /** Is told the ids of the sandboxes that the call has asked nodes to start. */
  onLaunch?: (ids: string[]) => void;
}
