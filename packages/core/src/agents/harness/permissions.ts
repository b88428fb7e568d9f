import type { PermissionOption, RequestPermissionOutcome } from "@agentclientprotocol/sdk";
import type { AgentPermission, AgentSessionRequest, AgentToolCall } from "@kilnbox/api-schema/agent";
import { ServiceError } from "@kilnbox/errors";
import { newId } from "@kilnbox/model";
import { LIMITS } from "@kilnbox/model/limits";
import { bounded, type NewEvent } from "./event-log.ts";

const REMEMBERED_ANSWERS = 1000;

/** Never an `allow_always`, which would keep the agent from asking the next time. */
function outcomeFor(allow: boolean | undefined, options: PermissionOption[]): RequestPermissionOutcome {
  const chosen = options.find(({ kind }) => allow !== undefined && kind === (allow ? "allow_once" : "reject_once"));
  return chosen ? { outcome: "selected", optionId: chosen.optionId } : { outcome: "cancelled" };
}

/** Answers an agent's requests for permission by the session's policy, or holds them for the user. */
export class Permissions {
  readonly #policy: Pick<AgentSessionRequest, "permissions" | "allow">;
  readonly #tell: (event: NewEvent) => void;
  readonly #pending = new Map<string, { toolCall: AgentToolCall; settle(allow: boolean | undefined): void }>();
  readonly #answered = new Map<string, boolean>();

  constructor(policy: Pick<AgentSessionRequest, "permissions" | "allow">, tell: (event: NewEvent) => void) {
    this.#policy = policy;
    this.#tell = tell;
  }

  get pending(): AgentPermission[] {
    return [...this.#pending].map(([id, { toolCall }]) => ({ id, toolCall }));
  }

  ask(toolCall: AgentToolCall, options: PermissionOption[]): Promise<RequestPermissionOutcome> {
    const [{ permissions, allow }, permissionId] = [this.#policy, newId("q")];
    return new Promise((resolve) => {
      const settle = (allowed: boolean | undefined): void => {
        this.#pending.delete(permissionId);
        this.#tell({ type: allowed ? "allowed" : "denied", permissionId, toolCall });
        resolve(outcomeFor(allowed, options));
      };
      if (permissions === "allow" || allow.includes(toolCall.kind)) return settle(true);
      if (permissions === "deny" || this.#pending.size >= LIMITS.maxPendingPermissions) return settle(false);
      this.#pending.set(permissionId, { toolCall: bounded(toolCall), settle });
      this.#tell({ type: "permission", permissionId, toolCall });
    });
  }

  /** The same answer may come again. */
  answer(id: string, allow: boolean): void {
    const waiting = this.#pending.get(id);
    if (!waiting && this.#answered.get(id) !== allow)
      throw new ServiceError("not_found", "No such request is waiting. Read the session for those that are.");
    waiting?.settle(allow);
    const [oldest = ""] = this.#answered.set(id, allow).keys();
    if (this.#answered.size > REMEMBERED_ANSWERS) this.#answered.delete(oldest);
  }

  withdrawAll(): void {
    for (const { settle } of this.#pending.values()) settle(undefined);
  }
}
