import { hasCode, ServiceError } from "@kilnbox/errors";
import type { FileRef, SandboxRef } from "@kilnbox/proto";
import { startSpan, type Trace } from "@kilnbox/telemetry";
import type { Guest } from "../guest-client/guest.ts";
import type { FileTarget } from "../guest-client/guest-files.ts";
import type { Hold } from "../sandboxes/activity.ts";
import { enter, whenRunning } from "../sandboxes/enter.ts";
import type { Sandbox } from "../sandboxes/sandbox.ts";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";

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
export interface Session extends Disposable {
  sandbox: Sandbox;
  guest: Guest;
  freshInterpreter: boolean;
  /** Every entry point gets its user, folder and environment here: the call's, else the sandbox's, else the image's. */
  scoped<T extends Scope>(call: T): T & { user: string; cwd: string | undefined; env: Record<string, string> };
  file(file: FileRef | undefined): FileTarget;
  /** For a call that is safe to repeat: if this error was a pause, waits until the sandbox is woken. Else throws it. */
  outwait(error: unknown): Promise<void>;
}

export async function openSession(
  sandboxes: Sandboxes,
  ref: SandboxRef | undefined,
  { signal, trace }: { signal: AbortSignal; trace: Trace },
  reason: Hold = { kind: "call" },
): Promise<Session> {
  const sandbox = await sandboxes.get(required(ref));
  return enter(
    sandbox,
    (guest) => {
      const { lineage, details } = sandbox;
      const { context } = details;
      const scoped: Session["scoped"] = (call) => ({
        ...call,
        user: call.user ?? context.user,
        cwd: call.cwd ?? context.workdir,
        env: { ...context.env, ...call.env },
      });
      const hold = ref?.passive ? undefined : sandbox.activity.hold(reason);
      const span = startSpan("guest call", trace, "client");
      span.set({ "kilnbox.sandbox.id": details.spec.id, "kilnbox.call.kind": reason.kind });
      const box: Session = {
        [Symbol.dispose]() {
          hold?.[Symbol.dispose]();
          span.end();
        },
        sandbox,
        guest,
        freshInterpreter: context.ownKernel,
        scoped,
        file(file) {
          const { path, user, cwd, mode, archive, detail, asRoot, attributes } = scoped(required(file));
          return { path, user, cwd, mode, archive, detail, asRoot, attributes: attributes?.values };
        },
        async outwait(error) {
          if (!hasCode(error, "interrupted")) throw error;
          const woken = await whenRunning(sandbox, signal);
          // Its processes are gone, so a repeat would run the command a second time.
          if (!woken || sandbox.lineage !== lineage) throw error;
          box.guest = woken;
        },
      };
      return box;
    },
    trace,
    { wake: !ref?.passive },
  );
}

/** Carries a call that is safe to repeat across pauses. */
export async function acrossPauses<T>(box: Session, call: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      await box.outwait(error);
    }
  }
}
