import { ServiceError } from "@kilnbox/errors";
import { LIMITS, type SandboxSpec } from "@kilnbox/model";
import { needsFreshInterpreter } from "../guest-client/interpreters/interpreters.ts";
import type { Image } from "../host/image-files.ts";
import { TRUST_VARIABLES } from "../network/egress/authority.ts";
import type { Context } from "../storage/records.ts";

// The user, folder and variables that a sandbox's commands get.

export function ownVariables({ id, secrets }: SandboxSpec, env: Record<string, string>): Record<string, string> {
  return { KILNBOX_SANDBOX_ID: id, ...(secrets.length > 0 && TRUST_VARIABLES), ...env };
}

export function freshContext(image: Image, spec: SandboxSpec, env: Record<string, string>): Context {
  const { user, workdir } = image;
  return { user, workdir, env: { ...image.env, ...ownVariables(spec, env) }, ownKernel: needsFreshInterpreter(env) };
}

export function inheritedContext(context: Context, spec: SandboxSpec, env: Record<string, string>): Context {
  const merged = { ...context.env, ...ownVariables(spec, env) };
  // Twice a request's limit, which leaves room for the image's, and stops a line of forks from adding without end.
  if (Buffer.byteLength(Object.entries(merged).flat().join("=")) > 2 * LIMITS.maxEnvBytes)
    throw new ServiceError(
      "invalid_request",
      `With those that it inherits, env may have ${2 * LIMITS.maxEnvBytes} bytes. Give less.`,
    );
  return { ...context, env: merged, ownKernel: context.ownKernel || needsFreshInterpreter(env) };
}
