import { ServiceError } from "@kilnbox/errors";
import { fixed, formatCost, LIMITS, monthName, monthStart } from "@kilnbox/model";
import { z } from "zod";
import type { Billing } from "./billing.ts";
import type { Adjustments } from "./credits.ts";
import { csvLine } from "./csv.ts";
import { inUnits, METER_NAMES } from "./meters.ts";
import { labelOf, METERS, type Meter, type Slice } from "./pricing.ts";

const Rounded = z.string().meta({ description: "In the currency's own unit, such as cents." });

export const InvoiceLine = z
  .object({
    kind: z.enum(["usage", "fee", "credit"]),
    description: z.string(),
    planId: z.string().optional(),
    creditId: z.string().optional(),
    meter: z.string().optional(),
    runtime: z.string().optional().meta({ description: "Set if the rate is that runtime's own." }),
    image: z.string().optional().meta({ description: "Set if the rate is that image's own." }),
    labelValue: z.string().nullish().meta({ description: "In an invoice that is split by a label." }),
    quantity: z.string().optional(),
    unit: z.string().optional(),
    rate: z.string().optional(),
    exactAmount: z.string(),
    amount: Rounded,
  })
  .meta({ id: "InvoiceLine" });
export type InvoiceLine = z.infer<typeof InvoiceLine>;

export const Invoice = z
  .object({
    month: z.string(),
    orgId: z.string(),
    orgName: z.string(),
    currency: z.string(),
    from: z.iso.datetime(),
    to: z.iso.datetime(),
    final: z.boolean().meta({ description: "A final invoice never changes." }),
    lines: z.array(InvoiceLine),
    groups: z
      .array(z.object({ labelValue: z.string().nullable(), subtotal: Rounded }))
      .optional()
      .meta({ description: "The usage of each value, in an invoice that is split by a label." }),
    subtotal: Rounded,
    credits: Rounded,
    total: Rounded,
  })
  .meta({ id: "Invoice" });
export type Invoice = z.infer<typeof Invoice>;

type Charge = Omit<InvoiceLine, "amount" | "exactAmount"> & { cost: bigint };

/** One for each rate of each plan, and for each value of the label. */
async function usageCharges(pages: AsyncIterable<Slice[]>, label: string | undefined): Promise<Charge[]> {
  const sums = new Map<string, { charge: Charge; meter: Meter; quantity: bigint; order: number }>();
  for await (const page of pages)
    for (const { row, card, quantities, costs } of page) {
      const labelValue = label === undefined ? undefined : (labelOf(row, label) ?? null);
      for (const [meter] of card.weights) {
        if (quantities[meter] === 0n) continue;
        const special = card.special[meter];
        const name = JSON.stringify([labelValue, card.planId, meter, special]);
        let sum = sums.get(name);
        if (!sum) {
          const { name: what, unit } = METER_NAMES[meter];
          const description = special ? `${what} (${special.image ?? special.runtime})` : what;
          const facts = { planId: card.planId, meter, ...special, labelValue, unit, rate: card.rates[meter] };
          sum = {
            charge: { kind: "usage", description, ...facts, cost: 0n },
            meter,
            quantity: 0n,
            order: METERS.indexOf(meter),
          };
          if (sums.set(name, sum).size > LIMITS.maxUsageGroups && label !== undefined)
            throw new ServiceError(
              "invalid_request",
              `That label makes over ${LIMITS.maxUsageGroups} lines. Split by another, or use the usage export.`,
            );
        }
        sum.quantity += quantities[meter];
        sum.charge.cost += costs[meter] ?? 0n;
      }
    }
  const byValue = ({ labelValue: a }: Charge, { labelValue: b }: Charge): number =>
    a === b ? 0 : (a ?? "\uffff") < (b ?? "\uffff") ? -1 : 1;
  return [...sums.values()]
    .sort((a, b) => byValue(a.charge, b.charge) || a.order - b.order)
    .map(({ charge, meter, quantity }) => ({ ...charge, quantity: inUnits(meter, quantity) }));
}

function otherCharges({ fees, credits }: Adjustments): Charge[] {
  return [
    ...fees.map(({ plan, fromMs, toMs, amount }): Charge => {
      const share = (toMs - fromMs) / (monthStart(fromMs, 1) - monthStart(fromMs));
      const facts = { quantity: String(Number(share.toFixed(6))), unit: "Months", rate: plan.monthlyFee };
      return { kind: "fee", description: `Monthly fee (${plan.name})`, planId: plan.id, ...facts, cost: amount };
    }),
    ...credits.map(({ id, planId, note, used }): Charge => {
      return { kind: "credit", description: note ? `Credit: ${note}` : "Credit", planId, creditId: id, cost: -used };
    }),
  ];
}

/** The running total is what is rounded, so the lines add up to the total, and the total is the exact one rounded. */
export async function makeInvoice(
  org: Billing["org"],
  { monthMs, label }: { monthMs: number; label?: string | undefined },
  pages: AsyncIterable<Slice[]>,
  adjustments: Adjustments,
): Promise<Omit<Invoice, "final">> {
  const { currency } = org;
  const places =
    new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions().maximumFractionDigits ?? 2;
  const unit = 10n ** BigInt(9 - places);
  let [exact, total, subtotal] = [0n, 0n, 0n];
  const groups = new Map<string | null, bigint>();
  const lines = [...(await usageCharges(pages, label)), ...otherCharges(adjustments)].map(({ cost, ...line }) => {
    exact += cost;
    const amount = (exact + unit / 2n) / unit - total;
    total += amount;
    if (line.kind !== "credit") subtotal = total;
    if (line.labelValue !== undefined) groups.set(line.labelValue, (groups.get(line.labelValue) ?? 0n) + amount);
    return { ...line, exactAmount: formatCost(cost), amount: fixed(amount, places) };
  });
  return {
    month: monthName(monthMs),
    orgId: org.id,
    orgName: org.name,
    currency,
    from: new Date(monthMs).toISOString(),
    to: new Date(monthStart(monthMs, 1)).toISOString(),
    lines,
    ...(label !== undefined && {
      groups: [...groups].map(([labelValue, sum]) => ({ labelValue, subtotal: fixed(sum, places) })),
    }),
    subtotal: fixed(subtotal, places),
    credits: fixed(subtotal - total, places),
    total: fixed(total, places),
  };
}

const CSV_COLUMNS = ["kind", "description", "labelValue", "quantity", "unit", "rate", "amount", "exactAmount"] as const;

/** It has no line for the total, so that a column's sum is that. The mark at its start has a spreadsheet read it as UTF-8. */
export function invoiceCsv({ month, currency, lines }: Invoice): string {
  const rows = lines.map((line) => [month, ...CSV_COLUMNS.map((column) => line[column]), currency]);
  return `\ufeff${[["month", ...CSV_COLUMNS, "currency"], ...rows].map(csvLine).join("")}`;
}
