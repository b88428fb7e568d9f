import { Accounts } from "@kilnbox/core/accounts";
import { BufferLimits } from "@kilnbox/core/buffer-limits";
import type { ImageServices } from "@kilnbox/core/builds/make-image";
import { CreateQueues } from "@kilnbox/core/create-queues";
import { RecentEntries } from "@kilnbox/core/recent";
import { SecretStore } from "@kilnbox/database";
import { BUILD_LEASE_MS, type Fleet } from "@kilnbox/fleet";
import type { ObjectStore } from "@kilnbox/object-store";

export interface WorkerServices extends ImageServices, Pick<Fleet, "db" | "builds" | "buildJobs"> {
  leaseMs: number;
}

export function workerServices(fleet: Fleet, store: ObjectStore): WorkerServices {
  return {
    ...fleet,
    buffers: new BufferLimits(),
    createQueues: new CreateQueues(fleet.directory),
    store,
    accounts: new Accounts(fleet.db, fleet.directory),
    secrets: new SecretStore(fleet.db, fleet.sealer),
    recent: new RecentEntries(),
    // No one previews a builder's ports.
    origins: { previewDomain: "localhost" },
    leaseMs: BUILD_LEASE_MS,
  };
}
