import { ServiceError } from "@kilnbox/errors";
import { DAY_MS, formatCost, HOUR_MS, LIMITS } from "@kilnbox/model";
import { labelOf, METERS, type Slice } from "./pricing.ts";

export type Dimension = "sandbox" | "key" | "hour" | "day" | { label: string };

export interface Amounts {
  seconds: number;
  provisionedCpuSeconds: number;
  usedCpuSeconds: number;
  memoryMbSeconds: number;
  diskGbSeconds: number;
  egressBytes: number;
  storedByteSeconds: number;
  volumeByteSeconds: number;
  imageByteSeconds: number;
  cost: string;
}

export interface Group {
  sandboxId?: string | null;
  snapshotId?: string;
  volumeId?: string;
  imageId?: string;
  keyId?: string | null;
  from?: string;
  to?: string;
  metadata?: Record<string, string | null>;
}

type Sum = Pick<Slice, "quantities" | "cost">;

export const amountsOf = ({ quantities, cost }: Sum): Amounts => ({
  seconds: Number(quantities.sandboxHour) / 1e3,
  provisionedCpuSeconds: Number(quantities.cpuHour) / 1e6,
  usedCpuSeconds: Number(quantities.usedCpuHour) / 1e6,
  memoryMbSeconds: Number(quantities.memoryGbHour) / 1e3,
  diskGbSeconds: Number(quantities.diskGbHour) / 1e3,
  egressBytes: Number(quantities.egressGb),
  storedByteSeconds: Number(quantities.storedGbHour) / 1e3,
  volumeByteSeconds: Number(quantities.volumeGbHour) / 1e3,
  imageByteSeconds: Number(quantities.imageGbHour) / 1e3,
  cost: formatCost(cost),
});

const zero = (): Sum => ({
  quantities: {
    sandboxHour: 0n,
    cpuHour: 0n,
    memoryGbHour: 0n,
    diskGbHour: 0n,
    usedCpuHour: 0n,
    egressGb: 0n,
    storedGbHour: 0n,
    volumeGbHour: 0n,
    imageGbHour: 0n,
  },
  cost: 0n,
});

function groupOf({ row, fromMs }: Slice, dimensions: Dimension[]): Group {
  const group: Group = {};
  for (const dimension of dimensions) {
    if (dimension === "sandbox") Object.assign(group, { sandboxId: null, [`${row.kind}Id`]: row.resource_id });
    else if (dimension === "key") group.keyId = row.key_id;
    else if (dimension === "hour" || dimension === "day") {
      const lengthMs = dimension === "hour" ? HOUR_MS : DAY_MS;
      const startMs = fromMs - (fromMs % lengthMs);
      Object.assign(group, { from: new Date(startMs).toISOString(), to: new Date(startMs + lengthMs).toISOString() });
    } else group.metadata = { ...group.metadata, [dimension.label]: labelOf(row, dimension.label) ?? null };
  }
  return group;
}

/** In the order of each group's first usage. With no dimension there is one group, even if nothing was used. */
export async function totalUsage(pages: AsyncIterable<Slice[]>, dimensions: Dimension[]): Promise<(Group & Amounts)[]> {
  const sums = new Map<string, Sum & { group: Group }>(
    dimensions.length === 0 ? [["{}", { group: {}, ...zero() }]] : [],
  );
  for await (const page of pages) {
    for (const slice of page) {
      const group = groupOf(slice, dimensions);
      const name = JSON.stringify(group);
      const sum = sums.get(name) ?? { group, ...zero() };
      for (const meter of METERS) sum.quantities[meter] += slice.quantities[meter];
      sum.cost += slice.cost;
      if (sums.set(name, sum).size > LIMITS.maxUsageGroups)
        throw new ServiceError(
          "invalid_request",
          `That makes over ${LIMITS.maxUsageGroups} groups. Ask for a shorter window, group by less, or use the export.`,
        );
    }
  }
  return [...sums.values()].map((sum) => ({ ...sum.group, ...amountsOf(sum) }));
}
