import { setTimeout as sleep } from "node:timers/promises";
import type { Entry } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { fingerprint, newId, RunningStatus, type SandboxSpec } from "@kilnbox/model";
import { callOptions } from "@kilnbox/transport";
import type { CreateRequest } from "../schemas/sandbox.ts";
import type { Caller, Services, Tenant } from "../services.ts";

const MAX_ATTEMPTS = 4;
const JOIN_POLL_MS = 25;

/** One script reserves a node, and one call has the node hand over a sandbox. If that node refuses, the next is tried. */
export async function createSandbox(services: Services, caller: Tenant, request: CreateRequest): Promise<Entry> {
  const { org, idempotencyKey } = caller;
  const repeat = idempotencyKey ? { key: fingerprint(idempotencyKey), fingerprint: fingerprint(request) } : undefined;
  const excluded: string[] = [];
  let refusal: unknown;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const spec = specFor(org.id, request);
    const reservation = await services.directory.sandboxes
      .reserve({ spec, demands: request.placement, maxSandboxes: org.maxSandboxes ?? undefined, excluded, repeat })
      .catch((error: unknown) => {
        // The node's own reason says more than that no other node was left.
        throw hasCode(error, "no_capacity") && hasCode(refusal, "no_capacity") ? refusal : error;
      });
    if (reservation.outcome === "joined") {
      const first = await settled(services, caller, reservation.id);
      if (first) return first;
      continue;
    }
    const { nodeId, address, isolation } = reservation;
    try {
      return await startOn(
        services,
        caller,
        { id: nodeId, address },
        { ...spec, shape: { ...spec.shape, isolation } },
        request.env,
      );
    } catch (error) {
      if (!(error instanceof NodeRefusal)) throw error;
      excluded.push(nodeId);
      refusal = error.cause;
    }
  }
  throw refusal ?? new ServiceError("no_capacity", "No node could start the sandbox. Retry shortly.");
}

class NodeRefusal extends Error {}

function specFor(
  orgId: string,
  { name, image, isolation, cpu, memoryMb, diskGb, metadata, lifecycle }: CreateRequest,
): SandboxSpec {
  return {
    id: newId("s"),
    orgId,
    name,
    shape: { image, isolation, cpu, memoryMb, diskGb },
    metadata,
    lifecycle: {
      idleTimeoutMs: lifecycle.idleTimeoutMs ?? undefined,
      maxLifetimeMs: lifecycle.maxLifetimeMs ?? undefined,
    },
    createdAtMs: Date.now(),
  };
}

async function startOn(
  { directory, nodes }: Services,
  { trace }: Caller,
  at: { id: string; address: string },
  spec: SandboxSpec,
  env: Record<string, string>,
): Promise<Entry> {
  const node = nodes.get(at.id, at.address);
  // Not cancelled if the caller leaves, since it may come back with the same Idempotency-Key.
  const options = callOptions(trace);
  const answer = await node.createSandbox({ spec, env }, options).catch(async (cause: unknown) => {
    const reason = cause instanceof ServiceError ? cause.message : "It failed to start.";
    await directory.sandboxes.end(spec.id, { state: "failed", reason }, { orphaned: hasCode(cause, "unavailable") });
    throw hasCode(cause, "no_capacity", "unavailable") ? new NodeRefusal(reason, { cause }) : cause;
  });
  const status = RunningStatus.parse(answer.status);
  if (await directory.sandboxes.confirm(at.id, spec, status)) {
    return { spec, status, start: status.start, acceleration: status.acceleration, node: { ...at, silent: false } };
  }
  await node.deleteSandbox({ sandbox: spec }, options);
  throw new ServiceError("not_running", `Sandbox ${spec.id} was deleted while it started. Create a new one.`);
}

/** Waits for the first request with this Idempotency-Key. Gives nothing if that failed, which frees the key. */
async function settled({ directory }: Services, { org, signal }: Caller, id: string): Promise<Entry | undefined> {
  for (;;) {
    const entry = await directory.sandboxes.get(org.id, id);
    if (entry?.status.state !== "starting") return entry?.status.state === "failed" && !entry.start ? undefined : entry;
    if (entry.node.silent)
      throw new ServiceError("unavailable", "The node that was starting the sandbox has gone silent. Retry shortly.");
    await sleep(JOIN_POLL_MS, undefined, { signal });
  }
}
