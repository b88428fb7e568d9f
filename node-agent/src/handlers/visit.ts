import { ServiceError } from "@kilnbox/errors";
import type { FileRef, SandboxRef } from "@kilnbox/proto";
import type { Guest } from "../channel/guest.ts";
import type { FileTarget } from "../channel/guest-files.ts";
import type { Sandboxes } from "../sandboxes.ts";

export function required<T>(value: T | undefined): T {
  if (value === undefined) throw new ServiceError("invalid_request", "The request lacks a required field.");
  return value;
}

interface Scope {
  user?: string;
  cwd?: string;
  env?: Record<string, string>;
}

/** A sandbox for the length of one call, during which it isn't idle. */
export interface Visit extends Disposable {
  guest: Guest;
  ownKernel: boolean;
  /** Every entry point gets its user, folder and environment here: the call's, else the sandbox's, else the image's. */
  scoped<T extends Scope>(call: T): T & { user: string; cwd: string | undefined; env: Record<string, string> };
  file(file: FileRef | undefined): FileTarget;
}

export function visit(sandboxes: Sandboxes, ref: SandboxRef | undefined): Visit {
  const { guest, context, expiry } = sandboxes.running(required(ref));
  const scoped: Visit["scoped"] = (call) => ({
    ...call,
    user: call.user ?? context.user,
    cwd: call.cwd ?? context.workdir,
    env: { ...context.env, ...call.env },
  });
  return {
    ...expiry.activity(),
    guest,
    ownKernel: context.ownKernel,
    scoped,
    file(file) {
      const { path, user, cwd, mode, archive } = scoped(required(file));
      return { path, user, cwd, mode, archive };
    },
  };
}
