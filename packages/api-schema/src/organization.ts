import type { Organization as Stored } from "@kilnbox/database";
import { LIMITS, OrgLimits, Quota } from "@kilnbox/model";
import { z } from "zod";
import { Name, Time } from "./common.ts";

const quota = Quota.shape;
const QuotaFields = {
  maxSandboxes: quota.maxSandboxes.nullable(),
  maxCpu: quota.maxCpu.nullable(),
  maxMemoryMb: quota.maxMemoryMb.nullable(),
  maxDiskGb: quota.maxDiskGb.nullable(),
  maxStorageGb: quota.maxStorageGb.nullable(),
  maxSpend: quota.maxSpend.nullable(),
};

/** Null is no limit. */
export const QuotaSettings = z.strictObject(QuotaFields);

export const OrganizationSettings = QuotaSettings.extend({
  maxRequestsPerMinute: OrgLimits.shape.maxRequestsPerMinute.nullable(),
  maxCreatesPerMinute: OrgLimits.shape.maxCreatesPerMinute.nullable(),
  stripeCustomerId: z
    .string()
    .regex(/^\w{1,255}$/, "Give a Stripe customer's id, such as cus_123")
    .nullish(),
  stripeCustomerLabel: Name.nullish().meta({
    description: "Usage that has this label goes to the Stripe customer that its value names.",
  }),
  prepaid: z.boolean().optional().meta({ description: "Its sandboxes are paused when it has no credit left." }),
  warnAt: z.array(z.number().min(0.01).max(0.9999)).max(LIMITS.maxWarnings).optional().meta({
    description: "The shares of a spend limit, or of its credit, at which an event warns it, such as 0.8.",
  }),
  suspended: z
    .boolean()
    .optional()
    .meta({ description: "Its keys and URLs are refused, and its sandboxes are paused." }),
  zeroRetention: z.boolean().optional().meta({ description: "Every sandbox is ephemeral, and nothing new is stored." }),
});

export const Organization = z
  .object({
    id: z.string(),
    name: z.string(),
    currency: z.string(),
    ...OrganizationSettings.shape,
    createdAt: Time,
    deletedAt: Time.nullable(),
    erasedAt: Time.nullable().meta({ description: "When the last of a deleted organization's data was removed." }),
  })
  .meta({ id: "Organization" });

export const quotaView = (limits: Quota | undefined): z.infer<typeof QuotaSettings> => ({
  ...Object.fromEntries(Object.keys(QuotaFields).map((name) => [name, null])),
  ...limits,
});

export function organizationView({
  limits,
  revision: _,
  creditExhausted: __,
  ...org
}: Stored): z.infer<typeof Organization> {
  const { maxRequestsPerMinute = null, maxCreatesPerMinute = null } = limits;
  return { ...org, ...quotaView(limits), maxRequestsPerMinute, maxCreatesPerMinute };
}
