import type { Session, SessionServices } from "@kilnbox/core/session/session";
import { ServiceError } from "@kilnbox/errors";
import { newId } from "@kilnbox/model";
import { startSpan } from "@kilnbox/telemetry";
import { Call } from "../../auth/call.ts";
import type { Services, SshAccess } from "../services.ts";

export type VisitServices = SessionServices & Pick<Services, "audit">;

/** A client that has signed in. */
export interface Visit extends SshAccess {
  services: VisitServices;
  address: string;
  /** Aborts when its connection has closed. */
  signal: AbortSignal;
  /** An error in words that the client may see. */
  explain(error: unknown): string;
}

/** Does one thing for a client as a call of the API is done: within the rate limit, and with an entry in the audit log first. */
export async function perform<Answer>(
  { services, actor, address }: Pick<Visit, "services" | "actor" | "address">,
  action: "sshSignIn" | "sshCommand" | "sshTerminal" | "sshFiles" | "sshForward",
  { signal, target }: { signal: AbortSignal; target?: string },
  work: (session: Session) => Promise<Answer>,
): Promise<Answer> {
  const { accounts, audit } = services;
  const span = startSpan(action, undefined, "server");
  const [{ trace }, operation] = [
    span,
    { id: action, scope: "sandboxes:write", audit: "first", removes: false } as const,
  ];
  const call = Object.assign(new Call(audit, { operation, requestId: newId("r"), trace, address, params: {} }), {
    actor,
    target,
  });
  try {
    await accounts.requireRate(await accounts.get(actor.orgId), "maxRequestsPerMinute", 1, trace);
    await call.begin();
    const caller = { org: { id: actor.orgId }, trace, signal, idempotencyKey: undefined };
    const answer = await work({ services, caller, sandboxId: actor.sandboxId });
    await call.succeed(undefined);
    return answer;
  } catch (error) {
    await call.fail(error instanceof ServiceError ? error.code : signal.aborted ? "abandoned" : "internal");
    throw error;
  } finally {
    span.end();
  }
}
