import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { SigningKey, UrlRecords } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import type { Logger } from "@kilnbox/telemetry";
import { LRUCache } from "lru-cache";
import pMemoize from "p-memoize";
import { requireAllowed } from "./address-ranges.ts";
import { type RequireActive, recheck } from "./recheck.ts";
import { type Claims, keyIdIn, readToken, type UrlGrant, type UrlKind, writeToken } from "./tokens.ts";

const MAX_CACHED = 10_000;
const CHECK_EVERY_MS = 1000;
const SHARE_LOAD_MS = 20;
/** A gateway that missed a rotation signs with the old key until it next reads them. */
const ROTATION_SLACK_MS = 3_600_000;

const refused = (why: string): ServiceError =>
  new ServiceError("unauthenticated", `This signed URL ${why}. Ask for a new one.`);

export class SignedUrls {
  readonly #records: UrlRecords;
  readonly #requireActive: RequireActive;
  readonly #timer: NodeJS.Timeout;
  /** The URLs that were seen a moment ago not to be revoked. A page loads many files, and each needn't cost a query. */
  readonly #valid = new LRUCache<string, true>({ max: MAX_CACHED, ttl: CHECK_EVERY_MS / 2, ttlResolution: 0 });
  readonly #revoked = new LRUCache<string, true>({ max: MAX_CACHED });
  /** Tokens whose signatures have been checked. */
  readonly #genuine: { [Each in UrlKind]: LRUCache<string, Claims[Each]> } = {
    control: new LRUCache({ max: MAX_CACHED }),
    preview: new LRUCache({ max: MAX_CACHED }),
    desktop: new LRUCache({ max: MAX_CACHED }),
    browser: new LRUCache({ max: MAX_CACHED }),
    ssh: new LRUCache({ max: MAX_CACHED }),
  };
  /** Any caller can name a key that doesn't exist, so all who do so within a moment are one batch, which shares one query. */
  readonly #joinBatch = pMemoize(() => sleep(SHARE_LOAD_MS, Symbol()), { cache: false });
  readonly #loadFor = pMemoize((_batch: symbol) => this.#load(), { cache: false });
  #keys: SigningKey[] = [];

  private constructor(records: UrlRecords, requireActive: RequireActive, log: Logger) {
    this.#requireActive = requireActive;
    this.#records = records;
    // In the background, so that signing a new sandbox's URL never waits for SQL.
    this.#timer = setInterval(
      () => this.#load().catch((err: unknown) => log.warn({ err }, "signing keys could not be read")),
      CHECK_EVERY_MS,
    );
  }

  static async open(records: UrlRecords, requireActive: RequireActive, log: Logger): Promise<SignedUrls> {
    const urls = new SignedUrls(records, requireActive, log);
    await urls.#load();
    if (urls.#keys.length === 0) await urls.rotate("k0");
    return urls;
  }

  async #load(): Promise<void> {
    this.#keys = await this.#records.signingKeys();
  }

  /** Signs with a new key from now on. An old one is kept for as long as a URL that it signed can last. */
  async rotate(id: string): Promise<{ id: string; createdAt: string }> {
    await this.#records.addSigningKey({
      id,
      secret: randomBytes(32).toString("hex"),
      createdAt: new Date().toISOString(),
    });
    const keys = await this.#records.signingKeys();
    const firstOld = keys.findIndex(
      ({ createdAt }) => Date.now() - Date.parse(createdAt) > LIMITS.maxUrlTtlMs + ROTATION_SLACK_MS,
    );
    if (firstOld >= 0) await this.#records.removeSigningKeys(keys.slice(firstOld + 1).map((key) => key.id));
    await this.#load();
    return { id, createdAt: keys.find((key) => key.id === id)?.createdAt ?? "" };
  }

  sign<Each extends UrlKind>(kind: Each, grant: UrlGrant & Omit<Claims[Each], "keyId">): string;
  sign(kind: UrlKind, grant: UrlGrant): string {
    const [key] = this.#keys;
    if (!key) throw new Error("There is no signing key");
    return writeToken(kind, { ...grant, keyId: key.id }, key.secret);
  }

  /** `address` is that of the client who shows the token. */
  async verify<Each extends UrlKind>(kind: Each, token: string, address: string): Promise<Claims[Each]> {
    const grant = this.#genuine[kind].get(token) ?? (await this.#read(kind, token));
    await this.requireValid(grant);
    requireAllowed(grant.allowFrom, address);
    return grant;
  }

  async #read<Each extends UrlKind>(kind: Each, token: string): Promise<Claims[Each]> {
    const keyId = keyIdIn(kind, token);
    const findKey = (): SigningKey | undefined => this.#keys.find(({ id }) => id === keyId);
    // Another gateway may have rotated a moment ago.
    if (keyId !== undefined && !findKey()) await this.#loadFor(await this.#joinBatch());
    const key = findKey();
    const grant = key && readToken(kind, token, key.secret);
    if (!grant) throw refused("is cut short, altered, or another cluster's");
    this.#genuine[kind].set(token, grant);
    return grant;
  }

  /** For a grant whose signature has been checked, or that SQL has. */
  async requireValid({ orgId, sandboxId, urlId, expiresAtMs }: UrlGrant): Promise<void> {
    if (Date.now() >= expiresAtMs) throw refused("has expired");
    await this.#requireActive(orgId);
    const [name, start] = [`${sandboxId}.${urlId}`, performance.now()];
    if (this.#valid.has(name)) return;
    if (this.#revoked.has(name) || (await this.#records.isRevoked(sandboxId, urlId))) {
      this.#revoked.set(name, true);
      throw refused("was revoked");
    }
    this.#valid.set(name, true, { start });
  }

  /** Says when the grant has ended, for a call that may outlast it. */
  watch(grant: UrlGrant, ended: (error: unknown) => void): Disposable {
    return recheck(() => this.requireValid(grant), ended);
  }

  async revoke(orgId: string, sandboxId: string, urlId: string): Promise<void> {
    await this.#records.revoke(orgId, sandboxId, urlId);
    this.#valid.delete(`${sandboxId}.${urlId}`);
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
