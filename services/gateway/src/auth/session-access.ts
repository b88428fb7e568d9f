import { readCache } from "@kilnbox/core/read-cache";
import type { ApiKey, ConsoleSession, ConsoleSessions, Identity, Keys } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { derivedId, fingerprint } from "@kilnbox/model";
import type { Actor } from "./call.ts";
import { SCOPES_OF } from "./roles.ts";

// A session needs two secrets. The cookie is HttpOnly, so no script can take it. But browsers send a cookie to every port of its host,
// and a sandbox can be behind one of those. The token is in the page's storage, which is its origin's alone, and is sent as a header.

const CREDENTIAL = /^Bearer session\.([0-9a-f]{48})\.(\w{0,40})((?: [0-9a-f]{48})*)$/;
const MAX_AGE_MS = 700;

/** A key, or what a session has in place of one. */
export type Credential = ApiKey & { actor?: Actor };

export const isSession = (authorization = ""): boolean => authorization.startsWith("Bearer session.");

export const isOperator = (identity: Identity): boolean =>
  identity.kind === "admin" || (identity.kind === "person" && identity.operator);

export const adminIdentity = (adminKey: string): Identity => ({ kind: "admin", fingerprint: fingerprint(adminKey) });

export function actorOf(identity: Identity, { asOperator = false } = {}): Actor {
  if (identity.kind === "key") return { actorType: "key", actorId: identity.keyId, orgId: identity.orgId };
  if (identity.kind === "admin") return { actorType: "admin" };
  return { actorType: asOperator ? "admin" : "person", actorId: identity.name };
}

const ended = (): ServiceError => new ServiceError("unauthenticated", "Your session has ended. Sign in again.");

/** Checks `Bearer session.TOKEN.ORG`, with the request's session cookies after it. */
export class SessionAccess {
  readonly records: ConsoleSessions;
  readonly #cache: ReturnType<typeof readCache<ConsoleSession & { key?: ApiKey }>>;

  constructor(records: ConsoleSessions, keys: Keys, adminKeys: string[]) {
    this.records = records;
    this.#cache = readCache(MAX_AGE_MS, async (authorization) => {
      const [, token = "", , cookies = ""] = CREDENTIAL.exec(authorization) ?? [];
      const session = await records.find(token, cookies.split(" "));
      if (!session) throw ended();
      const { identity } = session;
      if (identity.kind === "admin" && !adminKeys.some((key) => fingerprint(key) === identity.fingerprint))
        throw ended();
      if (identity.kind !== "key") return session;
      const key = await keys.get(identity.orgId, identity.keyId);
      if (!key || key.revokedAt || Date.parse(key.expiresAt ?? "") <= Date.now()) throw ended();
      return { ...session, key };
    });
  }

  session(authorization: string): Promise<ConsoleSession & { key?: ApiKey }> {
    return this.#cache.memo(authorization);
  }

  /** For the organization that the header names. */
  async credential(authorization: string): Promise<Credential> {
    const [{ identity, key, createdMs }, orgId = ""] = [
      await this.session(authorization),
      CREDENTIAL.exec(authorization)?.[2],
    ];
    if (key?.orgId === orgId) return key;
    const own = identity.kind === "person" && Object.hasOwn(identity.roles, orgId) ? identity.roles[orgId] : undefined;
    const role = isOperator(identity) ? "admin" : own;
    if (!role) throw new ServiceError("forbidden", "You aren't a member of this organization. Ask its admin.");
    return {
      // The same in each of a person's sessions, since usage belongs to it.
      id: identity.kind === "person" ? identity.id : derivedId("k", "admin"),
      ...{ orgId, name: "console", scopes: SCOPES_OF[role], createdAt: new Date(createdMs).toISOString() },
      ...{ parentId: null, expiresAt: null, revokedAt: null, lastUsedAt: null },
      actor: { ...actorOf(identity, { asOperator: !own }), orgId },
    };
  }

  async operator(authorization: string): Promise<Actor> {
    const { identity } = await this.session(authorization);
    if (isOperator(identity)) return actorOf(identity, { asOperator: true });
    throw new ServiceError("forbidden", "This is for the cluster's operator. Sign in as one, or with the admin key.");
  }

  async end(id: string): Promise<void> {
    await this.records.remove(id);
    this.#cache.clear();
  }
}
