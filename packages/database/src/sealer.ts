import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";

const FORMAT = "s1";
const CIPHER = "aes-256-gcm";

const derive = (secret: string): Buffer => Buffer.from(hkdfSync("sha256", secret, "", `kilnbox secrets ${FORMAT}`, 32));

function openWith(key: Buffer, sealed: string, boundTo: string[]): string | undefined {
  const [, nonce = "", text = "", tag = ""] = sealed.split(".");
  try {
    const decipher = createDecipheriv(CIPHER, key, Buffer.from(nonce, "base64url"), { authTagLength: 16 });
    decipher.setAAD(Buffer.from(JSON.stringify(boundTo))).setAuthTag(Buffer.from(tag, "base64url"));
    return Buffer.concat([decipher.update(text, "base64url"), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/** Encrypts under a key that the database doesn't hold. A value opens only with what it was bound to. */
export class Sealer {
  readonly #key: Buffer;
  readonly #others: Buffer[];

  /** It seals with the first key, and opens with any. */
  constructor(key: string, ...others: string[]) {
    this.#key = derive(key);
    this.#others = others.map(derive);
  }

  seal(value: string, boundTo: string[]): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(Buffer.from(JSON.stringify(boundTo)));
    const parts = [nonce, Buffer.concat([cipher.update(value), cipher.final()]), cipher.getAuthTag()];
    return [FORMAT, ...parts.map((part) => part.toString("base64url"))].join(".");
  }

  /** `what` names it in an error. */
  open(sealed: string, boundTo: string[], what: string): string {
    if (!sealed.startsWith(`${FORMAT}.`))
      throw new Error(`${what} is in a newer Kilnbox's format. Upgrade this service.`);
    for (const key of [this.#key, ...this.#others]) {
      const value = openWith(key, sealed, boundTo);
      if (value !== undefined) return value;
    }
    throw new Error(`${what} can't be decrypted. Check KILNBOX_SECRET_KEY, or KILNBOX_SEALING_KEYS if that is set.`);
  }

  /** The same value under the first key, or nothing if it is under that key already. */
  reseal(sealed: string, boundTo: string[], what: string): string | undefined {
    if (openWith(this.#key, sealed, boundTo) !== undefined) return undefined;
    return this.seal(this.open(sealed, boundTo, what), boundTo);
  }
}
