import { checksumOf, newId } from "@kilnbox/model";
import type { Heartbeat } from "@kilnbox/proto";
import type { NodeConfig } from "../config.ts";
import type { Holdings } from "../sandboxes/take-over.ts";
import type { SnapshotServices } from "../snapshots/services.ts";

/** Gives a function that says how the node stands now. */
export function heartbeatOf(
  { orgId, region, labels, images: builtIn }: NodeConfig,
  { journal, admission, images, runtimes }: SnapshotServices,
  { sandboxes, snapshots, pools }: Holdings,
  address: string,
): () => Heartbeat {
  // Services of the first release know of one VMM, and read these two fields of it.
  const vmm = runtimes.offered.find(({ name }) => runtimes.get(name).capabilities.bootsLinux);
  const { acceleration = "emulated", compatibility = "" } = vmm ?? {};
  const lasting = {
    nodeId: journal.nodeId,
    incarnation: newId("i"),
    address,
    orgId,
    region,
    labels,
    capacity: admission.capacity,
    images: [...builtIn.keys()],
    runtimes: runtimes.offered,
    acceleration,
    machine: compatibility,
    templateBlobs: true,
  };
  return () => ({
    ...lasting,
    cached: [...images.atHand, ...snapshots.cached.ids],
    checksum: checksumOf(sandboxes.list(), snapshots.list()),
    memoryPressure: admission.memoryPressure,
    pools: pools.reports(),
  });
}
