import { continueTrace } from "@kilnbox/telemetry";
import { Pools } from "../pools/pools.ts";
import type { SnapshotServices } from "../snapshots/services.ts";
import { Snapshots } from "../snapshots/snapshots.ts";
import { Volumes } from "../volumes/volumes.ts";
import type { Recovered } from "./recover.ts";
import { type Announce, Sandboxes } from "./sandboxes.ts";

/** All that a node holds for its tenants. */
export interface Holdings {
  sandboxes: Sandboxes;
  snapshots: Snapshots;
  volumes: Volumes;
  pools: Pools;
}

/** Takes charge of what recovery has found. */
export async function takeOver(
  services: SnapshotServices,
  recovered: Recovered,
  { announce, onPoolChange, poolSizes }: { announce: Announce; onPoolChange(): void; poolSizes: number },
): Promise<Holdings> {
  const [snapshots, volumes, pools] = [
    new Snapshots(services),
    new Volumes(services),
    new Pools(services, onPoolChange, poolSizes),
  ];
  const sandboxes = new Sandboxes({ ...services, snapshots, volumes, pools }, announce);
  for (const each of recovered.sandboxes) await sandboxes.adopt(each);
  for (const record of recovered.snapshots) snapshots.adopt(record);
  for (const record of recovered.returns) volumes.checkIn(record);
  for (const { spec, status } of recovered.lost) announce(spec, status, continueTrace());
  return { sandboxes, snapshots, volumes, pools };
}
