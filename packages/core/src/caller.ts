import type { Account, ApiKey, Organization } from "@kilnbox/database";
import type { Trace } from "@kilnbox/telemetry";

/** Who asks, and in which request. Use cases take this and know nothing of HTTP. */
export interface Caller {
  org: Pick<Organization, "id">;
  /** The key on whose authority it acts, which for a signed URL is the one that made it. */
  key?: Pick<ApiKey, "id"> | undefined;
  trace: Trace;
  /** Aborts when the caller has gone. */
  signal: AbortSignal;
  idempotencyKey: string | undefined;
}

/** A caller who manages an organization. With no key, it is the operator. */
export interface Manager extends Caller {
  org: Organization;
  account: Account;
  key?: ApiKey;
}

/** A caller with an API key, and not merely a signed URL. */
export interface Tenant extends Manager {
  key: ApiKey;
  /** Is told the ids of the sandboxes that the call has asked nodes to start. */
  onLaunch?: (ids: string[]) => void;
}
