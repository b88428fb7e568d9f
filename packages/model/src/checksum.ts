import { isLive, type SandboxStatus } from "./sandbox.ts";
import type { Snapshot } from "./snapshot.ts";

/** Small enough that sums stay exact. */
export const MARK_MODULUS = 2 ** 31;

/** Differs from one snapshot to another, and with all that can change in one. */
export const markOf = ({ createdAtMs, poolSize, stored, epoch }: Snapshot): number =>
  (createdAtMs + 1009 * poolSize + 1_000_003 * Number(stored) + 10_000_019 * epoch) % MARK_MODULUS;

/**
 * A sum, so that the directory can keep its own up to date as each thing changes. Each counts for 1, and for its revision or mark.
 * The directory never has a fork's snapshot, so one that lingers makes the sums differ, and the controller looks at it.
 */
export function checksumOf(
  sandboxes: { status: SandboxStatus }[],
  snapshots: { snapshot: Snapshot | undefined }[],
): number {
  let sum = 0;
  for (const { status } of sandboxes) sum += 1 + (isLive(status) ? status.revision % MARK_MODULUS : 0);
  for (const { snapshot } of snapshots) sum += 1 + (snapshot ? markOf(snapshot) : 0);
  return sum;
}
