import { BufferLimits } from "@kilnbox/core/buffer-limits";
import { RecentEntries } from "@kilnbox/core/recent";
import { continueTrace } from "@kilnbox/telemetry";

/**
 * A session in the running sandbox `s1` of the organization `o1`, with no Redis and no SQL. `node` has the calls that the test
 * expects of the sandbox's node. `spendLimit` is what the organization has reached, if anything.
 */
export function mockSession(node, { orgId = "o1", idempotencyKey, signal, state = "running", spendLimit } = {}) {
  const entry = {
    spec: { id: "s1", orgId: "o1", metadata: {} },
    status: { state, reason: "It was deleted." },
    node: { id: "n1", address: "mock", unreachable: false },
  };
  const services = {
    directory: {
      sandboxes: { get: async (org, id) => (org === "o1" && id === "s1" ? entry : undefined) },
      nodes: { isAnyUnlisted: async () => false },
    },
    catalogue: { head: async () => undefined },
    accounts: { get: async () => ({ org: { currency: "USD" }, spendLimitReached: () => spendLimit }) },
    nodes: { get: () => node },
    buffers: new BufferLimits(),
    recent: new RecentEntries(),
  };
  const caller = {
    org: { id: orgId },
    trace: continueTrace(),
    signal: signal ?? new AbortController().signal,
    idempotencyKey,
  };
  return { services, caller, sandboxId: "s1" };
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
