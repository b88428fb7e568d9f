import type { Egress } from "@kilnbox/api-schema/settings";
import type { Entry } from "@kilnbox/directory";
import { fingerprint, isLive, newId, SandboxReport, type SettingsPatch } from "@kilnbox/model";
import { callOptions, type NodeClient } from "@kilnbox/transport";
import { requireBudget } from "./accounts.ts";
import type { Caller, Tenant } from "./caller.ts";
import { findSnapshot, savedFor } from "./find-snapshot.ts";
import { entryOf, findAffordable, findReachable, type LocateServices, nodeOf } from "./locate.ts";
import { whileReserved } from "./reserved-change.ts";
import { refuseKeepingTimers } from "./retention.ts";
import type { Services } from "./services.ts";
import type { Target } from "./session/session.ts";
import { egressFor, refuseWithVolumes } from "./specs.ts";

type Change = (
  node: NodeClient,
  sandbox: Target["sandbox"],
  options: Target["options"],
  entry: Entry,
) => Promise<{ report?: unknown }>;

/** The directory learns of a change before the caller does, so that what it lists next agrees. */
export async function recordReport(
  services: LocateServices,
  caller: Caller,
  { node }: Entry,
  answer: { report?: unknown },
): Promise<Entry> {
  const report = SandboxReport.parse(answer.report);
  await services.directory.sandboxes.confirm(node.id, report, { trace: caller.trace });
  return services.recent.keep(entryOf(report, node));
}

async function change(
  services: LocateServices,
  caller: Caller,
  id: string,
  ask: Change,
  find = findReachable,
): Promise<Entry> {
  const entry = await find(services, caller, id);
  return recordReport(
    services,
    caller,
    entry,
    await ask(nodeOf(services, entry), entry.spec, callOptions(caller.trace), entry),
  );
}

export const pauseSandbox = (services: LocateServices, caller: Caller, id: string, memory: boolean): Promise<Entry> =>
  change(services, caller, id, async (node, sandbox, options, { spec, status }) => {
    // To drop the memory of a paused sandbox, its node wakes it, so that what it has cached reaches its disk.
    const wakes =
      !memory && isLive(status) && status.state !== "running" && !(status.state === "paused" && !status.memory);
    if (wakes) requireBudget(await services.accounts.get(caller.org.id), spec.metadata);
    return node.pauseSandbox({ sandbox, memory }, options);
  });

export const resumeSandbox = (services: LocateServices, caller: Caller, id: string, memory: boolean): Promise<Entry> =>
  change(
    services,
    caller,
    id,
    (node, sandbox, options) => node.resumeSandbox({ sandbox, memory }, options),
    findAffordable,
  );

export const setEgress = (services: LocateServices, caller: Caller, id: string, egress: Egress): Promise<Entry> =>
  change(services, caller, id, (node, sandbox, options, { spec }) =>
    node.setEgress({ sandbox, egress: egressFor(spec.shape.isolation, egress) }, options),
  );

export const setPublic = (
  services: LocateServices,
  caller: Caller,
  id: string,
  request: { port: number; public: boolean },
): Promise<Entry> =>
  change(services, caller, id, (node, sandbox, options) => node.setPort({ sandbox, ...request }, options));

export function revertSandbox(
  services: LocateServices,
  caller: Caller,
  id: string,
  request: { snapshot: string; memory: boolean },
): Promise<Entry> {
  return change(
    services,
    caller,
    id,
    async (node, sandbox, options, entry) => {
      refuseWithVolumes(entry.spec, "be reverted");
      const from = await findSnapshot(services, caller, request.snapshot);
      const saved = await savedFor(services, from, entry.node.id);
      const requestId = caller.idempotencyKey ? fingerprint([caller.idempotencyKey, request]) : newId("r");
      return node.revertSandbox(
        { sandbox, snapshotId: from.snapshot.id, memory: request.memory, requestId, saved },
        options,
      );
    },
    findAffordable,
  );
}

export async function patchSandbox(
  services: LocateServices & Pick<Services, "log">,
  caller: Tenant,
  id: string,
  { name, env = {}, metadata = {}, lifecycle = {}, deadline }: SettingsPatch,
): Promise<Entry> {
  const removed = (patch: object): string[] =>
    Object.entries(patch).flatMap(([name, value]) => (value === null ? name : []));
  const set = <Value>(patch: Record<string, Value | null>): Record<string, Value> =>
    Object.fromEntries(Object.entries(patch).flatMap(([name, value]) => (value === null ? [] : [[name, value]])));
  const request = {
    metadata: set(metadata),
    removedMetadata: removed(metadata),
    lifecycle: set(lifecycle),
    removedTimers: removed(lifecycle),
    deadline,
  };
  const entry = await findReachable(services, caller, id);
  const [{ spec }, node, { trace, account }] = [entry, nodeOf(services, entry), caller];
  refuseKeepingTimers(spec, lifecycle);
  if (lifecycle.checkpointIntervalMs) {
    refuseWithVolumes(spec, "have checkpoints");
    await services.directory.snapshots.requireRoomForCheckpoints(spec.orgId);
  }
  async function patch(): Promise<Entry> {
    const [update, options] = [{ sandbox: spec, ...request }, callOptions(trace)];
    const rest = { name: name === null ? "" : name, env: set(env), removedEnv: removed(env) };
    const isPlain = name === undefined && Object.keys(env).length === 0;
    const answer = await (isPlain
      ? node.updateSandbox(update, options)
      : node.patchSandbox({ update, ...rest }, options));
    return recordReport(services, caller, entry, answer);
  }
  const { quotas } = services.directory;
  // The node applies the patch to the labels that the sandbox has by then, so only those that the patch sets are reserved.
  return whileReserved(
    services,
    await quotas.reserveLabels(spec, account.quotasFor(request.metadata), trace),
    async () => (name ? whileReserved(services, await quotas.reserveName(spec, name, trace), patch) : patch()),
  );
}
