import { z } from "zod";
import { Id } from "./ids.ts";

export const FailureKind = z.enum(["panic", "oom", "vmm_exit", "host_lost", "disk_error", "unknown"]);
export type FailureKind = z.infer<typeof FailureKind>;

/** Why a sandbox failed, and where its disk is. The fields are explained in sandbox.proto. */
export const Failure = z.object({
  kind: FailureKind,
  console: z.string(),
  snapshotId: Id.optional(),
  keptUntilMs: z.int().optional(),
});
export type Failure = z.infer<typeof Failure>;

/**
 * Each recovery begins a new range of epochs, so that every copy from before the failure is stale by the usual comparison. A
 * sandbox would have to move this many times between two failures to reach the next range.
 */
const EPOCHS_PER_RECOVERY = 2 ** 24;

export const firstEpochOf = ({ recoveries = 0 }: { recoveries?: number }): number => recoveries * EPOCHS_PER_RECOVERY;

export const lastEpochOf = (spec: { recoveries?: number }): number => firstEpochOf(spec) + EPOCHS_PER_RECOVERY - 1;

export const recoveriesAt = (epoch: number): number => Math.floor(epoch / EPOCHS_PER_RECOVERY);
