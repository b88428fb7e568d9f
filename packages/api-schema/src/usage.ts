import type { Dimension } from "@kilnbox/ledger";
import { Id } from "@kilnbox/model";
import { z } from "zod";
import { Flag, Instant, Metadata, Name, Time } from "./common.ts";

const MAX_DIMENSIONS = 8;
const PLAIN = new Map<string, Dimension>(
  Object.entries({
    sandbox: "sandbox",
    sandboxId: "sandbox",
    key: "key",
    keyId: "key",
    hour: "hour",
    day: "day",
  } as const),
);

const dimensionOf = (name: string): Dimension | undefined => {
  const label = name.startsWith("metadata.") ? Name.safeParse(name.slice("metadata.".length)).data : undefined;
  return label ? { label } : PLAIN.get(name);
};

export const GroupBy = z
  .string()
  .transform((list) => list.split(",").map((name) => dimensionOf(name.trim())))
  .refine(
    (all) => all.length <= MAX_DIMENSIONS && all.every(Boolean) && !(all.includes("hour") && all.includes("day")),
    `Give up to ${MAX_DIMENSIONS} of sandbox, key, metadata.KEY, and hour or day, with commas between`,
  )
  .transform((all) => all.filter((dimension) => dimension !== undefined));

export const UsageQuery = z.strictObject({
  from: Instant.optional().meta({ description: "Inclusive. Without it, from the start of the ledger." }),
  to: Instant.optional().meta({ description: "Exclusive. Without it, all that has been recorded." }),
  sandboxId: Name.optional().meta({ description: "An id, or a name, which stands for all that have had it." }),
  keyId: Id.optional(),
  metadata: Metadata.optional().meta({ description: "Written as `metadata.KEY=VALUE`. All must match." }),
  complete: Flag.optional().meta({
    description: "If true, a window that isn't complete yet is refused, and one with no end stops where it is.",
  }),
});

export const Usage = z
  .object({
    items: z.array(
      z.object({
        sandboxId: z.string().nullish(),
        snapshotId: z.string().optional(),
        volumeId: z.string().optional(),
        imageId: z.string().optional(),
        keyId: z.string().nullish(),
        from: Time.optional(),
        to: Time.optional(),
        metadata: z.record(z.string(), z.string().nullable()).optional(),
        seconds: z.number(),
        provisionedCpuSeconds: z.number(),
        usedCpuSeconds: z.number(),
        memoryMbSeconds: z.number(),
        diskGbSeconds: z.number(),
        egressBytes: z.number(),
        storedByteSeconds: z.number(),
        volumeByteSeconds: z.number(),
        imageByteSeconds: z.number(),
        cost: z.string(),
      }),
    ),
    currency: z.string(),
    completeThrough: Time.meta({ description: "With these filters, totals before this never change." }),
  })
  .meta({ id: "Usage" });
