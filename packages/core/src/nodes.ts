import { ServiceError } from "@kilnbox/errors";
import { declareDead, type Fleet, findVolumeUsers, natsAccess } from "@kilnbox/fleet";
import type { Membership, NodeReport, Resources } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import type { VolumeServices } from "./volumes.ts";

export interface NodeSummary extends Omit<NodeReport, "nodeId" | "incarnation"> {
  id: string;
  state: "ready" | "draining" | "unreachable" | "dead";
  reserved: Resources;
  sandboxes: number;
  snapshots: number;
  /** Those that are written to on this node, or are still to be stored from it. */
  volumes: number;
}

export interface JoinServices extends Pick<Fleet, "nodeRegistry" | "trust"> {
  settings: { secretKey: string; natsUrls: string[]; storeUrl: string };
}

export type ForgetServices = Parameters<typeof declareDead>[0];

const unknownNode = (): ServiceError =>
  new ServiceError("not_found", "There is no such node, or it is dead. List them to see which there are.");

export async function listNodes(services: VolumeServices, trace: Trace): Promise<NodeSummary[]> {
  const { directory, nodeRegistry } = services;
  const registered = new Map((await nodeRegistry.list()).map(({ id, state }) => [id, state]));
  const summaries = (await directory.nodes.list()).map(
    async ({ report: { nodeId: id, incarnation: _, ...report }, unreachable, reserved }): Promise<NodeSummary[]> => {
      const known = registered.get(id) ?? "active";
      const state = known === "dead" ? known : unreachable ? "unreachable" : known === "active" ? "ready" : known;
      const written = await services.volumes.writtenOn(id);
      const users = await Promise.all(written.map((volume) => findVolumeUsers(services, volume, trace)));
      const volumes = users.filter((each) => each.some(({ nodeId }) => nodeId === id)).length;
      const counts = await directory.nodes.countsOn(id);
      return counts ? [{ id, state, ...report, reserved, volumes, ...counts }] : [];
    },
  );
  return (await Promise.all(summaries)).flat();
}

/** For a node whose join token has been checked. */
export async function joinNode({ nodeRegistry, trust, settings }: JoinServices, nodeId: string): Promise<Membership> {
  if (await nodeRegistry.isRevoked(nodeId))
    throw new ServiceError(
      "forbidden",
      "This node has been revoked. Run `kilnbox node erase` on its host, and join it as a new one.",
    );
  await nodeRegistry.add(nodeId);
  return {
    nodeId,
    tls: await trust.forNode(nodeId),
    proxyAuthority: trust.proxyAuthority,
    nats: { urls: settings.natsUrls, ...(await natsAccess(settings.secretKey, nodeId)) },
    storeUrl: settings.storeUrl,
  };
}

export async function setDraining(
  { nodeRegistry, directory }: Pick<Fleet, "nodeRegistry" | "directory">,
  nodeId: string,
  draining: boolean,
): Promise<void> {
  if (!(await nodeRegistry.setDraining(nodeId, draining))) throw unknownNode();
  await directory.nodes.markDraining(nodeId, draining);
}

/** Declares an unreachable node dead. */
export async function forgetNode(services: ForgetServices, nodeId: string): Promise<void> {
  const { nodeRegistry, directory } = services;
  if (!(await nodeRegistry.get(nodeId))) throw unknownNode();
  if (!(await directory.isBuilt()))
    throw new ServiceError("unavailable", "The directory is being rebuilt. Retry shortly.");
  if ((await directory.nodes.get(nodeId))?.unreachable === false)
    throw new ServiceError(
      "invalid_request",
      `Node ${nodeId} is still heard from. Stop it, and wait until it is unreachable.`,
    );
  await declareDead(services, nodeId);
}

/** Ends a node's credentials for good, and declares it dead, even if it is still heard from. Safe to repeat. */
export async function revokeNode(services: ForgetServices, nodeId: string): Promise<void> {
  const { nodeRegistry, directory } = services;
  if (!(await nodeRegistry.get(nodeId))) throw unknownNode();
  await nodeRegistry.revoke(nodeId);
  if (!(await directory.isBuilt()))
    throw new ServiceError(
      "unavailable",
      "The node is revoked, but its sandboxes can't be moved while the directory is rebuilt. Retry shortly.",
    );
  await declareDead(services, nodeId);
}
