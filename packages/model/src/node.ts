import { z } from "zod";
import { Id } from "./ids.ts";
import { Shape } from "./sandbox.ts";

export const Resources = z.object({ cpu: z.number(), memoryMb: z.number(), diskGb: z.number() });
export type Resources = z.infer<typeof Resources>;

export const PoolReport = z.object({ shape: Shape, target: z.int(), ready: z.int(), error: z.string().optional() });
export type PoolReport = z.infer<typeof PoolReport>;

/** What a node says of itself in each heartbeat. */
export const NodeReport = z.object({
  nodeId: Id,
  incarnation: z.string(),
  address: z.string(),
  orgId: Id.optional(),
  acceleration: z.enum(["kvm", "emulated"]),
  region: z.string().optional(),
  labels: z.record(z.string(), z.string()),
  capacity: Resources,
  pools: z.array(PoolReport),
  images: z.array(z.string()),
});
export type NodeReport = z.infer<typeof NodeReport>;
