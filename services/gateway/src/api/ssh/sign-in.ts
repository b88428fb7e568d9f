import { sandboxIdFor } from "@kilnbox/core/locate";
import { ServiceError } from "@kilnbox/errors";
import ssh2, { type AuthContext, type Connection, type PublicKeyAuthContext } from "ssh2";
import { recheck } from "../../auth/recheck.ts";
import { fingerprintOf } from "../../auth/ssh-keys.ts";
import { keyIdIn } from "../../auth/tokens.ts";
import type { Services, SshAccess } from "../services.ts";

/** An agent offers all its keys, one after another. */
const MAX_ATTEMPTS = 20;

export type SignInServices = Pick<Services, "signedUrls" | "sshKeys" | "keyless" | "directory" | "catalogue">;

async function byToken({ signedUrls }: SignInServices, token: string, address: string): Promise<SshAccess> {
  const grant = await signedUrls.verify("ssh", token, address);
  const { urlId, orgId, sandboxId } = grant;
  return {
    actor: { actorType: "controlUrl", actorId: urlId, orgId, sandboxId },
    watch: (ended) => signedUrls.watch(grant, ended),
  };
}

/** Gives nothing if the client has only asked whether the key would do. */
async function byKey(
  services: SignInServices,
  { key, blob, signature, hashAlgo, username }: PublicKeyAuthContext,
  address: string,
): Promise<SshAccess | undefined> {
  const check = (): ReturnType<typeof services.sshKeys.require> =>
    services.sshKeys.require(fingerprintOf(key.data), address);
  const { id, orgId, publicKey } = await services.keyless.lookUp(address, check);
  if (key.algo === "ssh-rsa" && !hashAlgo)
    throw new ServiceError("unauthenticated", "This client signs with SHA-1. Update it, or use an Ed25519 key.");
  if (!signature) return undefined;
  const parsed = ssh2.utils.parseKey(publicKey);
  // It gives an Error, which is truthy, for a signature that it can't read.
  if (parsed instanceof Error || !blob || parsed.verify(blob, signature, hashAlgo) !== true)
    throw new ServiceError("unauthenticated", "The signature isn't that key's. Check your SSH agent.");
  const sandboxId = await sandboxIdFor(services, { org: { id: orgId } }, username);
  // The key may be deleted and added again between two checks, by another organization.
  const isStill = async (): Promise<void> => {
    if ((await check()).id !== id) throw new ServiceError("unauthenticated", "This SSH key was deleted.");
  };
  return { actor: { actorType: "key", actorId: id, orgId, sandboxId }, watch: (ended) => recheck(isStill, ended) };
}

/** The user's name is either a signed token, which needs nothing more, or a sandbox, which needs a registered key. */
export async function identify(
  services: SignInServices,
  attempt: AuthContext,
  address: string,
): Promise<SshAccess | undefined> {
  if (keyIdIn("ssh", attempt.username) !== undefined) return byToken(services, attempt.username, address);
  if (attempt.method === "publickey") return byKey(services, attempt, address);
  throw new ServiceError("unauthenticated", "Sign in with a key that `kilnbox ssh-key add` has registered.");
}

/**
 * Answers a client's attempts until `admit` gives no error for one. SSH has no place for why an attempt failed, so that is told
 * as a question that needs no answer, which OpenSSH prints.
 */
export function answerAttempts(
  client: Connection,
  admit: (attempt: AuthContext) => Promise<void>,
  explain: (error: unknown) => string,
): void {
  let [attempts, why, told] = [0, "", false];
  client.on("authentication", (attempt) => {
    if (++attempts > MAX_ATTEMPTS) return void client.end();
    if (attempt.method === "keyboard-interactive" && why) {
      told = true;
      return attempt.prompt([], "", `kilnbox: ${why}`, () => attempt.reject(["publickey"]));
    }
    admit(attempt)
      .then(
        () => attempt.accept(),
        (error: unknown) => {
          why = explain(error);
          attempt.reject(told ? ["publickey"] : ["publickey", "keyboard-interactive"]);
        },
      )
      .catch(() => client.end());
  });
}
