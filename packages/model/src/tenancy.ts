import { z } from "zod";
import { Money } from "./money.ts";

export const Scope = z.enum([
  "sandboxes:read",
  "sandboxes:write",
  "secrets:write",
  "usage:read",
  "audit:read",
  "keys:write",
  "limits:write",
  "webhooks:write",
]);
export type Scope = z.infer<typeof Scope>;

/** Null is every scope, those of later releases too. */
export const hasScope = (held: string[] | null, wanted: Scope): boolean =>
  held === null || held.includes(wanted) || (wanted === "sandboxes:read" && held.includes("sandboxes:write"));

const Count = z.int().min(0).max(1e9);

/** What an organization, or its sandboxes with one label, may have. One that is absent is no limit. */
export const Quota = z
  .object({
    maxSandboxes: Count,
    maxCpu: z.number().min(0).max(1e9).multipleOf(0.001),
    maxMemoryMb: z.int().min(0).max(1e12),
    maxDiskGb: Count,
    maxStorageGb: z.number().min(0).max(1e6),
    /** In a calendar month, by UTC. */
    maxSpend: Money,
  })
  .partial();
export type Quota = z.infer<typeof Quota>;

export const OrgLimits = Quota.extend({
  maxRequestsPerMinute: Count.min(1).optional(),
  maxCreatesPerMinute: Count.min(1).optional(),
});
export type OrgLimits = z.infer<typeof OrgLimits>;

/** Names what a quota is counted over: one value of a label, as KEY=VALUE, or the whole organization. */
export const WHOLE_ORGANIZATION = "";

export const shareOf = (label: string, value: string): string => `${label}=${value}`;

export const sharesOf = (labels: Record<string, string>): string[] => [
  WHOLE_ORGANIZATION,
  ...Object.entries(labels).map(([label, value]) => shareOf(label, value)),
];

export const describeShare = (share: string): string =>
  share === WHOLE_ORGANIZATION ? "Your organization" : `The label ${JSON.stringify(share.slice(0, 200))}`;
