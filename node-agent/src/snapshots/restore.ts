import { ServiceError } from "@kilnbox/errors";
import { isSameMachine, isWeaker, runtimeOf, type Shape, shapeKey } from "@kilnbox/model";
import type { NewInstance } from "../instances/instance.ts";
import { planRestore } from "../instances/plan.ts";
import { rebuildDisk } from "../instances/rebuild-disk.ts";
import { assignInstance, type Owner, startInstance } from "../instances/start.ts";
import { WarmPool } from "../pools/warm-pool.ts";
import { isHostMountable } from "../runtimes/overlay/overlay-disk.ts";
import type { SnapshotRecord } from "../storage/records.ts";
import type { LocalState } from "../storage/saved-states.ts";
import type { SnapshotServices } from "./services.ts";

/** A snapshot whose files are on this node: its own, or a cached copy of another node's. */
export interface OpenSnapshot {
  record: SnapshotRecord;
  savedState: string;
  pool?: WarmPool;
}

/** Opens a snapshot's files for a guest of this shape. Without its memory, the guest may have any size but a smaller disk. */
export async function openForShape(
  services: SnapshotServices,
  { record, savedState }: OpenSnapshot,
  shape: Shape,
  { memory }: { memory: boolean },
): Promise<LocalState & AsyncDisposable> {
  const { id, source, ended } = record.snapshot;
  const { cpu, memoryMb, diskGb, isolation } = source.shape;
  const sameImage = shapeKey({ ...shape, cpu, memoryMb, diskGb, isolation }) === shapeKey(source.shape);
  if (!sameImage || shape.diskGb < diskGb || isWeaker(shape.isolation, isolation))
    throw new ServiceError(
      "invalid_request",
      `Snapshot ${id} is of a sandbox with another image, a larger disk or stronger isolation. Create a sandbox from it instead.`,
    );
  const saved = await services.savedStates.open(savedState, { memory });
  if (saved.manifest.memory && !isSameMachine(shape, source.shape))
    throw new ServiceError(
      "invalid_request",
      `Snapshot ${id} has the memory of a sandbox with another size. Boot from its disk with memory: false, or create a sandbox from it.`,
    );
  // The host mounts such a disk with no barriers, so its own crash may have left the file system in any state.
  const unchecked = ended?.failure?.kind === "host_lost" && isHostMountable(saved.manifest);
  if (shape.diskGb > diskGb || unchecked) return rebuildDisk(services, saved, shape.diskGb);
  return { ...saved, [Symbol.asyncDispose]: async () => {} };
}

async function startOnSnapshot(
  services: SnapshotServices,
  snapshot: OpenSnapshot,
  owner: Owner | undefined,
  options: { memory: boolean },
): Promise<NewInstance> {
  const { source } = snapshot.record.snapshot;
  const { shape, runtime, volumes } = owner?.spec ?? source;
  await using saved = await openForShape(services, snapshot, shape, options);
  // Only a fork's has its volumes' layers, and its children have the same volumes.
  return await startInstance(services, await planRestore(services, { shape, runtime, volumes }, saved), owner);
}

/** From the snapshot's pool, if that has a warm instance that will do. One that must keep its identity can't have a warm one's. */
export async function startFromSnapshot(
  services: SnapshotServices,
  snapshot: OpenSnapshot,
  owner: Owner,
  { memory }: { memory: boolean },
): Promise<NewInstance> {
  const [{ spec }, { source }] = [owner, snapshot.record.snapshot];
  const alike = shapeKey(spec.shape) === shapeKey(source.shape) && runtimeOf(spec) === runtimeOf(source);
  const warm = memory && alike && !owner.identity ? snapshot.pool?.take() : undefined;
  if (warm) return assignInstance(services, warm, owner);
  return startOnSnapshot(services, snapshot, owner, { memory });
}

export function poolOf(services: SnapshotServices, record: SnapshotRecord): WarmPool | undefined {
  const { id, source, poolSize } = record.snapshot;
  if (poolSize === 0) return undefined;
  const make = async (): Promise<NewInstance> => {
    services.admission.requireHeadroom();
    return startOnSnapshot(services, { record, savedState: id }, undefined, { memory: true });
  };
  const target = (): number => (services.diskSpace.short ? 0 : poolSize);
  return new WarmPool({ shape: source.shape, target, make, onChange: () => {}, log: services.log });
}
