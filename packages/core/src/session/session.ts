import { ServiceError } from "@kilnbox/errors";
import type { SandboxRef } from "@kilnbox/proto";
import { callOptions, type NodeClient } from "@kilnbox/transport";
import type { BufferLimits } from "../buffer-limits.ts";
import type { Caller } from "../caller.ts";
import { findAffordable, findLive, type LocateServices, nodeOf } from "../locate.ts";

export type SessionServices = LocateServices & { buffers: BufferLimits };

/** One caller's work in one sandbox. It holds no connection: each use case finds the sandbox, and checks its budget, anew. */
export interface Session {
  services: SessionServices;
  caller: Caller;
  sandboxId: string;
}

/** All that a call to the sandbox's node needs. */
export interface Target {
  node: NodeClient;
  sandbox: SandboxRef;
  options: ReturnType<typeof callOptions>;
}

/** For use cases alone. A front end calls one of those, and never a node. */
export async function reach({ services, caller, sandboxId }: Session): Promise<Target> {
  const { passive } = caller;
  const entry = await (passive ? findLive : findAffordable)(services, caller, sandboxId);
  // The node refuses too, unless it is of the first release.
  if (passive && entry.status.state === "paused")
    throw new ServiceError(
      "paused",
      `Sandbox ${sandboxId} is paused, and a passive call doesn't wake it. Resume it first.`,
    );
  return {
    node: nodeOf(services, entry),
    sandbox: { id: sandboxId, orgId: caller.org.id, ...(passive && { passive }) },
    options: callOptions(caller.trace, caller.signal),
  };
}

/** Throws what any use case would if the caller can't work in the sandbox now. */
export async function requireReachable(session: Session): Promise<void> {
  await reach(session);
}
