import { z } from "zod";

export const Money = z
  .string({ error: 'Give an amount as a string, such as "0.05", so that it stays exact' })
  .regex(/^\d{1,12}(\.\d{1,12})?$/, 'Give an amount such as "0.05", with up to 12 digits on each side of the point');

/** In trillionths, which is as fine as `Money` goes. */
export function parseMoney(text: string): bigint {
  const [whole = "", fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(12, "0"));
}

/** A whole number of 10^-places, with no exponent and no trailing zeros. */
export function decimal(amount: bigint, places: number): string {
  const digits = amount.toString().padStart(places + 1, "0");
  const fraction = digits.slice(-places).replace(/0+$/, "");
  return digits.slice(0, -places) + (fraction && `.${fraction}`);
}

/** Costs are whole billionths. */
export const formatCost = (billionths: bigint): string => decimal(billionths, 9);
