import { randomBytes, webcrypto } from "node:crypto";

// An encrypted object is its format, a nonce, and then AES-256-GCM's text and tag. WebCrypto does the work off the event loop.

const FORMAT = Buffer.from("kbe1");
const NONCE_BYTES = 12;

export const newDataKey = (): string => randomBytes(32).toString("base64");

const importKey = (key: string): Promise<webcrypto.CryptoKey> =>
  webcrypto.subtle.importKey("raw", Buffer.from(key, "base64"), "AES-GCM", false, ["encrypt", "decrypt"]);

/** The result opens only with the same `boundTo`. */
export async function encrypt(key: string, content: Uint8Array, boundTo: string): Promise<Buffer> {
  const iv = randomBytes(NONCE_BYTES);
  const algorithm = { name: "AES-GCM", iv, additionalData: Buffer.from(boundTo) };
  return Buffer.concat([
    FORMAT,
    iv,
    new Uint8Array(await webcrypto.subtle.encrypt(algorithm, await importKey(key), content)),
  ]);
}

/** Gives nothing if the object has been altered, or wasn't encrypted with this key. */
export async function decrypt(key: string, object: Buffer, boundTo: string): Promise<Buffer | undefined> {
  if (!object.subarray(0, FORMAT.length).equals(FORMAT)) return undefined;
  const start = FORMAT.length + NONCE_BYTES;
  const algorithm = {
    name: "AES-GCM",
    iv: object.subarray(FORMAT.length, start),
    additionalData: Buffer.from(boundTo),
  };
  return webcrypto.subtle.decrypt(algorithm, await importKey(key), object.subarray(start)).then(
    (content) => Buffer.from(content),
    () => undefined,
  );
}
