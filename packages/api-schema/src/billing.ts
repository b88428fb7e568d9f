import { Rates as AnyRates } from "@kilnbox/ledger";
import { LIMITS, Money, RuntimeName } from "@kilnbox/model";
import { z } from "zod";
import { Instant, Name, Time, text } from "./common.ts";

export const Currency = z
  .string()
  .refine((code) => Intl.supportedValuesOf("currency").includes(code), "Give a code of ISO 4217, such as EUR");

const Amount = Money.refine((amount) => !/\.\d{10}/.test(amount), "Give no more than 9 decimal places");
const Rates = z.strictObject(AnyRates.shape).meta({ id: "Rates" });

export const Prices = z.strictObject({
  name: Name.default("plan"),
  rates: Rates,
  monthlyFee: Amount.optional().meta({
    description: "Charged in proportion to the time for which the plan is in effect.",
  }),
  includedCredit: Amount.optional().meta({ description: "Granted for each month, and lost at its end." }),
  ratesByRuntime: z
    .record(z.string(), Rates)
    .refine(
      (rates) => Object.keys(rates).every((name) => RuntimeName.safeParse(name).success),
      `Name one of: ${RuntimeName.options.join(", ")}`,
    )
    .optional()
    .meta({ description: "Each goes over the same rate in `rates`." }),
  ratesByImage: z
    .record(text(255).min(1), Rates)
    .refine(
      (rates) => Object.keys(rates).length <= LIMITS.maxSpecialRates,
      `Give rates for up to ${LIMITS.maxSpecialRates} images`,
    )
    .optional()
    .meta({ description: "By the image's name. Each goes over the same rate in `rates` and in `ratesByRuntime`." }),
});

const grant = {
  amount: Amount.refine((amount) => /[1-9]/.test(amount), "Give more than zero"),
  note: text(256).default("").meta({ description: "The organization sees it, also on its invoices." }),
};

export const GrantRequest = z.strictObject({
  ...grant,
  expiresAt: Instant.optional().meta({ description: "Without it, never." }),
});
export type GrantRequest = z.infer<typeof GrantRequest>;

export const Credit = z
  .object({
    id: z.string(),
    planId: z.string().nullable().meta({ description: "Set if a plan includes it." }),
    note: z.string(),
    amount: z.string(),
    used: z.string(),
    remaining: z.string().meta({ description: "Zero once it has expired." }),
    grantedAt: Time,
    expiresAt: Time.nullable(),
  })
  .meta({ id: "Credit" });
export type Credit = z.infer<typeof Credit>;

export const Credits = z
  .object({
    balance: z.string(),
    currency: z.string(),
    items: z.array(Credit).meta({ description: "In the order of their use." }),
  })
  .meta({ id: "Credits" });
export type Credits = z.infer<typeof Credits>;

export const OrganizationDefaults = z
  .strictObject({
    currency: Currency.default("USD"),
    plan: Prices.optional(),
    credit: z
      .strictObject({
        ...grant,
        ttlMs: z
          .int()
          .min(60_000)
          .max(10 * LIMITS.maxTimerMs)
          .optional(),
      })
      .optional(),
    prepaid: z.boolean().optional(),
  })
  .meta({ id: "OrganizationDefaults" });
export type OrganizationDefaults = z.infer<typeof OrganizationDefaults>;
