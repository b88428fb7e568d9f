import { setTimeout as sleep } from "node:timers/promises";
import { Name } from "@kilnbox/api-schema/common";
import type { Entry } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { relocate } from "@kilnbox/fleet";
import { hasEnded, Id, looksLikeId, type SandboxReport } from "@kilnbox/model";
import type { NodeClient } from "@kilnbox/transport";
import { requireBudget } from "./accounts.ts";
import type { Caller } from "./caller.ts";
import type { Services } from "./services.ts";

const START_POLL_MS = 25;

/** What it takes to find a sandbox or a snapshot in the directory. */
export type FindServices = Pick<Services, "directory" | "catalogue">;
/** What it takes to find a sandbox, and to move a paused one to a node that can wake it. */
export type LocateServices = Pick<Services, "directory" | "catalogue" | "nodes" | "ledger" | "accounts" | "recent">;

/** When Redis is rebuilt, what is between two nodes or on an unreachable one gets into it late. Until then it mustn't be denied. */
export async function refuseIfUnlisted(
  { catalogue, directory }: FindServices,
  orgId: string,
  id: string,
  kind: "sandbox" | "snapshot",
): Promise<void> {
  const head = Id.safeParse(id).success ? await catalogue.head(id) : undefined;
  if (head?.orgId === orgId && head.kind === kind && head.state !== "gone" && head.epoch > 0)
    throw new ServiceError("unavailable", `The ${kind} ${id} is moving to another node. Retry shortly.`);
  if (await directory.nodes.isAnyUnlisted())
    throw new ServiceError("unavailable", `The ${kind} may be on a node that can't be reached. Retry shortly.`);
}

/** A name stands for the live sandbox that has it, or else for the last one that ended with it. */
export async function sandboxIdFor(
  { directory }: FindServices,
  { org }: Pick<Caller, "org">,
  idOrName: string,
): Promise<string> {
  if (looksLikeId(idOrName) || !Name.safeParse(idOrName).success) return idOrName;
  return (await directory.sandboxes.lastIdNamed(org.id, idOrName)) ?? idOrName;
}

/** The one way in to a sandbox, so that no route can forget whose it is. */
export async function findSandbox(services: FindServices, { org, trace }: Caller, id: string): Promise<Entry> {
  const entry = Id.safeParse(id).success ? await services.directory.sandboxes.get(org.id, id, trace) : undefined;
  if (entry) return entry;
  await refuseIfUnlisted(services, org.id, id, "sandbox");
  throw new ServiceError(
    "sandbox_not_found",
    `There is no sandbox ${JSON.stringify(id.slice(0, 64))} in your organization. List them to see which there are.`,
  );
}

export function nodeOf({ nodes }: Pick<Services, "nodes">, { node }: Pick<Entry, "node">): NodeClient {
  if (!node.address || node.unreachable)
    throw new ServiceError("unavailable", "The sandbox's node can't be reached. Retry shortly.");
  return nodes.get(node.id, node.address);
}

export async function waitUntilStarted(
  { directory }: Pick<Services, "directory">,
  { org, signal }: Caller,
  id: string,
): Promise<Entry | undefined> {
  for (;;) {
    const entry = await directory.sandboxes.get(org.id, id);
    if (entry?.status.state !== "starting") return entry;
    if (entry.node.unreachable)
      throw new ServiceError(
        "unavailable",
        "The node that was starting the sandbox has become unreachable. Retry shortly.",
      );
    await sleep(START_POLL_MS, undefined, { signal });
  }
}

/** A sandbox that has started and hasn't ended. Whether it is paused is for its node to say. */
export async function findLive(services: FindServices, caller: Caller, id: string): Promise<Entry> {
  let entry = await findSandbox(services, caller, id);
  if (entry.status.state === "starting") entry = (await waitUntilStarted(services, caller, id)) ?? entry;
  if (hasEnded(entry.status))
    throw new ServiceError("not_running", `Sandbox ${id} is ${entry.status.state}. ${entry.status.reason}`);
  return entry;
}

export function entryOf({ spec, status }: SandboxReport, node: Entry["node"]): Entry {
  return { spec, status, start: status.start, acceleration: status.acceleration, node };
}

/** A sandbox that is paused and stored leaves a node that is unreachable, and with `toRun` also one that has no room to wake it. */
async function bringWithinReach(
  services: LocateServices,
  caller: Caller,
  entry: Entry,
  toRun: boolean,
): Promise<Entry> {
  const { spec, status, node } = entry;
  // A frozen container has its room already, and its memory nowhere else.
  if (status.state !== "paused" || !(node.unreachable || (toRun && status.stored && !status.frozen))) return entry;
  const moved = await relocate(services, spec.id, node.id, { toRun, trace: caller.trace }).catch((error: unknown) => {
    if (node.unreachable || !hasCode(error, "no_capacity", "placement_unmet")) throw error;
  });
  return moved ? findLive(services, caller, spec.id) : entry;
}

/** For a change that doesn't wake the sandbox. */
export async function findReachable(services: LocateServices, caller: Caller, id: string): Promise<Entry> {
  return bringWithinReach(services, caller, await findLive(services, caller, id), false);
}

/** For whatever could wake it, or have it cost more. */
export async function findAffordable(services: LocateServices, caller: Caller, id: string): Promise<Entry> {
  const entry = services.recent.get(caller.org.id, id) ?? services.recent.keep(await findLive(services, caller, id));
  requireBudget(await services.accounts.get(caller.org.id), entry.spec.metadata);
  return bringWithinReach(services, caller, entry, true);
}

/** Protobuf makes every message field optional, even those that a node always sets. */
export function answered<T>(value: T | undefined): T {
  if (value === undefined) throw new Error("A node's answer lacks a required field");
  return value;
}
