import { ServiceError } from "@kilnbox/errors";
import { LIMITS, patched, type SandboxSpec } from "@kilnbox/model";
import { needsFreshInterpreter } from "../guest-client/interpreters/interpreters.ts";
import type { Image } from "../host/image-files.ts";
import { TRUST_VARIABLES } from "../network/egress/authority.ts";
import type { Hardware, Runtime } from "../runtimes/runtime.ts";
import type { Context } from "../storage/records.ts";

// The user, folder and variables that a sandbox's commands get.

export function ownVariables({ id, secrets }: SandboxSpec, env: Record<string, string>): Record<string, string> {
  return { KILNBOX_SANDBOX_ID: id, ...(secrets.length > 0 && TRUST_VARIABLES), ...env };
}

export function freshContext(image: Image, spec: SandboxSpec, env: Record<string, string>): Context {
  const { user, workdir } = image;
  return { user, workdir, env: { ...image.env, ...ownVariables(spec, env) }, ownKernel: needsFreshInterpreter(env) };
}

export const inheritedContext = (context: Context, spec: SandboxSpec, env: Record<string, string>): Context =>
  patchedContext({ ...context, env: { ...context.env, ...ownVariables(spec, {}) } }, env);

/** Null removes a variable. */
export function patchedContext(context: Context, patch: Record<string, string | null>): Context {
  const env = patched(context.env, patch);
  // Twice a request's limit, which leaves room for the image's, and stops a line of forks or changes from adding without end.
  if (Buffer.byteLength(Object.entries(env).flat().join("=")) > 2 * LIMITS.maxEnvBytes)
    throw new ServiceError(
      "invalid_request",
      `With those that it has or inherits, env may have ${2 * LIMITS.maxEnvBytes} bytes. Give less.`,
    );
  // An interpreter that was started ahead has the image's variables, and can't be told to forget one.
  const ownKernel =
    context.ownKernel || Object.values(patch).includes(null) || needsFreshInterpreter(patched({}, patch));
  return { ...context, env, ownKernel };
}

/** A runtime's own variables follow the size, unless the user has set them. */
export function resizedContext(context: Context, runtime: Runtime, from: Hardware, to: Hardware): Context {
  const old = runtime.envFor(from);
  const changed = Object.entries(runtime.envFor(to)).filter(
    ([name, value]) => context.env[name] === old[name] && value !== old[name],
  );
  return patchedContext(context, Object.fromEntries(changed));
}
