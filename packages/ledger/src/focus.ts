import { decimal, formatCost, monthStart } from "@kilnbox/model";
import type { Billing } from "./billing.ts";
import type { Adjustments } from "./credits.ts";
import { csvLine, jsonCell } from "./csv.ts";
import { inUnits, METER_NAMES } from "./meters.ts";
import type { Window } from "./plan-months.ts";
import { METERS, type Meter, type Slice } from "./pricing.ts";

/** FOCUS 1.2: all that it makes mandatory, and those whose conditions Kilnbox meets. New ones go at the end. */
export const FOCUS_COLUMNS = [
  "BilledCost",
  "BillingAccountId",
  "BillingAccountName",
  "BillingCurrency",
  "BillingPeriodEnd",
  "BillingPeriodStart",
  "ChargeCategory",
  "ChargeClass",
  "ChargeDescription",
  "ChargeFrequency",
  "ChargePeriodEnd",
  "ChargePeriodStart",
  "ConsumedQuantity",
  "ConsumedUnit",
  "ContractedCost",
  "ContractedUnitPrice",
  "EffectiveCost",
  "InvoiceIssuerName",
  "ListCost",
  "ListUnitPrice",
  "PricingQuantity",
  "PricingUnit",
  "ProviderName",
  "PublisherName",
  "ResourceId",
  "ResourceName",
  "ResourceType",
  "ServiceCategory",
  "ServiceName",
  "ServiceSubcategory",
  "SkuId",
  "SkuMeter",
  "SkuPriceDetails",
  "SkuPriceId",
  "Tags",
  "x_KeyId",
  "RegionId",
  "RegionName",
] as const;

type Cells = Partial<Record<(typeof FOCUS_COLUMNS)[number], string | null>>;

const COMPUTE = {
  ServiceCategory: "Compute",
  ServiceName: "Kilnbox Sandboxes",
  ServiceSubcategory: "Virtual Machines",
};
const STORAGE = { ServiceCategory: "Storage", ServiceName: "Kilnbox Storage", ServiceSubcategory: "Block Storage" };
/** These have a line even if they are free. */
const ALWAYS_SHOWN: Meter[] = ["sandboxHour", "storedGbHour", "volumeGbHour", "imageGbHour"];

/** FOCUS's times have no fraction of a second. */
const timeOf = (ms: number): string => `${new Date(ms).toISOString().slice(0, 19)}Z`;

function lineOf({ org, operatorName }: Billing, { fromMs, toMs }: Window, billionths: bigint, own: Cells): string {
  const cost = formatCost(billionths);
  const cells: Cells = {
    BilledCost: cost,
    BillingAccountId: org.id,
    BillingAccountName: org.name,
    BillingCurrency: org.currency,
    BillingPeriodEnd: timeOf(monthStart(fromMs, 1)),
    BillingPeriodStart: timeOf(monthStart(fromMs)),
    ChargePeriodEnd: timeOf(toMs + 999),
    ChargePeriodStart: timeOf(fromMs),
    ContractedCost: cost,
    ContractedUnitPrice: own.ListUnitPrice,
    EffectiveCost: cost,
    InvoiceIssuerName: operatorName,
    ListCost: cost,
    ProviderName: operatorName,
    PublisherName: operatorName,
    ...own,
  };
  return csvLine(FOCUS_COLUMNS.map((column) => cells[column]));
}

/** A line for each meter that has a rate, and one for the running or the storing itself. */
export function focusLines(slice: Slice, billing: Billing): string {
  const { row, card, quantities, costs } = slice;
  const common = {
    ...(row.kind === "sandbox" ? COMPUTE : STORAGE),
    ChargeCategory: "Usage",
    ChargeFrequency: "Usage-Based",
    RegionId: row.region,
    RegionName: row.region,
    ResourceId: row.resource_id,
    ResourceName: row.name,
    ResourceType: row.kind.charAt(0).toUpperCase() + row.kind.slice(1),
    Tags: row.labels === "{}" ? null : jsonCell(row.labels),
    x_KeyId: row.key_id,
  };
  const shown = (meter: Meter): boolean => quantities[meter] > 0n && (meter in costs || ALWAYS_SHOWN.includes(meter));
  const lines = METERS.filter(shown).map((meter) => {
    const [{ name, unit }, quantity] = [METER_NAMES[meter], inUnits(meter, quantities[meter])];
    return lineOf(billing, slice, costs[meter] ?? 0n, {
      ...common,
      ChargeDescription: `${name} of ${row.kind === "image" ? "an" : "a"} ${row.kind}`,
      ConsumedQuantity: quantity,
      ConsumedUnit: unit,
      ListUnitPrice: card.rates[meter] ?? "0",
      PricingQuantity: quantity,
      PricingUnit: unit,
      SkuId: meter,
      SkuMeter: name,
      SkuPriceId: [card.planId ?? "free", meter, ...Object.entries(card.special[meter] ?? {}).flat()].join("-"),
    });
  });
  return lines.join("");
}

/** A line for each plan's fee, and one for each credit that was used. */
export function focusAdjustments({ fees, credits, ...window }: Adjustments & Window, billing: Billing): string {
  const monthMs = BigInt(monthStart(window.fromMs, 1) - monthStart(window.fromMs));
  const feeLines = fees.map(({ plan, amount, ...part }) =>
    lineOf(billing, part, amount, {
      ...COMPUTE,
      ChargeCategory: "Purchase",
      ChargeDescription: `Monthly fee of the plan ${plan.name}`,
      ChargeFrequency: "Recurring",
      ListUnitPrice: plan.monthlyFee,
      PricingQuantity: decimal((BigInt(part.toMs - part.fromMs) * 10n ** 12n) / monthMs, 12),
      PricingUnit: "Months",
      SkuId: "monthlyFee",
      SkuMeter: "Monthly fee",
      SkuPriceId: `${plan.id}-monthlyFee`,
    }),
  );
  const creditLines = credits.map(({ id, used }) =>
    lineOf(billing, window, -used, {
      ...COMPUTE,
      ChargeCategory: "Credit",
      ChargeDescription: `Use of the credit ${id}`,
      ChargeFrequency: "One-Time",
    }),
  );
  return [...feeLines, ...creditLines].join("");
}
