import { ServiceError } from "@kilnbox/errors";
import { DEFAULTS, LIMITS } from "./limits.ts";
import { type Deadline, Lifecycle, type SandboxSpec } from "./sandbox.ts";

export type Settings = Pick<SandboxSpec, "metadata" | "lifecycle">;

/** What is left out stays as it is, and null removes. */
export interface SettingsPatch {
  name?: string | null;
  env?: Record<string, string | null>;
  metadata?: Record<string, string | null>;
  deadline?: Deadline;
  lifecycle?: { [Name in keyof Lifecycle]?: Lifecycle[Name] | null };
}

export const DEFAULT_SETTINGS: Settings = {
  metadata: {},
  lifecycle: { idleTimeoutMs: DEFAULTS.idleTimeoutMs, onTimeout: "pause", autoResume: true },
};

export function patched<Value>(
  base: Record<string, Value>,
  patch: Record<string, Value | null | undefined> = {},
): Record<string, Value> {
  const merged = new Map(Object.entries(base));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) merged.delete(name);
    else if (value !== undefined) merged.set(name, value);
  }
  return Object.fromEntries(merged);
}

export function requireDiskFits(diskGb: number, oldGb: number): void {
  if (diskGb < oldGb)
    throw new ServiceError(
      "invalid_request",
      `A disk only grows, and this one has ${oldGb} GB. Give diskGb that or more.`,
    );
}

/** One rule for a PATCH, for what a fork inherits, and for the defaults. */
export function applySettings(base: Settings, patch: Pick<SettingsPatch, keyof Settings>): Settings {
  const metadata = patched(base.metadata, patch.metadata);
  if (Object.keys(metadata).length > LIMITS.maxMetadataEntries) {
    throw new ServiceError(
      "invalid_request",
      `A sandbox may have ${LIMITS.maxMetadataEntries} metadata entries, with those that it has or inherits. Set some to null.`,
    );
  }
  return { metadata, lifecycle: Lifecycle.parse(patched<unknown>(base.lifecycle, patch.lifecycle)) };
}
