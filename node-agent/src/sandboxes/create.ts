import type { SandboxSpec, SavedFile, SavedState } from "@kilnbox/model";
import type { NewInstance } from "../instances/instance.ts";
import { planFresh } from "../instances/plan.ts";
import { assignInstance, startInstance } from "../instances/start.ts";
import { startFromSnapshot } from "../snapshots/restore.ts";
import { freshContext, inheritedContext, ownVariables, resizedContext } from "./context.ts";
import { type Started, toStarted } from "./record-starts.ts";
import type { SandboxServices } from "./services.ts";

export interface CreateRequest {
  spec: SandboxSpec;
  env: Record<string, string>;
  /** Whether a snapshot's memory is wanted. */
  memory: boolean;
  /** For a snapshot that may be another node's. */
  saved: SavedState | undefined;
  /** The layers of each of its volumes. */
  volumes: SavedFile[][];
}

/** Starts a new sandbox's guest, from its snapshot or else from its image. */
export async function create(services: SandboxServices, request: CreateRequest): Promise<Started> {
  const { spec, env, saved } = request;
  const snapshotId = saved?.id ?? spec.snapshotId;
  if (!snapshotId) {
    const instance = await startFresh(services, spec, request.volumes);
    return toStarted(spec, instance, freshContext(instance.image, spec, env));
  }
  using snapshot = await services.snapshots.open({ id: snapshotId, orgId: spec.orgId }, saved);
  const context = inheritedContext(snapshot.record.context, spec, env);
  const instance = await startFromSnapshot(services, snapshot, { spec, env: ownVariables(spec, env) }, request);
  const resized = resizedContext(context, instance.runtime, snapshot.record.snapshot.source, spec);
  return toStarted(spec, instance, resized, instance.memory);
}

async function startFresh(services: SandboxServices, spec: SandboxSpec, contents: SavedFile[][]): Promise<NewInstance> {
  const hasVolumes = spec.volumes.length > 0;
  const warm = hasVolumes ? undefined : services.pools.take(spec);
  if (warm) return assignInstance(services, warm, { spec });
  await using volumes = hasVolumes ? await services.volumes.checkOut(spec, contents) : undefined;
  const plan = await planFresh(services, spec, { orgId: spec.orgId, volumes });
  return await startInstance(services, plan, { spec });
}
