import { hasCode, ServiceError } from "@kilnbox/errors";
import { Undo } from "@kilnbox/errors/undo";
import { firstEpochOf, newId, type SandboxSpec, writesToVolumes } from "@kilnbox/model";
import { inSpan, type Trace } from "@kilnbox/telemetry";
import { retryBriefly } from "../host/retry.ts";
import type { NewInstance } from "../instances/instance.ts";
import { type Context, FORMAT, type SandboxDetails } from "../storage/records.ts";
import { startFailures, startSeconds } from "./metrics.ts";
import type { SandboxServices } from "./services.ts";
import { recordOf } from "./views.ts";

/** A new sandbox whose guest runs. */
export interface Started {
  details: SandboxDetails;
  instance: NewInstance;
}

/** `memory` is for a copy, and says whether it kept its source's. */
export function toStarted(asked: SandboxSpec, instance: NewInstance, context: Context, memory?: boolean): Started {
  const { identity, start, acceleration, runtime } = instance;
  // A slow start, such as a size's first, doesn't come out of its time.
  const deadline = asked.deadline && { ...asked.deadline, atMs: asked.deadline.atMs + Date.now() - asked.createdAtMs };
  const spec = { ...asked, deadline, runtime: runtime.name };
  const counts = { pauses: 0, epoch: firstEpochOf(spec), version: 0 };
  return { instance, details: { format: FORMAT, spec, context, identity, start, acceleration, memory, ...counts } };
}

/** Admits new sandboxes, has `start` make their guests, and writes their records: all of them, or none. */
export async function recordStarts(
  services: SandboxServices,
  specs: SandboxSpec[],
  trace: Trace,
  start: () => Promise<Started[]>,
): Promise<Started[]> {
  const { admission, usage, egress, diskSpace, log } = services;
  const startedMs = performance.now();
  for (const { orgId } of specs) admission.requireOrganization(orgId);
  usage.requireRoom();
  await using undo = new Undo(log);
  admission.admit(...specs.map(({ shape }) => shape));
  undo.defer(() => {
    for (const { shape } of specs) admission.charge(shape, -1);
    for (const { id } of specs) egress.forget(id);
  });
  try {
    const all = await inSpan("start", trace, async (span) => {
      const made = await start();
      span?.set({ "kilnbox.start": made[0]?.instance.start, "kilnbox.isolation": specs[0]?.shape.isolation });
      return made;
    });
    undo.defer(() => releaseAll(all), "a slot is left for the next agent to remove");
    await writeRecords(services, all, undo);
    undo.keep();
    for (const { details } of all) {
      const labels = { kind: details.spec.parentId ? "fork" : details.start, isolation: details.spec.shape.isolation };
      startSeconds.observe(labels, (performance.now() - startedMs) / 1000);
    }
    return all;
  } catch (cause) {
    const error = explain(services, diskSpace.explain(cause), specs, trace);
    for (const spec of specs) usage.ended(spec, { state: "failed", reason: error.message }, trace);
    throw error;
  }
}

export const releaseAll = (all: Started[]): Promise<unknown> =>
  Promise.all(all.map(({ instance }) => instance.slot.release()));

/** Several are written under a fork's record, so that a crash leaves none of them. */
async function writeRecords({ journal }: SandboxServices, all: Started[], undo: Undo): Promise<void> {
  const children = all.map(({ details }) => details.spec.id);
  const fork = all.length > 1 ? newId("f") : undefined;
  const erase = async (): Promise<void> => {
    for (const id of children) await journal.sandboxes.erase(id, { durable: false });
    if (fork) await journal.forks.erase(fork, { durable: false });
  };
  undo.defer(() => retryBriefly(erase), "a record that names no guest is left for the next agent to remove");
  if (fork) await journal.forks.write(fork, { format: FORMAT, children }, { durable: false });
  for (const { details, instance } of all) {
    const record = recordOf(details, { phase: "running", instance });
    // A recovered sandbox's kept disk is about to be removed.
    const durable = writesToVolumes(details.spec) || details.epoch > 0;
    await journal.sandboxes.write(details.spec.id, record, { durable });
  }
  if (fork) await journal.forks.erase(fork, { durable: false });
}

function explain({ log }: SandboxServices, err: unknown, specs: SandboxSpec[], { traceId }: Trace): ServiceError {
  if (err instanceof ServiceError && !hasCode(err, "sandbox_failed", "sandbox_unresponsive")) return err;
  startFailures.inc(specs.length);
  log.error({ err, sandboxId: specs[0]?.id, traceId }, "a sandbox failed to start");
  return new ServiceError(
    "start_failed",
    `The sandbox failed to start. The node's log has the cause, under trace ${traceId}.`,
  );
}
