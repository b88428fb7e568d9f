import { hkdfSync } from "node:crypto";
import { NODE_PUBLISHES, NODE_SUBSCRIBES, subject } from "@kilnbox/transport";
import { encodeAccount, encodeOperator, encodeUser } from "@nats-io/jwt";
import { fromSeed, type KeyPair, Prefix } from "@nats-io/nkeys";
import { Codec } from "@nats-io/nkeys/lib/codec.js";

// NATS checks signatures, so a new node needs no change to its configuration. Every key comes from the secret key.

function keyFor(secretKey: string, role: Prefix, name: string): KeyPair {
  return fromSeed(
    Codec.encodeSeed(role, new Uint8Array(hkdfSync("sha256", secretKey, "", `kilnbox nats 1 ${name}`, 32))),
  );
}

const OPEN = { subs: -1, conn: -1, leaf: -1, imports: -1, exports: -1, data: -1, payload: -1, wildcards: true };
const STREAMS = { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
/** A revocation covers the credentials that were issued before its time, which is in seconds. */
const FOR_GOOD = 2 ** 40;

/** The fleet's account, which refuses these nodes. */
export async function natsAccount(
  secretKey: string,
  revokedNodeIds: string[] = [],
): Promise<{ id: string; jwt: string }> {
  const [signer, account] = [
    keyFor(secretKey, Prefix.Operator, "operator"),
    keyFor(secretKey, Prefix.Account, "account"),
  ];
  const users = revokedNodeIds.map((id) => [keyFor(secretKey, Prefix.User, `node ${id}`).getPublicKey(), FOR_GOOD]);
  const claims = { limits: { ...OPEN, ...STREAMS }, revocations: Object.fromEntries(users) };
  return { id: account.getPublicKey(), jwt: await encodeAccount("kilnbox", account, claims, { signer }) };
}

/** Credentials that can tell NATS's servers of a change to the account. */
export async function natsSystemAccess(secretKey: string): Promise<{ jwt: string; seed: string }> {
  const user = keyFor(secretKey, Prefix.User, "system user");
  const jwt = await encodeUser("controller", user, keyFor(secretKey, Prefix.Account, "system"), {});
  return { jwt, seed: Buffer.from(user.getSeed()).toString() };
}

/** The lines of nats-server's configuration that make it admit this cluster's services and nodes. They hold no secret. */
export async function natsConfig(secretKey: string): Promise<string> {
  const signer = keyFor(secretKey, Prefix.Operator, "operator");
  const [system, account] = [keyFor(secretKey, Prefix.Account, "system"), await natsAccount(secretKey)];
  return [
    `operator: "${await encodeOperator("kilnbox", signer)}"`,
    `system_account: ${system.getPublicKey()}`,
    "resolver: MEMORY",
    "resolver_preload: {",
    `  ${system.getPublicKey()}: "${await encodeAccount("system", system, { limits: OPEN }, { signer })}"`,
    `  ${account.id}: "${account.jwt}"`,
    "}",
    "max_payload: 8MB",
    "",
  ].join("\n");
}

/**
 * Credentials for NATS. A node's allow only its own subjects, so it can't queue or take a build. With no node, they are for a
 * gateway, worker, controller or meter, and allow every subject.
 */
export async function natsAccess(secretKey: string, nodeId?: string): Promise<{ jwt: string; seed: string }> {
  const name = nodeId ? `node ${nodeId}` : "service";
  const user = keyFor(secretKey, Prefix.User, name);
  const permissions = nodeId && {
    pub: { allow: NODE_PUBLISHES.map((topic) => subject(nodeId, topic)) },
    sub: { allow: NODE_SUBSCRIBES.map((topic) => subject(nodeId, topic)) },
  };
  const jwt = await encodeUser(name, user, keyFor(secretKey, Prefix.Account, "account"), { ...permissions });
  return { jwt, seed: Buffer.from(user.getSeed()).toString() };
}
