import { setTimeout as sleep } from "node:timers/promises";
import type { Account } from "@kilnbox/database";
import type { Entry, Placement, Reservation, ReserveRequest } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import { recordSandboxEnd } from "@kilnbox/fleet";
import { fingerprint, LiveStatus, lastEpochOf, type SandboxSpec } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import { callOptions, type NodeClient } from "@kilnbox/transport";
import { requireBudget } from "./accounts.ts";
import type { Tenant } from "./caller.ts";
import { answered, entryOf, type LocateServices, waitUntilStarted } from "./locate.ts";
import type { Services } from "./services.ts";

export type LaunchServices = LocateServices & Pick<Services, "log" | "createQueues">;

const MAX_ATTEMPTS = 4;
const RENEW_EVERY_MS = 5000;
/** A refusal that took longer than this has had its wait in a node's queue, and doesn't begin another. */
const QUICK_MS = 1000;
const NOT_RESERVED = { state: "failed", reason: "The directory didn't answer while it was being created." } as const;

export interface Placed {
  spec: SandboxSpec;
  nodeId: string;
  node: NodeClient;
}

type Specs = ReserveRequest["specs"];
type Reserved = { specs: Specs; reservation: Reservation };

export interface Launch extends Pick<ReserveRequest, "source" | "joinName" | "microvmNeed" | "recovery"> {
  /** What a repeat with the same Idempotency-Key must match. */
  request: object;
  /** Called for each attempt, since each needs new ids. */
  specs(): Specs;
  /** For one sandbox: how long it may wait for quota or capacity. */
  waitMs?: number;
  /** Gives each one's status, or its failure. */
  start(placed: Placed[], options: ReturnType<typeof callOptions>): Promise<unknown>[];
}

class NodeRefusal extends Error {
  nodeIds: string[] = [];
}

/** One script reserves nodes, and they start the sandboxes, all or none. If a node refuses, another is tried. */
export async function launch(
  services: LaunchServices,
  caller: Tenant,
  plan: Launch,
): Promise<{ entries: Entry[]; joined: boolean }> {
  const { org, account, key, trace, signal, idempotencyKey } = caller;
  const { source, joinName, microvmNeed, recovery } = plan;
  const repeat = idempotencyKey
    ? { key: fingerprint(idempotencyKey), fingerprint: fingerprint(plan.request) }
    : undefined;
  const sinceMs = Date.now();
  const untilMs = sinceMs + (plan.waitMs ?? 0);
  const excluded: string[] = [];
  let refusal: unknown;

  async function reserve(specs: Specs, limits: Account): Promise<Reserved> {
    const quotas = limits.quotasFor(...specs.map(({ metadata }) => metadata));
    const reservation = await services.directory.sandboxes
      .reserve({ specs, source, joinName, microvmNeed, recovery, quotas, excluded, repeat }, trace)
      .catch((error: unknown) => {
        // Redis may have run the script and lost only its answer. Not waited for, since Redis may stay away.
        if (hasCode(error, "unavailable"))
          for (const spec of specs)
            services.directory.sandboxes
              .end(spec, NOT_RESERVED, { ifRecoveries: spec.recoveries ?? 0 })
              .catch(() => {});
        // The node's own reason says more than that no other node was left.
        throw hasCode(error, "no_capacity") && refusal && (source || hasCode(refusal, "no_capacity")) ? refusal : error;
      });
    return { specs, reservation };
  }

  /** A sandbox's age and its organization's limits are as of when its turn comes. */
  function reserveInTurn([first, ...others]: Specs): Promise<Reserved> {
    const { shape, placement, runtime, metadata } = first;
    const limited = Object.keys(account.quotasFor(metadata));
    const queue = fingerprint([shape, placement ?? null, runtime ?? null, limited.sort()]);
    return services.createQueues.inTurn({ orgId: org.id, queue, sinceMs, untilMs, signal }, async () => {
      const latest = await services.accounts.get(org.id);
      requireBudget(latest, metadata);
      return reserve([{ ...first, createdAtMs: Date.now() }, ...others], latest).catch(async (error: unknown) => {
        // Every node that seemed to have room has refused. They are asked again after a rest.
        if (hasCode(error, "no_capacity") && excluded.splice(0).length > 0)
          await sleep(QUICK_MS, undefined, { signal });
        throw error;
      });
    });
  }

  for (let attempt = 0; attempt < MAX_ATTEMPTS || Date.now() < untilMs; attempt++) {
    const asked = plan.specs();
    for (const spec of asked) {
      spec.keyId ??= key.id;
      requireBudget(account, spec.metadata);
    }
    if (asked.some(({ lifecycle }) => lifecycle.checkpointIntervalMs))
      await services.directory.snapshots.requireRoomForCheckpoints(org.id);
    if (attempt === 0) await services.accounts.requireRate(account, "maxCreatesPerMinute", asked.length, trace);
    const { specs, reservation } = await (Date.now() < untilMs ? reserveInTurn(asked) : reserve(asked, account));
    if (reservation.outcome === "joined") {
      const joined = await Promise.all(reservation.ids.map((id) => waitUntilStarted(services, caller, id)));
      // If the first request failed, that has freed its key and its names.
      const entries = joined.flatMap((entry) => (entry?.start || entry?.status.state === "killed" ? entry : []));
      if (entries.length === joined.length) return { entries, joined: true };
      continue;
    }
    const startedMs = performance.now();
    try {
      return { entries: await startOn(services, caller, reservation.placements, specs, plan), joined: false };
    } catch (error) {
      if (!(error instanceof NodeRefusal)) throw error;
      excluded.push(...error.nodeIds);
      refusal = error.cause;
      if (hasCode(refusal, "no_capacity") && performance.now() - startedMs > QUICK_MS && Date.now() >= untilMs) break;
    }
  }
  throw refusal ?? new ServiceError("no_capacity", "No node could start the sandbox. Retry shortly.");
}

