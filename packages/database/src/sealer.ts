import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";

const FORMAT = "s1";
const CIPHER = "aes-256-gcm";

/** Encrypts under a key that the database doesn't hold. A value opens only with what it was bound to. */
export class Sealer {
  readonly #key: Buffer;

  constructor(secretKey: string) {
    this.#key = Buffer.from(hkdfSync("sha256", secretKey, "", `kilnbox secrets ${FORMAT}`, 32));
  }

  seal(value: string, boundTo: string[]): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, this.#key, nonce).setAAD(Buffer.from(JSON.stringify(boundTo)));
    const parts = [nonce, Buffer.concat([cipher.update(value), cipher.final()]), cipher.getAuthTag()];
    return [FORMAT, ...parts.map((part) => part.toString("base64url"))].join(".");
  }

  /** `what` names it in an error. */
  open(sealed: string, boundTo: string[], what: string): string {
    const [format, nonce = "", text = "", tag = ""] = sealed.split(".");
    try {
      if (format !== FORMAT) throw new Error("Its format is a newer Kilnbox's");
      const decipher = createDecipheriv(CIPHER, this.#key, Buffer.from(nonce, "base64url"), { authTagLength: 16 });
      decipher.setAAD(Buffer.from(JSON.stringify(boundTo))).setAuthTag(Buffer.from(tag, "base64url"));
      return Buffer.concat([decipher.update(text, "base64url"), decipher.final()]).toString();
    } catch (cause) {
      throw new Error(`${what} can't be decrypted. Check KILNBOX_SECRET_KEY.`, { cause });
    }
  }
}
