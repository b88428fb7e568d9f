import { decimal } from "@kilnbox/model";
import { type Meter, UNITS } from "./pricing.ts";

/** What each rate is called on an invoice or in an export, with its unit as FOCUS spells it. */
export const METER_NAMES: Record<Meter, { name: string; unit: string }> = {
  sandboxHour: { name: "Running time", unit: "Hours" },
  cpuHour: { name: "Provisioned CPU", unit: "Core-Hours" },
  memoryGbHour: { name: "Provisioned memory", unit: "GiB-Hours" },
  diskGbHour: { name: "Provisioned disk", unit: "GiB-Hours" },
  usedCpuHour: { name: "Used CPU", unit: "Core-Hours" },
  egressGb: { name: "Egress", unit: "GiB" },
  storedGbHour: { name: "Stored data", unit: "GiB-Hours" },
  volumeGbHour: { name: "Volume storage", unit: "GiB-Hours" },
  imageGbHour: { name: "Image storage", unit: "GiB-Hours" },
};

export const inUnits = (meter: Meter, quantity: bigint): string => decimal((quantity * 10n ** 12n) / UNITS[meter], 12);
