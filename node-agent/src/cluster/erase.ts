import type { Holdings } from "../sandboxes/take-over.ts";

const FOR_GOOD = Number.MAX_SAFE_INTEGER;

/** Removes a deleted organization's sandboxes, snapshots and volumes, and the copies of them. Its images are then no longer needed. */
export async function eraseOrganization(
  { sandboxes, snapshots, volumes, pools }: Holdings,
  orgId: string,
): Promise<void> {
  for (const { spec } of sandboxes.list()) if (spec.orgId === orgId) await sandboxes.evict(spec.id, FOR_GOOD);
  for (const { id, snapshot } of snapshots.list())
    if (snapshot?.source.orgId === orgId) await snapshots.evict(id, FOR_GOOD);
  await snapshots.cached.erase(orgId);
  await volumes.erase(orgId);
  await pools.whenClosed();
}
