import { createHmac, randomBytes } from "node:crypto";
import type { Accounts, Organization } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { sameSecret } from "@kilnbox/transport";

const BEARER = /^Bearer +(kb_[0-9a-f]{32,128})$/i;
const SECRET_BYTES = 24;
/** Keeps SQL off the usual request, and bounds how long a change to a key or a quota takes to hold. */
const CACHE_MS = 1000;
const MAX_CACHED = 10_000;

export class Authenticator {
  readonly #accounts: Accounts;
  readonly #adminKey: string;
  readonly #cache = new Map<string, { org: Organization; untilMs: number }>();

  constructor(accounts: Accounts, adminKey: string) {
    this.#accounts = accounts;
    this.#adminKey = adminKey;
  }

  async organization(header: string | undefined): Promise<Organization> {
    const secret = secretIn(header);
    const cached = this.#cache.get(secret);
    if (cached && performance.now() < cached.untilMs) return cached.org;
    if (sameSecret(secret, this.#adminKey)) {
      throw new ServiceError(
        "forbidden",
        "The admin key works only under /v1/admin. Use an organization's key, such as KILNBOX_API_KEY.",
      );
    }
    const org = await this.#accounts.ownerOfKey(secret);
    if (!org)
      throw new ServiceError(
        "unauthenticated",
        "This cluster doesn't know that key. Check KILNBOX_API_KEY and KILNBOX_URL.",
      );
    if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
    this.#cache.set(secret, { org, untilMs: performance.now() + CACHE_MS });
    return org;
  }

  async admin(header: string | undefined): Promise<void> {
    if (sameSecret(secretIn(header), this.#adminKey)) return;
    await this.organization(header);
    throw new ServiceError("forbidden", "Only the admin key works under /v1/admin. Use KILNBOX_ADMIN_KEY.");
  }

  /** Secrets aren't stored, so a repeated request can be given the same one only by deriving it again from a seed. */
  newSecret(seed: string | undefined): string {
    const bytes =
      seed === undefined ? randomBytes(SECRET_BYTES) : createHmac("sha256", this.#adminKey).update(seed).digest();
    return `kb_${bytes.toString("hex", 0, SECRET_BYTES)}`;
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
