import type { Entry } from "@kilnbox/directory";
import { ServiceError } from "@kilnbox/errors";
import { Id } from "@kilnbox/model";
import type { SandboxRef } from "@kilnbox/proto";
import { callOptions, type NodeClient } from "@kilnbox/transport";
import type { Caller, Services } from "../services.ts";

/** The one way in to a sandbox, so that no route can forget whose it is. */
export async function findSandbox({ directory }: Services, { org }: Caller, id: string): Promise<Entry> {
  const entry = Id.safeParse(id).success ? await directory.sandboxes.get(org.id, id) : undefined;
  if (entry) return entry;
  throw new ServiceError(
    "sandbox_not_found",
    `There is no sandbox ${JSON.stringify(id.slice(0, 64))} in your organization. List them to see which there are.`,
  );
}

export function nodeOf({ nodes }: Services, { node }: Entry): NodeClient {
  if (!node.address)
    throw new ServiceError("unavailable", "The sandbox's node hasn't reported its address. Retry shortly.");
  return nodes.get(node.id, node.address);
}

export interface Target {
  node: NodeClient;
  sandbox: SandboxRef;
  options: ReturnType<typeof callOptions>;
}

/** All that a call into a running sandbox needs. */
export async function reach(services: Services, caller: Caller, id: string): Promise<Target> {
  const entry = await findSandbox(services, caller, id);
  switch (entry.status.state) {
    case "running":
      return {
        node: nodeOf(services, entry),
        sandbox: { id, orgId: caller.org.id },
        options: callOptions(caller.trace, caller.signal),
      };
    case "starting":
      throw new ServiceError("not_ready", `Sandbox ${id} is starting. Retry shortly.`);
    case "killed":
    case "failed":
      throw new ServiceError("not_running", `Sandbox ${id} is ${entry.status.state}. ${entry.status.reason}`);
  }
}

export async function reachProcess(
  services: Services,
  caller: Caller,
  id: string,
  processId: string,
): Promise<Target & { processId: string }> {
  const target = await reach(services, caller, id);
  if (Id.safeParse(processId).success) return { ...target, processId };
  throw new ServiceError("process_not_found", "That isn't a process id. Use the id that starting the process gave.");
}

/** Protobuf makes every message field optional, even those that a node always sets. */
export function answered<T>(value: T | undefined): T {
  if (value === undefined) throw new Error("A node's answer lacks a required field");
  return value;
}
