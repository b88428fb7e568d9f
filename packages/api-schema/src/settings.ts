import { DEFAULTS, Isolation, LIMITS, Lifecycle, RuntimeName, Shape, TimerMs } from "@kilnbox/model";
import { z } from "zod";
import { Env, EnvPatch, Metadata, MetadataPatch, Name, text } from "./common.ts";
import { ScreenSize } from "./desktop.ts";
import { Mounts } from "./volume.ts";

const LifecyclePatch = z
  .strictObject({
    idleTimeoutMs: TimerMs.nullish().meta({
      description: `${DEFAULTS.idleTimeoutMs} by default. Null switches a timer off.`,
    }),
    onTimeout: Lifecycle.shape.onTimeout.optional(),
    autoResume: z.boolean().optional(),
    maxLifetimeMs: TimerMs.nullish(),
    pausedTtlMs: TimerMs.nullish(),
    checkpointIntervalMs: Lifecycle.shape.checkpointIntervalMs.nullable(),
    failedTtlMs: Lifecycle.shape.failedTtlMs.meta({
      description: `How long its disk is kept if it fails: ${DEFAULTS.failedTtlMs} by default, and 0 keeps none.`,
    }),
  })
  .meta({ id: "LifecycleSettings" });

const changeable = { metadata: MetadataPatch.optional(), lifecycle: LifecyclePatch.optional() };

export const PatchRequest = z
  .strictObject({
    ...changeable,
    name: Name.nullish().meta({ description: "Null removes its name." }),
    env: EnvPatch.optional().meta({ description: "For commands that start from now on. Null removes a variable." }),
  })
  .meta({ id: "PatchSandbox" });

export const ResizeRequest = z
  .strictObject({
    ...Shape.pick({ cpu: true, memoryMb: true, diskGb: true }).partial().shape,
    restart: z.boolean().default(false).meta({
      description: "Boot it from its disk, which ends its processes, if it can't be changed while it runs.",
    }),
  })
  .refine(({ cpu, memoryMb, diskGb }) => cpu ?? memoryMb ?? diskGb, "Give cpu, memoryMb or diskGb")
  .meta({ id: "ResizeSandbox" });

export const Rule = text(2048).meta({
  description: "A host, `*.domain`, IPv4 address or range, with an optional `:port`.",
});

export const Egress = z
  .strictObject({
    allow: z
      .array(Rule)
      .max(LIMITS.maxEgressRules)
      .nullable()
      .meta({ description: "Null is open, and an empty list is closed." }),
    deny: z
      .array(Rule)
      .max(LIMITS.maxEgressRules)
      .optional()
      .meta({ description: "Addresses and ranges that an open sandbox may not reach." }),
  })
  .refine(
    ({ allow, deny }) => !allow || !deny?.length,
    "deny is for an open sandbox. Set allow to null, or leave deny out",
  )
  .meta({ id: "Egress" });
export type Egress = z.infer<typeof Egress>;

const byDefault = (value: string | number): { description: string } => ({
  description: `Inherited, or else ${value}.`,
});

/** What is left out is inherited from a parent or a snapshot, or else has its default. */
export const SandboxSettings = z.strictObject({
  ...changeable,
  name: Name.optional().meta({ description: "Unique among your organization's live sandboxes." }),
  image: text(255).min(1).optional().meta(byDefault(DEFAULTS.image)),
  isolation: Isolation.optional().meta(byDefault(DEFAULTS.isolation)),
  cpu: Shape.shape.cpu.optional().meta(byDefault(DEFAULTS.cpu)),
  memoryMb: Shape.shape.memoryMb.optional().meta(byDefault(DEFAULTS.memoryMb)),
  diskGb: Shape.shape.diskGb.optional().meta(byDefault(DEFAULTS.diskGb)),
  env: Env.default({}),
  egress: Egress.optional(),
  secrets: z
    .array(z.strictObject({ name: Name }))
    .max(LIMITS.maxSandboxSecrets)
    .optional(),
});
export type SandboxSettings = z.infer<typeof SandboxSettings>;

export const SnapshotRef = Name.meta({ description: "A snapshot's id or name." });

export const CreateRequest = SandboxSettings.extend({
  fromSnapshot: SnapshotRef.optional(),
  memory: z
    .boolean()
    .optional()
    .meta({ description: "With `fromSnapshot`, false boots from its disk alone, at any size." }),
  volumes: Mounts.optional(),
  runtime: RuntimeName.optional().meta({
    description:
      "A demand, which is met or refused with `placement_unmet`. Without it, any runtime that serves the tier.",
  }),
  nestedVirtualization: z.boolean().optional().meta({
    description: "Gives the guest /dev/kvm. A demand, which only a node whose operator allows it can meet.",
  }),
  ephemeral: z.boolean().optional().meta({
    description: "Its content never leaves its node, and ends with it. Calls that would keep some are refused.",
  }),
  waitMs: z.int().min(0).max(LIMITS.maxWaitMs).optional().meta({
    description: "Wait this long, in order, for quota or capacity, rather than be refused at once.",
  }),
  desktop: ScreenSize.optional().meta({ description: "For an image with a desktop. 1280 by 800 by default." }),
  placement: z
    .strictObject({ region: Name.optional(), labels: Metadata.optional(), requireKvm: z.boolean().optional() })
    .optional(),
})
  .refine(
    ({ fromSnapshot, memory }) => fromSnapshot || memory === undefined,
    "memory applies only with fromSnapshot. Leave it out",
  )
  .refine(
    ({ fromSnapshot, volumes }) => !fromSnapshot || !volumes?.length,
    "A sandbox that starts from a snapshot can't have volumes. Build an image instead",
  )
  .meta({ id: "CreateSandbox" });
export type CreateRequest = z.infer<typeof CreateRequest>;

export const ForkRequest = z
  .strictObject({
    count: z.int().min(1).max(LIMITS.maxForkChildren).optional(),
    children: z.array(SandboxSettings).min(1).max(LIMITS.maxForkChildren).optional(),
  })
  .refine(({ count, children }) => !count || !children, "Give count or children, but not both")
  .refine(({ children = [] }) => {
    const names = children.flatMap(({ name }) => name ?? []);
    return new Set(names).size === names.length;
  }, "Two children have one name. Give each its own")
  .meta({ id: "Fork" });
export type ForkRequest = z.infer<typeof ForkRequest>;
