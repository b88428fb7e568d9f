import { createHmac, randomBytes } from "node:crypto";
import { readCache } from "@kilnbox/core/read-cache";
import type { ApiKey, ConsoleSessions, Identity, Keys } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { sameSecret } from "@kilnbox/model";
import { LRUCache } from "lru-cache";
import type { Actor } from "./call.ts";
import { endsAccess, type RequireActive } from "./recheck.ts";
import { adminIdentity, type Credential, isSession, SessionAccess } from "./session-access.ts";

const BEARER = /^Bearer +(kb_[0-9a-f]{32,128})$/i;
const SECRET_BYTES = 24;
/** Together under a second, which is how long a revoked key may go on working, in calls under way too. */
const MAX_AGE_MS = 700;
const WATCH_EVERY_MS = 200;
const MAX_KNOWN_KEYS = 10_000;

export class Authenticator {
  readonly sessions: SessionAccess;
  readonly #adminKeys: [string, ...string[]];
  readonly #requireActive: RequireActive;
  readonly #cache: ReturnType<typeof readCache<ApiKey>>;
  /** The secrets that have been found to be keys, however long ago. */
  readonly #known = new LRUCache<string, true>({ max: MAX_KNOWN_KEYS });
  /** By Authorization header. */
  readonly #watchers = new Map<string | undefined, Set<(error: unknown) => void>>();
  readonly #timer = setInterval(() => this.#checkWatchedKeys(), WATCH_EVERY_MS);

  /** There are several admin keys while one replaces another. */
  constructor(keys: Keys, adminKeys: [string, ...string[]], requireActive: RequireActive, sessions: ConsoleSessions) {
    this.sessions = new SessionAccess(sessions, keys, adminKeys);
    this.#adminKeys = adminKeys;
    this.#requireActive = requireActive;
    this.#cache = readCache(MAX_AGE_MS, async (secret) => {
      if (this.#isAdmin(secret))
        throw new ServiceError(
          "forbidden",
          "The admin key works only under /v1/admin. Use an organization's key, such as KILNBOX_API_KEY.",
        );
      const key = await keys.withSecret(secret);
      if (key) {
        this.#known.set(secret, true);
        return key;
      }
      throw new ServiceError(
        "unauthenticated",
        "This cluster doesn't know that key. Check KILNBOX_API_KEY and KILNBOX_URL.",
      );
    });
  }

  async key(header: string | undefined): Promise<Credential> {
    const key = await (header && isSession(header)
      ? this.#noting(header, this.sessions.credential(header))
      : this.#cache.memo(secretIn(header)));
    if (key.revokedAt)
      throw new ServiceError("unauthenticated", `This key was revoked at ${key.revokedAt}. Use another.`);
    if (key.expiresAt && Date.parse(key.expiresAt) <= Date.now())
      throw new ServiceError("unauthenticated", `This key expired at ${key.expiresAt}. Use another.`);
    await this.#requireActive(key.orgId);
    return key;
  }

  /** Whether the header has a key that this gateway has never seen, so that checking it costs a query whoever sent it. */
  isUnknown(header: string | undefined): boolean {
    if (header && isSession(header)) return !this.#known.has(header);
    const secret = BEARER.exec(header ?? "")?.[1];
    return secret !== undefined && !this.#known.has(secret) && !this.#isAdmin(secret);
  }

  async admin(header: string | undefined): Promise<Actor> {
    if (header && isSession(header)) return this.#noting(header, this.sessions.operator(header));
    if (this.#isAdmin(secretIn(header))) return { actorType: "admin" };
    await this.key(header);
    throw new ServiceError("forbidden", "Only the admin key works under /v1/admin. Use KILNBOX_ADMIN_KEY.");
  }

  /** Who a session is for if it comes from this key, which may be the admin key. */
  async identify(header: string | undefined): Promise<Identity> {
    const secret = secretIn(header);
    if (this.#isAdmin(secret)) return adminIdentity(secret);
    const { orgId, id } = await this.key(header);
    return { kind: "key", orgId, keyId: id };
  }

  /** Says when the key has been revoked or has expired, for a call that may outlast it. */
  watch(header: string | undefined, ended: (error: unknown) => void): Disposable {
    const watchers = this.#watchers.get(header) ?? new Set();
    this.#watchers.set(header, watchers.add(ended));
    return {
      [Symbol.dispose]: () => {
        if (watchers.delete(ended) && watchers.size === 0) this.#watchers.delete(header);
      },
    };
  }

  changed(): void {
    this.#cache.clear();
  }

  /** Secrets aren't stored, so a repeated request can be given the same one only by deriving it again from a seed. */
  newSecret(seed: string | undefined): string {
    const bytes =
      seed === undefined ? randomBytes(SECRET_BYTES) : createHmac("sha256", this.#adminKeys[0]).update(seed).digest();
    return `kb_${bytes.toString("hex", 0, SECRET_BYTES)}`;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #noting<T>(header: string, check: Promise<T>): Promise<T> {
    const found = await check;
    this.#known.set(header, true);
    return found;
  }

  #isAdmin(secret: string): boolean {
    return this.#adminKeys.some((key) => sameSecret(secret, key));
  }

  #checkWatchedKeys(): void {
    for (const [header, watchers] of this.#watchers)
      this.key(header).catch((error: unknown) => {
        if (endsAccess(error)) for (const ended of watchers) ended(error);
      });
  }
}

function secretIn(header: string | undefined): string {
  const secret = BEARER.exec(header ?? "")?.[1];
  if (secret) return secret;
  throw new ServiceError(
    "unauthenticated",
    "Send a key as `Authorization: Bearer kb_...`. `kilnbox env` prints a local cluster's.",
  );
}
