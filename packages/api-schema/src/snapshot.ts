import type { SnapshotEntry } from "@kilnbox/directory";
import { LIMITS, RuntimeName, runtimeOf, Snapshot as Stored } from "@kilnbox/model";
import { z } from "zod";
import { Name, Time } from "./common.ts";
import { ShapeView, shapeView } from "./sandbox.ts";

export const PoolSize = z
  .int()
  .min(0)
  .max(LIMITS.maxSnapshotPoolSize)
  .meta({ description: "How many sandboxes of it to keep ready." });

export const SnapshotRequest = z
  .strictObject({
    name: Name.optional(),
    moveName: z
      .boolean()
      .optional()
      .meta({ description: "Take the name from any snapshot that has it, which is kept." }),
    poolSize: PoolSize.default(0),
    memory: z.boolean().default(true).meta({ description: "False keeps the disk alone." }),
  })
  .meta({ id: "CreateSnapshot" });
export type SnapshotRequest = z.infer<typeof SnapshotRequest>;

export const Snapshot = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    kind: Stored.shape.kind,
    sandboxId: z.string(),
    ...ShapeView.shape,
    runtime: RuntimeName.meta({ description: "That of its sandbox, which sandboxes that start from it inherit." }),
    metadata: z.record(z.string(), z.string()),
    memory: z.boolean(),
    sizeBytes: z.int().meta({ description: "All that it refers to, some of which others may share." }),
    poolSize: z.int(),
    stored: z.boolean().meta({ description: "It is in the store, so it would outlast the loss of its node." }),
    node: z.string(),
    createdAt: Time,
  })
  .meta({ id: "Snapshot" });

export function snapshotView({
  snapshot: { source, name, createdAtMs, epoch: _, revision: _revision, ended: _ended, ...rest },
  node,
}: SnapshotEntry): z.infer<typeof Snapshot> {
  const { id: sandboxId, shape, metadata } = source;
  return {
    ...rest,
    name: name ?? null,
    sandboxId,
    ...shapeView(shape),
    runtime: runtimeOf(source),
    metadata,
    node: node.id,
    createdAt: new Date(createdAtMs).toISOString(),
  };
}
