import { readCache } from "@kilnbox/core/read-cache";
import type { E2bTokenVersions } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { endsAccess, type RequireActive } from "./recheck.ts";
import { type E2bGrant, readToken, writeToken } from "./tokens.ts";

/** What stands for a sandbox's tokens in the audit log, and in the route that revokes signed URLs. */
export const E2B_URL_ID = "e2b";

/** Together under a second, which is how long a revoked token may go on working, in calls under way too. */
const MAX_AGE_MS = 500;
const WATCH_EVERY_MS = 400;

type Kind = "access" | "traffic";

/** The tokens that E2B's clients hold for a sandbox. They are derived and not stored, so a create writes nothing for them. */
export class E2bTokens {
  readonly versions: E2bTokenVersions;
  readonly #secretKey: string;
  readonly #requireActive: RequireActive;
  readonly #cache = readCache(MAX_AGE_MS, (sandboxId) => this.versions.get(sandboxId));

  constructor(versions: E2bTokenVersions, secretKey: string, requireActive: RequireActive) {
    this.#requireActive = requireActive;
    this.versions = versions;
    this.#secretKey = secretKey;
  }

  issue(kind: Kind, grant: E2bGrant): string {
    return writeToken(kind, grant, this.#secretKey);
  }

  /** Gives nothing unless this cluster issued the token for this sandbox. It may have been revoked since. */
  read(kind: Kind, sandboxId: string, given: unknown): E2bGrant | undefined {
    return typeof given === "string" ? readToken(kind, given, this.#secretKey, sandboxId) : undefined;
  }

  /** A version above the cached one is valid, since another gateway can have issued it only after raising the version. */
  async requireValid({ sandboxId, version }: E2bGrant, orgId: string | undefined): Promise<void> {
    if (orgId) await this.#requireActive(orgId);
    if (version < (await this.#cache.memo(sandboxId)))
      throw new ServiceError("unauthenticated", "This token was revoked. Connect to the sandbox again for a new one.");
  }

  /** Says when the token has been revoked, for a call that may outlast it. Gives the function that stops watching. */
  watch(grant: E2bGrant, orgId: string, ended: (error: unknown) => void): () => void {
    const timer = setInterval(
      () => this.requireValid(grant, orgId).catch((error: unknown) => endsAccess(error) && ended(error)),
      WATCH_EVERY_MS,
    );
    return () => clearInterval(timer);
  }

  async revoke(orgId: string, sandboxId: string): Promise<void> {
    await this.versions.raise(orgId, sandboxId);
    this.#cache.clear();
  }
}
