import type { Entry } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { relocate } from "@kilnbox/fleet";
import { compatibilityOf, isLive, runtimeOf, type SandboxSpec, type Size } from "@kilnbox/model";
import { callOptions } from "@kilnbox/transport";
import type { Tenant } from "./caller.ts";
import { recordReport } from "./lifecycle.ts";
import { findAffordable, findLive, type LocateServices, nodeOf } from "./locate.ts";
import { whileReserved } from "./reserved-change.ts";
import type { Services } from "./services.ts";

export type ResizeRequest = Partial<Size> & { restart: boolean };

/** Leaves it running, on another node if its own has no room. */
export async function resizeSandbox(
  services: LocateServices & Pick<Services, "log">,
  caller: Tenant,
  id: string,
  request: ResizeRequest,
): Promise<Entry> {
  const { account, trace } = caller;
  services.recent.drop(id);
  const entry = await findAffordable(services, caller, id);
  const { shape, metadata } = entry.spec;
  const { cpu = shape.cpu, memoryMb = shape.memoryMb, diskGb = shape.diskGb } = request;
  const resized = { ...entry.spec, shape: { ...shape, cpu, memoryMb, diskGb } };
  async function resizeOn(at: Entry): Promise<Entry> {
    const answer = await nodeOf(services, at).resizeSandbox({ sandbox: at.spec, ...request }, callOptions(trace));
    return recordReport(services, caller, at, answer);
  }
  const reservation = await services.directory.quotas.reserveSize(resized, account.quotasFor(metadata), trace);
  return whileReserved(services, reservation, () =>
    resizeOn(entry).catch(async (error: unknown) => {
      if (!hasCode(error, "no_capacity") || entry.spec.ephemeral) throw error;
      await moveToRoom(services, caller, entry, { resized, restart: request.restart });
      return resizeOn(await findLive(services, caller, id));
    }),
  );
}

/** Moves a sandbox, at its old size, to a node that has room for the new one. */
async function moveToRoom(
  services: LocateServices,
  { trace }: Tenant,
  entry: Entry,
  { resized, restart }: { resized: SandboxSpec; restart: boolean },
): Promise<void> {
  const [{ directory }, { spec, status, node }] = [services, entry];
  const report = await directory.nodes.get(node.id);
  const machine = report && compatibilityOf(report, runtimeOf(spec));
  // First, so that one with nowhere to go isn't stopped for nothing. Its own node counts in the words of a refusal.
  const source = { id: spec.id, nodeId: node.id, pinned: false, affinity: 0, machine };
  await directory.sandboxes.choose(resized, { source, excluded: [node.id], needsNoRoom: false }, trace);
  const hasProcesses = isLive(status) && (status.state !== "paused" || status.frozen);
  if (!machine && hasProcesses && !restart)
    throw new ServiceError(
      "restart_required",
      "The sandbox's node has no room for that size, and a container can't take its processes to another. Repeat the request with restart: true.",
    );
  await nodeOf(services, entry).release({ sandbox: spec }, callOptions(trace));
  await relocate(services, spec.id, node.id, { toRun: true, size: resized.shape, trace });
}
