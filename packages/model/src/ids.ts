import { hash, randomUUID } from "node:crypto";
import { z } from "zod";

export const Id = z.string().regex(/^[a-z0-9]{1,40}$/, "An id is 1 to 40 lower-case letters and digits");

/** Starts with a letter that tells its kind, so that no tool takes it for a number. */
export function newId(prefix: string): string {
  // Those of its digits that are random.
  const uuid = randomUUID();
  return prefix + uuid.slice(0, 7) + uuid.slice(24);
}

/** Whether it has the form of an id that we make. A name seldom does. */
export const looksLikeId = (text: string): boolean => /^[a-z][0-9a-f]{19}$/.test(text);

/** The same parts give the same id, which is what makes a repeated request join the first. */
export function derivedId(prefix: string, ...parts: string[]): string {
  return prefix + fingerprint(parts).slice(0, 19);
}

/** A digest of JSON data that doesn't depend on the order of its keys. */
export function fingerprint(value: unknown): string {
  const sorted = (_key: string, item: unknown): unknown =>
    item && typeof item === "object" && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item;
  const flat = typeof value === "string" || (Array.isArray(value) && value.every((item) => typeof item === "string"));
  return hash("sha256", JSON.stringify(value, flat ? undefined : sorted)).slice(0, 32);
}

/** A signed URL is stored nowhere, so its id ends with the digits of the key that made it. */
export const urlIdFor = (id: string, keyId = ""): string => id + keyId.slice(1);

export const makerOfUrl = (urlId: string): string | undefined =>
  urlId.length > 20 ? `k${urlId.slice(20)}` : undefined;
