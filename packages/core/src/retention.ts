import type { Organization } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { type Lifecycle, type SandboxSpec, writesToVolumes } from "@kilnbox/model";
import type { Services } from "./services.ts";

// An ephemeral sandbox's content never leaves its node, and ends with it. An organization with zeroRetention has no other kind.

export function refuseIfEphemeral({ ephemeral }: Pick<SandboxSpec, "ephemeral">, what: string): void {
  if (ephemeral)
    throw new ServiceError(
      "retention_refused",
      `An ephemeral sandbox keeps no data, so it can't ${what}. Copy out what you need through the files API.`,
    );
}

export function refuseIfZeroRetention({ zeroRetention }: Organization, what: string): void {
  if (zeroRetention)
    throw new ServiceError(
      "retention_refused",
      `Your organization has zeroRetention, so it can't ${what}. Ask the operator to switch that off.`,
    );
}

export function refuseKeepingTimers(spec: SandboxSpec, timers: { [Name in keyof Lifecycle]?: unknown }): void {
  if (timers.checkpointIntervalMs) refuseIfEphemeral(spec, "have checkpoints");
  if (timers.failedTtlMs) refuseIfEphemeral(spec, "keep its disk after a failure");
}

export function refuseKeeping(spec: SandboxSpec): void {
  refuseKeepingTimers(spec, spec.lifecycle);
  if (writesToVolumes(spec)) refuseIfEphemeral(spec, "write to a volume");
}

/** Whether a new sandbox is ephemeral. */
export async function isEphemeral(
  { nodeRegistry }: Pick<Services, "nodeRegistry">,
  org: Organization,
  asked: boolean | undefined,
): Promise<boolean> {
  if (asked === false) refuseIfZeroRetention(org, "make a sandbox that isn't ephemeral");
  if (!asked && !org.zeroRetention) return false;
  if (!(await nodeRegistry.hasFirstReleaseAgent())) return true;
  throw new ServiceError(
    "unsupported",
    "A node of this fleet is too old to keep a sandbox ephemeral. Ask the operator to upgrade it.",
  );
}
