import type { Entry } from "@kilnbox/directory";
import {
  Acceleration,
  BOUNDARIES,
  Boundary,
  DEFAULTS,
  FailureKind,
  type Isolation,
  imageIdIn,
  imageNameIn,
  isLive,
  Lifecycle,
  Placement,
  RuntimeName,
  runtimeOf,
  type SandboxSpec,
  type SandboxStatus,
  Shape,
  Start,
  TIERS,
} from "@kilnbox/model";
import { z } from "zod";
import { Metadata, Name, PageQuery, Time } from "./common.ts";

const State = z.enum(["starting", "running", "pausing", "paused", "resuming", "unreachable", "killed", "failed"]);

export const Filter = z.strictObject({
  state: State.optional().meta({ description: "Without it, those that haven't ended." }),
  name: Name.optional(),
  metadata: Metadata.optional().meta({ description: "Written as `metadata.KEY=VALUE`. All must match." }),
});
export type Filter = z.infer<typeof Filter>;

export const ListQuery = Filter.extend(PageQuery);

export const Authority = z
  .object({
    isolation: Boundary,
    acceleration: Acceleration,
    network: z.enum(["none", "restricted", "unrestricted"]),
    credentials: z.enum(["none", "provisioned"]),
  })
  .meta({ id: "Authority" });

export function authorityOf(
  tier: Isolation,
  { name, acceleration }: { name: RuntimeName; acceleration: Acceleration },
  { egress, secrets }: Partial<SandboxSpec> = {},
): z.infer<typeof Authority> {
  return {
    isolation: BOUNDARIES[name],
    acceleration,
    network:
      !TIERS[tier].network || (egress?.allow.length === 0 && egress.deny.length === 0)
        ? "none"
        : egress
          ? "restricted"
          : "unrestricted",
    credentials: secrets?.length ? "provisioned" : "none",
  };
}

export const ShapeView = Shape.omit({ nestedVirtualization: true }).extend({
  imageId: z.string().nullable().meta({ description: "Which build of its image it has. Null for a built-in one." }),
});

export const shapeView = ({ nestedVirtualization: _, ...shape }: Shape): z.infer<typeof ShapeView> => ({
  ...shape,
  image: imageNameIn(shape.image),
  imageId: imageIdIn(shape.image) ?? null,
});

const Failure = z
  .object({
    kind: FailureKind,
    console: z.string().meta({ description: "The last that its kernel printed. A container has no console." }),
    recoverableUntil: Time.nullable().meta({ description: "When its kept disk expires. Null if there is none." }),
    snapshotId: z.string().nullable().meta({ description: "Its kept disk, which a new sandbox can also start from." }),
  })
  .meta({ id: "Failure" });

function failureView(status: SandboxStatus): z.infer<typeof Failure> | undefined {
  if (status.state !== "failed") return undefined;
  const { kind = "unknown", console = "", snapshotId = null, keptUntilMs = 0 } = status.failure ?? {};
  const kept = keptUntilMs > Date.now();
  return { kind, console, recoverableUntil: kept ? timeOf(keptUntilMs) : null, snapshotId: kept ? snapshotId : null };
}

