import { type Database, type Sealer, sharedKey } from "@kilnbox/database";
import ssh2 from "ssh2";
import { publicLine } from "../../auth/ssh-keys.ts";

export interface HostKey {
  privateKey: string;
  publicKey: string;
}

function newKey(): string {
  // ssh2 can write a key that starts with a zero byte in a way that it can't read.
  for (;;) {
    const { private: key } = ssh2.utils.generateKeyPairSync("ed25519");
    if (!(ssh2.utils.parseKey(key) instanceof Error)) return key;
  }
}

/** The same on every gateway, for as long as SQL lasts. */
export async function loadHostKey(db: Database, sealer: Sealer): Promise<HostKey> {
  const privateKey = await sharedKey(db, sealer, { name: "ssh", what: "The SSH host key" }, newKey);
  const parsed = ssh2.utils.parseKey(privateKey);
  if (parsed instanceof Error) throw parsed;
  return { privateKey, publicKey: publicLine(parsed) };
}
