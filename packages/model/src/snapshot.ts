import { z } from "zod";
import { Id } from "./ids.ts";
import { SandboxSpec } from "./sandbox.ts";

export const Snapshot = z.object({
  id: Id,
  name: z.string().optional(),
  kind: z.enum(["manual", "checkpoint", "fork"]),
  /** The sandbox that it is of, as it was then. */
  source: SandboxSpec,
  memory: z.boolean(),
  sizeBytes: z.int(),
  poolSize: z.int(),
  createdAtMs: z.int(),
  epoch: z.int().default(0),
  stored: z.boolean().default(false),
});
export type Snapshot = z.infer<typeof Snapshot>;
