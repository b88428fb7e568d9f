import { idempotencyMismatch } from "@kilnbox/api-schema/common";
import type { ApiKey, Keys } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { derivedId, fingerprint, hasScope, Scope } from "@kilnbox/model";
import type { Manager, Rights } from "./caller.ts";

export interface KeyServices {
  keys: Keys;
  authenticator: {
    /** The same seed gives the same secret. */
    newSecret(seed: string | undefined): string;
    /** Is told that a key has changed, so that the change holds on this gateway at once. */
    changed(): void;
  };
}

/** So that no key can make, or take away, more power than it has. The operator has no key, and all of it. */
function requireScopes(own: Rights | undefined, scopes: string[] | null): void {
  const held = own?.scopes ?? null;
  const lacking = Scope.options.find((scope) => hasScope(scopes, scope) && !hasScope(held, scope));
  if (lacking)
    throw new ServiceError("forbidden", `That key has the scope ${lacking}, and yours doesn't. Use one that does.`);
}

/** When a new key expires, which is no later than the key that makes it. */
export function expiryWithin(own: Rights | undefined, expiresAtMs: number | undefined): string | null {
  if (expiresAtMs === undefined) return own?.expiresAt ?? null;
  if (expiresAtMs <= Date.now())
    throw new ServiceError("invalid_request", "That expiresAt has passed. Give a time to come.");
  if (own?.expiresAt && expiresAtMs > Date.parse(own.expiresAt))
    throw new ServiceError(
      "forbidden",
      `A key can't outlast the one that makes it. Give an expiresAt of ${own.expiresAt} or earlier.`,
    );
  return new Date(expiresAtMs).toISOString();
}

/** The scopes and the expiry that aren't given are those of the caller's key. */
export async function createKey(
  { keys, authenticator }: KeyServices,
  { org, key: own, idempotencyKey }: Manager,
  { name, scopes, expiresAtMs }: { name: string; scopes?: Scope[]; expiresAtMs?: number },
): Promise<ApiKey & { secret: string }> {
  const wanted = {
    name,
    scopes: scopes ? [...new Set(scopes)] : (own?.scopes ?? null),
    expiresAt: expiryWithin(own, expiresAtMs),
  };
  requireScopes(own, wanted.scopes);
  const secret = authenticator.newSecret(idempotencyKey && `${org.id}/${own?.id ?? ""}/${idempotencyKey}`);
  const key = await keys.add({ id: derivedId("k", secret), orgId: org.id, parentId: own?.id, ...wanted }, secret);
  if (fingerprint({ ...key, ...wanted }) !== fingerprint(key)) throw idempotencyMismatch();
  return { ...key, secret };
}

/** Gives the ids of the keys that it has revoked. A key never has more scopes than its maker, so the caller may revoke them all. */
export async function revokeKey(
  { keys, authenticator }: KeyServices,
  { org, key: own }: Manager,
  id: string,
  { cascade = false } = {},
): Promise<Set<string>> {
  const key = await keys.get(org.id, id);
  if (!key)
    throw new ServiceError("not_found", "The organization has no key with that id. List them to see which there are.");
  requireScopes(own, key.scopes);
  await keys.revoke(key.id);
  const revoked = cascade ? await keys.revokeWithDescendants(org.id, key.id) : new Set([key.id]);
  authenticator.changed();
  return revoked;
}
