import { z } from "zod";
import { Failure } from "./failure.ts";
import { Id } from "./ids.ts";
import { imageKey } from "./image.ts";
import { LIMITS } from "./limits.ts";
import { Isolation, RuntimeName } from "./tiers.ts";
import { Mount } from "./volume.ts";

export const Acceleration = z.enum(["kvm", "emulated", "native"]);
export type Acceleration = z.infer<typeof Acceleration>;

export const Start = z.enum(["pool", "snapshot", "boot"]);
export type Start = z.infer<typeof Start>;

export const Language = z.enum(["python", "javascript", "typescript", "bash", "r"]);
export type Language = z.infer<typeof Language>;

export const Shape = z.object({
  image: z.string().min(1).max(255),
  isolation: Isolation,
  cpu: z.number().min(LIMITS.minCpu).max(LIMITS.maxCpu).multipleOf(0.001),
  memoryMb: z.int().min(LIMITS.minMemoryMb).max(LIMITS.maxMemoryMb),
  diskGb: z.int().min(1).max(LIMITS.maxDiskGb),
  /** The guest has /dev/kvm. It is true or absent. */
  nestedVirtualization: z.boolean().optional(),
});
export type Shape = z.infer<typeof Shape>;

/** Names a pool. The tier comes first, since placement may put another in its place. */
export function shapeKey({ isolation, image, cpu, memoryMb, diskGb, nestedVirtualization }: Shape): string {
  return `${isolation}/${imageKey(image)}/${cpu}/${memoryMb}/${diskGb}${nestedVirtualization ? "/nested" : ""}`;
}

export type Size = Pick<Shape, "cpu" | "memoryMb" | "diskGb">;

export const describeSize = ({ cpu, memoryMb, diskGb }: Size): string =>
  `${cpu} vCPU, ${memoryMb} MB of memory and ${diskGb} GB of disk`;

/** Whether a guest's kernel would see no difference. It counts whole CPUs, and the host holds it to the fraction. */
export const isSameMachine = (a: Size, b: Size): boolean =>
  Math.ceil(a.cpu) === Math.ceil(b.cpu) && a.memoryMb === b.memoryMb && a.diskGb === b.diskGb;

export const TimerMs = z.int().min(1000).max(LIMITS.maxTimerMs);

/** A timer that is absent is off. */
export const Lifecycle = z.object({
  idleTimeoutMs: TimerMs.optional(),
  onTimeout: z.enum(["pause", "kill"]),
  autoResume: z.boolean(),
  maxLifetimeMs: TimerMs.optional(),
  pausedTtlMs: TimerMs.optional(),
  checkpointIntervalMs: TimerMs.min(LIMITS.minCheckpointIntervalMs).optional(),
  /** How long its disk is kept if it fails. Unlike the timers, this has a default when it is absent, and 0 keeps none. */
  failedTtlMs: z.int().min(0).max(LIMITS.maxFailedTtlMs).optional(),
});
export type Lifecycle = z.infer<typeof Lifecycle>;

/** Each is a demand, wherever the sandbox goes. */
export const Placement = z.object({
  region: z.string().optional(),
  labels: z.record(z.string(), z.string()).default({}),
  requireKvm: z.boolean().optional(),
});
export type Placement = z.infer<typeof Placement>;

/** These two are explained in sandbox.proto. */
export const Deadline = z.object({ atMs: z.int(), renewMs: z.int(), memory: z.boolean() });
export type Deadline = z.infer<typeof Deadline>;
const Ingress = z.object({ public: z.boolean(), hostHeader: z.string().optional() });

export const SandboxSpec = z.object({
  id: Id,
  orgId: Id,
  /** The key that made it. */
  keyId: Id.optional(),
  name: z.string().optional(),
  shape: Shape,
  metadata: z.record(z.string(), z.string()),
  lifecycle: Lifecycle,
  createdAtMs: z.int(),
  parentId: Id.optional(),
  snapshotId: Id.optional(),
  /** Absent if all is open. The lists are explained in sandbox.proto. */
  egress: z.object({ allow: z.array(z.string()), deny: z.array(z.string()).default([]) }).optional(),
  secrets: z.array(z.string()).default([]),
  publicPorts: z.array(z.int()).default([]),
  placement: Placement.optional(),
  volumes: z.array(Mount).default([]),
  deadline: Deadline.optional(),
  ingress: Ingress.optional(),
  /** These two are explained in sandbox.proto. Read the first with `runtimeOf`. */
  runtime: RuntimeName.optional(),
  runtimeDemanded: z.boolean().optional(),
  /** How many times it has been started again after a failure, failed attempts included. */
  recoveries: z.int().optional(),
  /** Nothing of its content may outlast it, or leave its node. */
  ephemeral: z.boolean().optional(),
});
export type SandboxSpec = z.infer<typeof SandboxSpec>;

/** The fields are explained in sandbox.proto. */
export const LiveStatus = z.object({
  state: z.enum(["running", "pausing", "paused", "resuming"]),
  revision: z.int(),
  start: Start,
  acceleration: Acceleration,
  memory: z.boolean().optional(),
  pausedAtMs: z.int().optional(),
  reason: z.string().optional(),
  frozen: z.boolean().optional(),
  epoch: z.int().default(0),
  stored: z.boolean().optional(),
  recoveredFromMs: z.int().optional(),
});
export type LiveStatus = z.infer<typeof LiveStatus>;

export const SandboxReport = z.object({ spec: SandboxSpec, status: LiveStatus });
export type SandboxReport = z.infer<typeof SandboxReport>;

/** Whether it takes up its node's CPU, memory and disk reservations. */
export const isResident = ({ state, frozen }: LiveStatus): boolean => state !== "paused" || frozen === true;

export const EndedStatus = z.object({
  state: z.enum(["killed", "failed"]),
  reason: z.string(),
  failure: Failure.optional(),
});
export type EndedStatus = z.infer<typeof EndedStatus>;

export const SandboxStatus = z.discriminatedUnion("state", [
  z.object({ state: z.literal("starting") }),
  LiveStatus,
  EndedStatus,
]);
export type SandboxStatus = z.infer<typeof SandboxStatus>;

export const isLive = (status: SandboxStatus): status is LiveStatus => "revision" in status;

export const hasEnded = (status: SandboxStatus): status is EndedStatus =>
  status.state === "killed" || status.state === "failed";