async function startOn(
  services: LaunchServices,
  { trace, onLaunch }: Tenant,
  placements: Placement[],
  specs: SandboxSpec[],
  plan: Launch,
): Promise<Entry[]> {
  const { directory, nodes } = services;
  const placed = specs.map((spec, index) => {
    const { nodeId, address, tier, runtime } = answered(placements[index]);
    return {
      spec: { ...spec, shape: { ...spec.shape, isolation: tier }, runtime },
      nodeId,
      address,
      node: nodes.get(nodeId, address),
    };
  });
  // Not cancelled if the caller leaves, since it may come back with the same Idempotency-Key.
  const options = callOptions(trace);
  const starts = plan.start(placed, options);
  onLaunch?.(specs.map(({ id }) => id));
  // A fork that spreads calls its children's nodes only after an upload, and the controller mustn't take that for a dead gateway.
  const renew = (): Promise<void> => directory.sandboxes.keepLaunching(specs, 4 * RENEW_EVERY_MS).catch(() => {});
  const renewing = setInterval(renew, RENEW_EVERY_MS);
  const results = await Promise.allSettled(starts.map(async (start) => LiveStatus.parse(await start)));
  clearInterval(renewing);
  const started = results.flatMap((result, index) =>
    result.status === "fulfilled" ? { ...answered(placed[index]), status: result.value } : [],
  );

  const failures = results.flatMap((result, index) =>
    result.status === "rejected" ? { ...answered(placed[index]), cause: result.reason } : [],
  );
  const [failure] = failures;
  if (failure) {
    const { cause } = failure;
    const reason = cause instanceof ServiceError ? cause.message : "It failed to start.";
    await undoStarts(services, trace, reason, started, failures);
    if (!hasCode(cause, "no_capacity", "unavailable")) throw cause;
    throw Object.assign(new NodeRefusal(reason, { cause }), { nodeIds: failures.map(({ nodeId }) => nodeId) });
  }
  // Not waited for. It goes to Redis with the call's audit entry, just ahead of the answer, and until it is there, readers wait for it.
  for (const each of started)
    directory.sandboxes
      .confirm(each.nodeId, each, { trace, withNext: true })
      .then(async (wanted) => wanted || each.node.deleteSandbox({ sandbox: each.spec }, options))
      .catch((err: unknown) =>
        services.log.warn({ err, sandboxId: each.spec.id }, "a start is left for the controller to record"),
      );
  return started.map((each) =>
    services.recent.keep(entryOf(each, { id: each.nodeId, address: each.address, unreachable: false })),
  );
}

/** Ends all of a launch's sandboxes. Every step is tried whichever others fail, and the controller finishes what is left. */
async function undoStarts(
  services: LaunchServices,
  trace: Trace,
  reason: string,
  started: Placed[],
  failures: (Placed & { cause: unknown })[],
): Promise<void> {
  const failed = { state: "failed", reason } as const;
  // A node that didn't answer may be running it all the same, and must not bring it back even if Redis forgets.
  const unanswered = failures.filter(({ cause }) => hasCode(cause, "unavailable"));
  // So may a node whose answer made no sense.
  const running = [...started, ...failures.filter(({ cause }) => !(cause instanceof ServiceError))];
  const orphaned = unanswered.length + running.length > 0;

  await using undo = new Undo(services.log);
  const deferForEach = (sandboxes: Placed[], step: (each: Placed) => Promise<unknown>): void =>
    undo.defer(async () => {
      const failure = (await Promise.allSettled(sandboxes.map(step))).find((result) => result.status === "rejected");
      if (failure) throw failure.reason;
    }, "part of a failed start is left for the controller to undo");
  // These run from the last to the first: the catalogue and the ledger, then the directory, then the nodes.
  deferForEach(running, ({ node, spec }) => node.deleteSandbox({ sandbox: spec }, callOptions(trace)));
  deferForEach([...started, ...failures], ({ spec }) =>
    services.directory.sandboxes.end(spec, failed, { orphaned, ifRecoveries: spec.recoveries ?? 0, trace }),
  );
  deferForEach(unanswered, ({ spec, nodeId }) =>
    recordSandboxEnd(services, spec, failed, { stillOn: nodeId, ifEpoch: lastEpochOf(spec) }),
  );
}
