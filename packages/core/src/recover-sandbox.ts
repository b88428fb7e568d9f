import type { Entry } from "@kilnbox/directory";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { hasEnded, lastEpochOf } from "@kilnbox/model";
import type { Tenant } from "./caller.ts";
import { savedFor, sourceOf } from "./find-snapshot.ts";
import { describeSandbox } from "./inspect-sandbox.ts";
import { findKeptDisk } from "./kept-disk.ts";
import { type LaunchServices, launch } from "./launch.ts";
import { answered, findLive } from "./locate.ts";
import { removeSnapshot } from "./snapshots.ts";
import { attachVolumes, findVolume, type VolumeServices, whenSaved } from "./volumes.ts";

const noDisk = (id: string): ServiceError =>
  new ServiceError(
    "not_recoverable",
    `Sandbox ${id} has no disk to boot from: it was deleted, or its disk was never kept, has expired or was lost with its node. Create a new sandbox.`,
  );

/** Boots a failed sandbox from its kept disk, under its id. One that hasn't ended is given as it is, so this is safe to repeat. */
export async function recoverSandbox(
  services: LaunchServices & VolumeServices,
  caller: Tenant,
  id: string,
  { name }: { name?: string },
): Promise<Entry> {
  const { entry } = await describeSandbox(services, caller, id);
  if (!hasEnded(entry.status)) return findLive(services, caller, id);
  const [{ spec: old }, kept] = [entry, await findKeptDisk(services, entry)];
  if (!kept) throw noDisk(id);
  for (const mount of old.volumes.filter(({ image }) => !image))
    await whenSaved(services, caller, await findVolume(services, caller, mount.id));
  await services.catalogue.tombstone(id, { ifEpoch: lastEpochOf(old) });

  // Its node counts the time of a deadline from the start, and not from the creation.
  const deadline = old.deadline && { ...old.deadline, atMs: old.createdAtMs + old.deadline.renewMs };
  let recoveries = old.recoveries ?? 0;
  const { entries, joined } = await launch(
    services,
    { ...caller, idempotencyKey: undefined },
    {
      request: {},
      recovery: true,
      source: await sourceOf(services, kept, false),
      specs: () => [{ ...old, name: name ?? old.name, deadline, recoveries: ++recoveries }],
      start: (placed, options) =>
        placed.map(async ({ spec, nodeId, node }) => {
          const saved = await savedFor(services, kept, nodeId);
          const volumes = await attachVolumes(services, caller, spec, nodeId);
          return (await node.recoverSandbox({ spec, snapshotId: kept.snapshot.id, saved, volumes }, options)).status;
        }),
    },
  ).catch((error: unknown) => {
    if (hasCode(error, "snapshot_not_found")) throw noDisk(id);
    if (!hasCode(error, "name_taken")) throw error;
    throw new ServiceError(
      "name_taken",
      `Another sandbox has the name "${name ?? old.name}". Recover this one with a new name.`,
    );
  });
  if (!joined)
    await removeSnapshot(services, caller, kept).catch((err: unknown) =>
      services.log.warn({ err, sandboxId: id }, "a kept disk is left to expire"),
    );
  return answered(entries[0]);
}
