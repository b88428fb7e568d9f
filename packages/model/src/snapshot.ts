import { z } from "zod";
import { Id } from "./ids.ts";
import { Acceleration, EndedStatus, SandboxSpec } from "./sandbox.ts";

export const Snapshot = z.object({
  id: Id,
  name: z.string().optional(),
  kind: z.enum(["manual", "checkpoint", "fork", "recovery"]),
  /** The sandbox that it is of, as it was then. */
  source: SandboxSpec,
  memory: z.boolean(),
  sizeBytes: z.int(),
  poolSize: z.int(),
  createdAtMs: z.int(),
  epoch: z.int().default(0),
  /** Counts its changes, so that a late report of the same epoch undoes none. The first release's agents always say 0. */
  revision: z.int().default(0),
  stored: z.boolean().default(false),
  /** For the kept disk of a sandbox that failed, which is of the kind `recovery`. */
  ended: EndedStatus.extend({ acceleration: Acceleration }).optional(),
});
export type Snapshot = z.infer<typeof Snapshot>;
