import type { Quota, QuotaStanding } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { amount, bytes, numberIn } from "../format.ts";
import type { Field } from "../ui/action.tsx";
import { Facts, Meter } from "../ui/parts.tsx";

const NAMES: Record<keyof Quota, string> = {
  maxSandboxes: "Sandboxes",
  maxCpu: "vCPUs",
  maxMemoryMb: "Memory, MiB",
  maxDiskGb: "Disk, GiB",
  maxStorageGb: "Storage, GiB",
  maxSpend: "Spend in a month",
};
// Object.keys forgets that they are these.
const LIMITS = Object.keys(NAMES) as (keyof Quota)[];

export const quotaFields = (quota?: Quota): Record<keyof Quota, Field> =>
  Object.fromEntries(
    LIMITS.map((name) => [name, { label: NAMES[name], type: "number", value: quota?.[name] }]),
  ) as Record<keyof Quota, Field>;

/** An empty field is no limit. */
export const quotaIn = (values: Record<keyof Quota, string>): Partial<Quota> =>
  Object.fromEntries(
    LIMITS.map((name) => [name, name === "maxSpend" ? values[name] || null : (numberIn(values[name]) ?? null)]),
  );

export const QUOTA_COLUMNS: Record<string, (quota: Quota) => ReactNode> = Object.fromEntries(
  LIMITS.map((name) => [NAMES[name], (quota: Quota) => quota[name] ?? "–"]),
);

function share(
  label: string,
  used: number,
  limit: number | null,
  format: (value: number) => string = amount,
): ReactNode {
  return (
    <Meter {...{ label, used, limit }}>{limit === null ? format(used) : `${format(used)} of ${format(limit)}`}</Meter>
  );
}

export const Standing = ({ quota }: { quota: QuotaStanding }): ReactNode => (
  <>
    {quota.spendLimitReached && (
      <p className="notice bad">
        This month's spend limit is reached, so its sandboxes are paused. The operator can raise it.
      </p>
    )}
    <Facts
      tiles
      of={{
        Sandboxes: share("Sandboxes", quota.sandboxes, quota.maxSandboxes),
        vCPUs: share("vCPUs", quota.cpu, quota.maxCpu),
        Memory: share("Memory", quota.memoryMb, quota.maxMemoryMb, (mb) => bytes(mb * 2 ** 20)),
        Disk: share("Disk", quota.diskGb, quota.maxDiskGb, (gb) => bytes(gb * 2 ** 30)),
        Snapshots: share("Snapshots", quota.storedBytes / 2 ** 30, quota.maxStorageGb, (gb) => bytes(gb * 2 ** 30)),
        "Spend limit": quota.maxSpend ?? "None",
      }}
    />
  </>
);
