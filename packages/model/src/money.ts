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
  return fixed(amount, places).replace(/\.0*$|(\.\d*?)0+$/, "$1");
}

/** A whole number of 10^-places, with just that many places. */
export function fixed(amount: bigint, places: number): string {
  if (amount < 0n) return `-${fixed(-amount, places)}`;
  const digits = amount.toString().padStart(places + 1, "0");
  return places === 0 ? digits : `${digits.slice(0, -places)}.${digits.slice(-places)}`;
}

/** Costs are whole billionths. */
export const formatCost = (billionths: bigint): string => decimal(billionths, 9);

export const parseCost = (text: string): bigint => parseMoney(text) / 1000n;
