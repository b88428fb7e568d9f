import type { Entry, ReserveRequest } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { fingerprint, LiveStatus, type SandboxSpec } from "@kilnbox/model";
import { callOptions, type NodeClient } from "@kilnbox/transport";
import type { Services, Tenant } from "../services.ts";
import { requireBudget } from "../tenants/accounts.ts";
import { entryOf, settled } from "./locate.ts";

const MAX_ATTEMPTS = 4;

export interface Launch extends Pick<ReserveRequest, "demands" | "onlyNode" | "joinName"> {
  /** What a repeat with the same Idempotency-Key must match. */
  request: object;
  /** Called for each attempt, since each needs new ids. */
  specs(): ReserveRequest["specs"];
  /** Gives their statuses. */
  start(node: NodeClient, specs: SandboxSpec[], options: ReturnType<typeof callOptions>): Promise<unknown[]>;
}

class NodeRefusal extends Error {}

/** One script reserves a node, and one call has the node start them, all or none. If that node refuses, the next is tried. */
export async function launch(
  services: Services,
  caller: Tenant,
  plan: Launch,
): Promise<{ entries: Entry[]; joined: boolean }> {
  const { account, key, trace, idempotencyKey } = caller;
  const { demands, onlyNode, joinName } = plan;
  const repeat = idempotencyKey
    ? { key: fingerprint(idempotencyKey), fingerprint: fingerprint(plan.request) }
    : undefined;
  const excluded: string[] = [];
  let refusal: unknown;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const specs = plan.specs();
    for (const spec of specs) {
      spec.keyId = key.id;
      requireBudget(account, spec.metadata);
    }
    if (attempt === 0) await services.accounts.requireRate(account, "maxCreatesPerMinute", specs.length, trace);
    const quotas = account.quotasFor(...specs.map(({ metadata }) => metadata));
    const reservation = await services.directory.sandboxes
      .reserve({ specs, demands, onlyNode, joinName, quotas, excluded, repeat }, trace)
      .catch((error: unknown) => {
        // The node's own reason says more than that no other node was left.
        throw hasCode(error, "no_capacity") && refusal && (onlyNode || hasCode(refusal, "no_capacity"))
          ? refusal
          : error;
      });
    if (reservation.outcome === "joined") {
      const found = await Promise.all(reservation.ids.map((id) => settled(services, caller, id)));
      // If the first request failed, that has freed its key and its names.
      const entries = found.flatMap((entry) => (entry?.start || entry?.status.state === "killed" ? entry : []));
      if (entries.length === found.length) return { entries, joined: true };
      continue;
    }
    const { nodeId, address, tiers } = reservation;
    const granted = specs.map((spec, index) => ({
      ...spec,
      shape: { ...spec.shape, isolation: tiers[index] ?? spec.shape.isolation },
    }));
    try {
      return {
        entries: await startOn(services, caller, { id: nodeId, address, silent: false }, granted, plan),
        joined: false,
      };
    } catch (error) {
      if (!(error instanceof NodeRefusal)) throw error;
      excluded.push(nodeId);
      refusal = error.cause;
    }
  }
  throw refusal ?? new ServiceError("no_capacity", "No node could start the sandbox. Retry shortly.");
}

async function startOn(
  { directory, nodes }: Services,
  { trace }: Tenant,
  at: Entry["node"] & { address: string },
  specs: SandboxSpec[],
  plan: Launch,
): Promise<Entry[]> {
  const node = nodes.get(at.id, at.address);
  // Not cancelled if the caller leaves, since it may come back with the same Idempotency-Key.
  const options = callOptions(trace);
  const statuses = await plan.start(node, specs, options).catch(async (cause: unknown) => {
    const reason = cause instanceof ServiceError ? cause.message : "It failed to start.";
    const orphaned = hasCode(cause, "unavailable");
    await Promise.all(
      specs.map(({ id }) => directory.sandboxes.end(id, { state: "failed", reason }, { orphaned, trace })),
    );
    throw hasCode(cause, "no_capacity", "unavailable") ? new NodeRefusal(reason, { cause }) : cause;
  });
  const reports = specs.map((spec, index) => ({ spec, status: LiveStatus.parse(statuses[index]) }));
  const confirmed = await Promise.all(reports.map((report) => directory.sandboxes.confirm(at.id, report, { trace })));
  const deleted = specs.find((_, index) => !confirmed[index]);
  if (!deleted) return reports.map((report) => entryOf(report, at));
  for (const spec of specs) await node.deleteSandbox({ sandbox: spec }, options);
  throw new ServiceError("not_running", `Sandbox ${deleted.id} was deleted while it started. Create a new one.`);
}
