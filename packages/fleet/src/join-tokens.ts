import { createHmac, randomBytes } from "node:crypto";
import { ServiceError } from "@kilnbox/errors";
import { sameSecret } from "@kilnbox/model";

const PREFIX = "kbj1";

const signed = (secretKey: string, text: string): string =>
  `${text}.${createHmac("sha256", secretKey).update(text).digest("hex")}`;

/** Any number of nodes may join with it until it expires. */
export function newJoinToken(secretKey: string, expiresAtMs: number): string {
  return signed(secretKey, [PREFIX, expiresAtMs, `${Date.now()}-${randomBytes(8).toString("hex")}`].join("."));
}

/** A host whose node was revoked may have a token, so none that was made by then is good any more. */
export function checkJoinToken(secretKey: string, token: string, lastRevocationMs = -1): void {
  const parts = token.split(".");
  const refused = (why: string): ServiceError =>
    new ServiceError("unauthenticated", `This join token ${why}. Make one with \`kilnbox node token\`.`);
  if (parts[0] !== PREFIX || !sameSecret(token, signed(secretKey, parts.slice(0, 3).join("."))))
    throw refused("is cut short, altered, or another cluster's");
  if (Number(parts[1]) <= Date.now()) throw refused("has expired");
  if (Number(/^\d+(?=-)/.exec(parts[2] ?? "") ?? 0) <= lastRevocationMs)
    throw refused("was made before a node was revoked");
}
