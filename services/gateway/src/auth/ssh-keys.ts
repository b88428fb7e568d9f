import { createHash, createPublicKey, randomUUID } from "node:crypto";
import { idempotencyMismatch } from "@kilnbox/api-schema/common";
import type { Tenant } from "@kilnbox/core/caller";
import { expiryWithin } from "@kilnbox/core/keys";
import { readCache } from "@kilnbox/core/read-cache";
import type { SshKey, SshKeys } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { derivedId, fingerprint, hasScope } from "@kilnbox/model";
import ssh2, { type ParsedKey } from "ssh2";
import { requireAllowed } from "./address-ranges.ts";
import type { RequireActive } from "./recheck.ts";

const MAX_AGE_MS = 500;
const MIN_RSA_BITS = 2048;

export const fingerprintOf = (blob: Buffer): string =>
  `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`;

/** As in a `.pub` file, without a comment. */
export const publicLine = (key: ParsedKey): string => `${key.type} ${key.getPublicSSH().toString("base64")}`;

function parsePublicKey(text: string): ParsedKey {
  const refused = (why: string): ServiceError => new ServiceError("invalid_request", why);
  if (/PRIVATE KEY|PuTTY-User-Key-File/.test(text))
    throw refused("That is a private key, and it wasn't stored. Give the public one, whose file ends in .pub.");
  const lines = text.trim().split(/\r?\n/);
  if (lines.length > 1 && !text.includes("BEGIN SSH2 PUBLIC KEY"))
    throw refused("That has several lines. Add one public key at a time.");
  const key = ssh2.utils.parseKey(lines.join("\n"));
  if (key instanceof Error || key.type === "ssh-dss")
    throw refused("That isn't an Ed25519, ECDSA or RSA public key. Make one with ssh-keygen, and give its .pub file.");
  const bits = key.type === "ssh-rsa" && createPublicKey(key.getPublicPEM()).asymmetricKeyDetails?.modulusLength;
  if (bits && bits < MIN_RSA_BITS)
    throw refused(`An RSA key needs ${MIN_RSA_BITS} bits. Make another with ssh-keygen.`);
  return key;
}

/** Registers public keys, and says whose they are. */
export class SshKeyring {
  readonly records: SshKeys;
  readonly #cache: ReturnType<typeof readCache<SshKey | undefined>>;
  readonly #requireActive: RequireActive;

  constructor(records: SshKeys, requireActive: RequireActive) {
    this.#requireActive = requireActive;
    this.records = records;
    this.#cache = readCache(MAX_AGE_MS, (print) => records.withFingerprint(print));
  }

  async add(
    { org, key: own, idempotencyKey }: Tenant,
    request: { name: string; publicKey: string; allowFrom?: string[]; expiresAt?: number },
  ): Promise<SshKey> {
    if (!hasScope(own.scopes, "sandboxes:write"))
      throw new ServiceError(
        "forbidden",
        "An SSH key can run commands, so adding one needs the scope sandboxes:write.",
      );
    const key = parsePublicKey(request.publicKey);
    const wanted = {
      id: derivedId("k", `ssh/${org.id}/${idempotencyKey ?? randomUUID()}`),
      orgId: org.id,
      name: request.name,
      fingerprint: fingerprintOf(key.getPublicSSH()),
      publicKey: publicLine(key),
      allowFrom: request.allowFrom ?? null,
      expiresAt: expiryWithin(own, request.expiresAt),
    };
    const stored = await this.records.add(wanted, own.id);
    if (stored.id !== wanted.id)
      throw new ServiceError("name_taken", "That public key is registered already. Delete it first, or use another.");
    if (fingerprint({ ...stored, ...wanted }) !== fingerprint(stored)) throw idempotencyMismatch();
    this.#cache.clear();
    return stored;
  }

  /** Throws unless a key with this fingerprint may be used now, from this address. */
  async require(print: string, address: string): Promise<SshKey> {
    const key = await this.#cache.memo(print);
    if (!key)
      throw new ServiceError("unauthenticated", "This SSH key isn't registered. Add it with `kilnbox ssh-key add`.");
    if (key.expiresAt && Date.parse(key.expiresAt) <= Date.now())
      throw new ServiceError("unauthenticated", `This SSH key expired at ${key.expiresAt}. Use another.`);
    requireAllowed(key.allowFrom, address);
    await this.#requireActive(key.orgId);
    return key;
  }
}
