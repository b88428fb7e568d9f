import { z } from "zod";
import { Id } from "./ids.ts";
import { LIMITS } from "./limits.ts";

export const Isolation = z.enum(["shared", "dedicated", "hardened"]);
export type Isolation = z.infer<typeof Isolation>;

export const Acceleration = z.enum(["kvm", "emulated", "native"]);
export type Acceleration = z.infer<typeof Acceleration>;

export const Start = z.enum(["pool", "snapshot", "boot"]);
export type Start = z.infer<typeof Start>;

export const Language = z.enum(["python", "javascript", "bash"]);
export type Language = z.infer<typeof Language>;

export const Shape = z.object({
  image: z.string().min(1).max(255),
  isolation: Isolation,
  cpu: z.number().min(LIMITS.minCpu).max(LIMITS.maxCpu).multipleOf(0.001),
  memoryMb: z.int().min(LIMITS.minMemoryMb).max(LIMITS.maxMemoryMb),
  diskGb: z.int().min(1).max(LIMITS.maxDiskGb),
});
export type Shape = z.infer<typeof Shape>;

/** Names a pool. The tier comes first, since placement may put another in its place. */
export function shapeKey({ isolation, image, cpu, memoryMb, diskGb }: Shape): string {
  return `${isolation}/${image}/${cpu}/${memoryMb}/${diskGb}`;
}

export const TimerMs = z.int().min(1000).max(LIMITS.maxTimerMs);

export const Lifecycle = z.object({ idleTimeoutMs: TimerMs.optional(), maxLifetimeMs: TimerMs.optional() });
export type Lifecycle = z.infer<typeof Lifecycle>;

export const SandboxSpec = z.object({
  id: Id,
  orgId: Id,
  name: z.string().optional(),
  shape: Shape,
  metadata: z.record(z.string(), z.string()),
  lifecycle: Lifecycle,
  createdAtMs: z.int(),
});
export type SandboxSpec = z.infer<typeof SandboxSpec>;

export const RunningStatus = z.object({ state: z.literal("running"), start: Start, acceleration: Acceleration });
export type RunningStatus = z.infer<typeof RunningStatus>;

export const EndedStatus = z.object({ state: z.enum(["killed", "failed"]), reason: z.string() });
export type EndedStatus = z.infer<typeof EndedStatus>;

export const SandboxStatus = z.discriminatedUnion("state", [
  z.object({ state: z.literal("starting") }),
  RunningStatus,
  EndedStatus,
]);
export type SandboxStatus = z.infer<typeof SandboxStatus>;
