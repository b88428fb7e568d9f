const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export const amount = (value: number, digits = 2): string =>
  value.toLocaleString("en", { maximumFractionDigits: digits });

export function bytes(count: number): string {
  const power = Math.max(0, Math.min(UNITS.length - 1, Math.floor(Math.log2(count) / 10)));
  return `${amount(count / 1024 ** power, 1)} ${UNITS[power]}`;
}

/** An amount under 1 keeps more places, since a sandbox may well cost less than a cent. */
export function money(value: string | number, currency: string): string {
  const small = Math.abs(Number(value)) < 1 && { maximumFractionDigits: 4 };
  return Number(value).toLocaleString("en", { style: "currency", currency, ...small });
}

export const sizeOf = ({ cpu, memoryMb, diskGb }: { cpu: number; memoryMb: number; diskGb: number }): string =>
  `${amount(cpu, 3)} vCPU · ${bytes(memoryMb * 2 ** 20)} · ${amount(diskGb)} GiB disk`;

export const countOf = (count: number, one: string, many = `${one}s`): string =>
  `${amount(count)} ${count === 1 ? one : many}`;

export const nameOf = ({ id, name }: { id: string; name?: string | null }): string => name ?? id;

export const wordsIn = (text = ""): string[] => text.split(/[\s,]+/).filter(Boolean);

/** From KEY=VALUE pairs, with commas or new lines between. */
export function pairsIn(text = ""): Record<string, string> {
  const pairs = text.split(/[,\n]/).filter((pair) => pair.trim());
  const wrong = pairs.find((pair) => !pair.includes("="));
  if (wrong) throw new Error(`"${wrong.trim()}" has no value. Write it as KEY=VALUE.`);
  return Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/, 2).map((part) => part.trim())));
}

export const numberIn = (text = ""): number | undefined => (text === "" ? undefined : Number(text));
