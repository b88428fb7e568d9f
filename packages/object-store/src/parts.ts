import { webcrypto } from "node:crypto";
import { ServiceError } from "@kilnbox/errors";
import { decrypt, encrypt } from "./encryption.ts";
import type { ObjectStore } from "./object-store.ts";

// A large thing is stored in parts, each named by the SHA-256 of what the store has. So whoever has the list of names gets just what
// was stored, in order, even from a store that a holder of the key has written to.

/** Where some parts are. With no key, they aren't encrypted. */
export interface PartFolder {
  folder: string;
  key?: string | undefined;
}

const sha256 = async (data: Uint8Array): Promise<string> =>
  Buffer.from(await webcrypto.subtle.digest("SHA-256", data)).toString("hex");

/** Gives the part's name. */
export async function putPart(
  store: ObjectStore,
  { folder, key }: PartFolder,
  content: Buffer,
  signal?: AbortSignal,
): Promise<string> {
  const stored = key ? await encrypt(key, content, "part") : content;
  const name = await sha256(stored);
  await store.put(`${folder}/${name}`, stored, signal);
  return name;
}

export async function getPart(store: ObjectStore, { folder, key }: PartFolder, name: string): Promise<Buffer> {
  const stored = await store.get(`${folder}/${name}`);
  const [digest, content] = stored
    ? await Promise.all([sha256(stored), key ? decrypt(key, stored, "part") : stored])
    : [];
  if (content && digest === name) return content;
  throw new ServiceError(
    "snapshot_damaged",
    `The saved state is damaged: a part of it in the store is ${stored ? "altered" : "missing"}. The operator can restore the store from a backup.`,
  );
}
