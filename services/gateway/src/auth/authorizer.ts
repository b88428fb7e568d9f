import type { Accounts } from "@kilnbox/core/accounts";
import type { Tenant } from "@kilnbox/core/caller";
import type { Directory, Entry } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { hasEnded, hasScope } from "@kilnbox/model";
import type { AuditTrail } from "./audit-trail.ts";
import type { Authenticator } from "./authenticator.ts";
import type { Call } from "./call.ts";
import { E2B_URL_ID, type E2bTokens } from "./e2b-tokens.ts";
import type { KeylessLimits } from "./keyless-limits.ts";
import { recheck } from "./recheck.ts";
import { isSession } from "./session-access.ts";
import type { SignedUrls } from "./signed-urls.ts";
import type { Claims, E2bGrant, UrlGrant, UrlKind } from "./tokens.ts";

export interface AuthorizerServices {
  accounts: Pick<Accounts, "get" | "requireRate">;
  audit: Pick<AuditTrail, "noteUse">;
  authenticator: Authenticator;
  directory: Directory;
  e2bTokens: E2bTokens;
  keyless: KeylessLimits;
  signedUrls: SignedUrls;
}

/** What a front end adds to these to make a `Tenant` is its signal and its idempotency key. */
export type KeyHolder = Pick<Tenant, "org" | "account" | "key" | "trace" | "onLaunch">;

/**
 * Decides whether a call may go ahead, the same way for every front end. Each method checks one kind of credential, names the
 * call's actor, counts the call against its organization's rate limit, and throws if the call is refused.
 */
export class Authorizer {
  readonly #services: AuthorizerServices;

  constructor(services: AuthorizerServices) {
    this.#services = services;
  }

  /** `authorization` is `Bearer KEY`. */
  async admitKey(call: Call, authorization: string | undefined): Promise<KeyHolder> {
    const [{ authenticator, accounts, audit }, { trace, operation, onLaunch }] = [this.#services, call];
    const key = await this.#authenticate(call, authorization, () => authenticator.key(authorization));
    call.actor = key.actor ?? { actorType: "key", actorId: key.id, orgId: key.orgId };
    audit.noteUse(key.id);
    const account = await accounts.get(key.orgId);
    await accounts.requireRate(account, "maxRequestsPerMinute", 1, trace).catch((error: unknown) => {
      // Rates are counted in Redis, and a key must be revocable while Redis is away.
      if (operation.id !== "revokeKey" || !hasCode(error, "unavailable")) throw error;
    });
    const { scope = "sandboxes:write" } = operation;
    if (scope !== "any" && !hasScope(key.scopes, scope))
      throw new ServiceError(
        "forbidden",
        key.actor
          ? `Your role lacks the scope ${scope}. Ask for a role that has it.`
          : `This key lacks the scope ${scope}. Use a key that has it.`,
      );
    return { org: account.org, account, key, trace, onLaunch };
  }

  /** Says when the key is revoked or expires, so that a call under way can be ended. */
  watchKey(call: Call, authorization: string | undefined, ended: (error: unknown) => void): Disposable | undefined {
    // A key may revoke itself, and is then still answered.
    return call.operation.id === "revokeKey" ? undefined : this.#services.authenticator.watch(authorization, ended);
  }

  async admitAdmin(call: Call, authorization: string | undefined): Promise<void> {
    call.actor = await this.#authenticate(call, authorization, () => this.#services.authenticator.admin(authorization));
  }

  /** Says when an operator's session has ended. The admin key itself ends only with the gateway. */
  watchAdmin(call: Call, authorization: string | undefined, ended: (error: unknown) => void): Disposable | undefined {
    if (!isSession(authorization) || call.operation.id === "revokeSession") return undefined;
    return recheck(() => this.#services.authenticator.admin(authorization), ended);
  }

  async admitSignedUrl<Kind extends UrlKind>(call: Call, kind: Kind, token: string): Promise<Claims[Kind]> {
    const grant = await this.#services.signedUrls.verify(kind, token, call.address);
    await this.#admitToSandbox(call, grant);
    return grant;
  }

  /** For a token whose signature has been checked. Gives its sandbox. */
  async admitE2bToken(call: Call, grant: E2bGrant): Promise<Entry> {
    const [{ directory, e2bTokens }, { sandboxId }] = [this.#services, grant];
    const entry = await directory.sandboxes.getAnyones(sandboxId);
    await e2bTokens.requireValid(grant, entry?.spec.orgId);
    if (!entry || hasEnded(entry.status))
      throw new ServiceError("not_running", "It was killed, or has reached its timeout.");
    await this.#admitToSandbox(call, { orgId: entry.spec.orgId, sandboxId, urlId: E2B_URL_ID });
    return entry;
  }

  async #admitToSandbox(call: Call, { orgId, sandboxId, urlId }: Omit<UrlGrant, "expiresAtMs">): Promise<void> {
    const { accounts } = this.#services;
    call.actor = { actorType: "controlUrl", actorId: urlId, orgId, sandboxId };
    await accounts.requireRate(await accounts.get(orgId), "maxRequestsPerMinute", 1, call.trace);
  }

  #authenticate<T>({ address }: Call, authorization: string | undefined, check: () => Promise<T>): Promise<T> {
    const { authenticator, keyless } = this.#services;
    return authenticator.isUnknown(authorization) ? keyless.lookUp(address, check) : check();
  }
}