export const Sandbox = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    state: State,
    reason: z
      .string()
      .optional()
      .meta({ description: "Why it was killed or failed, or why it was paused if no call asked for that." }),
    failure: Failure.optional(),
    ...ShapeView.shape,
    runtime: RuntimeName.meta({ description: "What it runs on." }),
    nestedVirtualization: z.boolean().meta({ description: "It has /dev/kvm." }),
    ephemeral: z.boolean().meta({ description: "Nothing of it is kept once it ends." }),
    metadata: z.record(z.string(), z.string()),
    egress: z.object({ allow: z.array(z.string()).nullable() }),
    secrets: z.array(z.object({ name: z.string() })),
    publicPorts: z.array(z.int()),
    allPortsPublic: z
      .boolean()
      .meta({ description: "Only one made through the E2B compatibility API has this, or a deadline." }),
    deadlineAt: Time.nullable(),
    volumes: z.array(z.object({ name: z.string(), path: z.string(), readOnly: z.boolean() })),
    lifecycle: z.object({
      idleTimeoutMs: z.int().nullable(),
      onTimeout: Lifecycle.shape.onTimeout,
      autoResume: z.boolean(),
      maxLifetimeMs: z.int().nullable(),
      pausedTtlMs: z.int().nullable(),
      checkpointIntervalMs: z.int().nullable(),
      failedTtlMs: z.int(),
    }),
    memory: z
      .boolean()
      .nullable()
      .meta({ description: "Whether its last pause, or the fork or snapshot that it came from, kept memory." }),
    frozen: z
      .boolean()
      .meta({ description: "It is a paused container, whose memory stays on its host and won't outlast that." }),
    pausedAt: Time.nullable(),
    stored: z
      .boolean()
      .meta({ description: "It is paused, and in the store, so it would outlast the loss of its node." }),
    recoveredFrom: Time.nullable().meta({
      description: "If its node was lost: the time of the pause that it went back to.",
    }),
    placement: Placement.nullable(),
    authority: Authority,
    start: Start.nullable(),
    node: z.string(),
    parentId: z.string().nullable(),
    snapshotId: z.string().nullable(),
    createdAt: Time,
  })
  .meta({ id: "Sandbox" });

export const SandboxDetail = Sandbox.extend({
  keptAwakeBy: z.array(z.object({ kind: z.string(), processId: z.string().optional() })),
  idleAt: Time.nullable().meta({ description: "When its idle timeout runs out, if nothing keeps it awake." }),
}).meta({ id: "SandboxDetail" });

export const timeOf = (ms: number | undefined): string | null => (ms === undefined ? null : new Date(ms).toISOString());

export function egressView({ shape, egress }: SandboxSpec): { allow: string[] | null; deny?: string[] } {
  if (egress?.deny.length) return { allow: null, deny: egress.deny };
  return { allow: TIERS[shape.isolation].network ? (egress?.allow ?? null) : [] };
}

export function stateOf({ status, node }: Entry): z.infer<typeof State> {
  return isLive(status) && node.unreachable && !status.stored ? "unreachable" : status.state;
}

export function sandboxView(entry: Entry): z.infer<typeof Sandbox> {
  const { spec, status, acceleration, start, node } = entry;
  const live = isLive(status) ? status : undefined;
  return {
    id: spec.id,
    name: spec.name ?? null,
    state: stateOf(entry),
    reason: "reason" in status ? status.reason : undefined,
    failure: failureView(status),
    ...shapeView(spec.shape),
    runtime: runtimeOf(spec),
    nestedVirtualization: spec.shape.nestedVirtualization === true,
    ephemeral: spec.ephemeral === true,
    metadata: spec.metadata,
    egress: egressView(spec),
    secrets: spec.secrets.map((name) => ({ name })),
    publicPorts: spec.publicPorts,
    allPortsPublic: spec.ingress?.public ?? false,
    deadlineAt: timeOf(spec.deadline?.atMs),
    volumes: spec.volumes.map(({ name, path, readOnly }) => ({ name, path, readOnly })),
    lifecycle: {
      ...spec.lifecycle,
      idleTimeoutMs: spec.lifecycle.idleTimeoutMs ?? null,
      maxLifetimeMs: spec.lifecycle.maxLifetimeMs ?? null,
      pausedTtlMs: spec.lifecycle.pausedTtlMs ?? null,
      checkpointIntervalMs: spec.lifecycle.checkpointIntervalMs ?? null,
      failedTtlMs: spec.lifecycle.failedTtlMs ?? DEFAULTS.failedTtlMs,
    },
    memory: live?.memory ?? null,
    frozen: live?.frozen ?? false,
    pausedAt: timeOf(live?.pausedAtMs),
    stored: live?.stored ?? false,
    recoveredFrom: timeOf(live?.recoveredFromMs),
    placement: spec.placement ?? null,
    authority: authorityOf(spec.shape.isolation, { name: runtimeOf(spec), acceleration }, spec),
    start: start ?? null,
    node: node.id,
    parentId: spec.parentId ?? null,
    snapshotId: spec.snapshotId ?? null,
    createdAt: new Date(spec.createdAtMs).toISOString(),
  };
}
