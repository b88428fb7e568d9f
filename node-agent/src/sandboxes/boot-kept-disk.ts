import { link } from "node:fs/promises";
import { join } from "node:path";
import type { SandboxSpec, SavedFile, SavedState } from "@kilnbox/model";
import { planRestore } from "../instances/plan.ts";
import { startInstance } from "../instances/start.ts";
import { openForShape } from "../snapshots/restore.ts";
import { diskFiles, layersOf } from "../storage/manifest.ts";
import { type Started, toStarted } from "./record-starts.ts";
import type { SandboxServices } from "./services.ts";

export interface RecoverRequest {
  spec: SandboxSpec;
  snapshotId: string;
  /** These two are as in a create. */
  saved: SavedState | undefined;
  volumes: SavedFile[][];
}

/** Starts a failed sandbox's guest again. Its volumes were given back when it failed, so it gets them as a new sandbox would. */
export async function bootKeptDisk(services: SandboxServices, request: RecoverRequest): Promise<Started> {
  const { spec } = request;
  using snapshot = await services.snapshots.open({ id: request.snapshotId, orgId: spec.orgId }, request.saved);
  const { context, identity } = snapshot.record;
  await using disk = await openForShape(services, snapshot, spec.shape, { memory: false });
  await using volumes = await services.volumes.checkOut(spec, request.volumes);
  const own = layersOf(disk.manifest);
  for (const layer of own) await link(join(disk.dir, layer), join(volumes.dir, layer));
  const manifest = { ...disk.manifest, files: diskFiles([...own, ...volumes.layers]) };
  const plan = await planRestore(services, spec, { dir: volumes.dir, manifest });
  return toStarted(spec, await startInstance(services, plan, { spec, identity }), context, false);
}
