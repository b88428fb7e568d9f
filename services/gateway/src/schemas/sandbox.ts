import { z } from "@hono/zod-openapi";
import type { Entry } from "@kilnbox/directory";
import { Acceleration, DEFAULTS, Isolation, Shape, Start, TimerMs } from "@kilnbox/model";
import { Env, Metadata, Name, PageQuery, Time, text } from "./common.ts";

const State = z.enum(["starting", "running", "unreachable", "killed", "failed"]);

export const CreateRequest = z
  .strictObject({
    name: Name.optional().meta({ description: "Unique among your organization's live sandboxes." }),
    image: text(255).min(1).default(DEFAULTS.image),
    isolation: Isolation.default(DEFAULTS.isolation),
    cpu: Shape.shape.cpu.default(DEFAULTS.cpu),
    memoryMb: Shape.shape.memoryMb.default(DEFAULTS.memoryMb),
    diskGb: Shape.shape.diskGb.default(DEFAULTS.diskGb),
    env: Env.default({}),
    metadata: Metadata.default({}),
    lifecycle: z
      .strictObject({
        idleTimeoutMs: TimerMs.nullish(),
        onTimeout: z.enum(["kill"], 'Only "kill" is supported').optional(),
        maxLifetimeMs: TimerMs.nullish(),
      })
      .refine(
        ({ idleTimeoutMs, onTimeout }) => !idleTimeoutMs || onTimeout,
        'An idle timeout ends the sandbox and loses its files, so it needs onTimeout: "kill"',
      )
      .default({}),
    placement: z
      .strictObject({ region: Name.optional(), labels: Metadata.optional(), requireKvm: z.boolean().optional() })
      .default({}),
  })
  .meta({ id: "CreateSandbox" });
export type CreateRequest = z.infer<typeof CreateRequest>;

export const Filter = z.strictObject({
  state: State.optional().meta({ description: "Without it, those that haven't ended." }),
  name: Name.optional(),
  metadata: Metadata.optional().meta({ description: "Written as `metadata.KEY=VALUE`. All must match." }),
});
export type Filter = z.infer<typeof Filter>;

export const ListQuery = Filter.extend(PageQuery);

export const Authority = z
  .object({
    isolation: z.enum(["microvm", "container"]),
    acceleration: Acceleration,
    network: z.enum(["none", "restricted", "unrestricted"]),
    credentials: z.enum(["none", "provisioned"]),
  })
  .meta({ id: "Authority" });

export function authorityOf(tier: Isolation, acceleration: Acceleration): z.infer<typeof Authority> {
  return {
    isolation: tier === "shared" ? "container" : "microvm",
    acceleration,
    network: tier === "hardened" ? "none" : "unrestricted",
    credentials: "none",
  };
}

export const Sandbox = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    state: State,
    reason: z.string().optional().meta({ description: "Why it was killed, or failed." }),
    ...Shape.shape,
    metadata: z.record(z.string(), z.string()),
    egress: z.object({ allow: z.array(z.string()).nullable() }),
    lifecycle: z.object({
      idleTimeoutMs: z.int().nullable(),
      onTimeout: z.enum(["kill"]),
      maxLifetimeMs: z.int().nullable(),
    }),
    authority: Authority,
    start: Start.nullable(),
    node: z.string(),
    parentId: z.string().nullable(),
    snapshotId: z.string().nullable(),
    createdAt: Time,
  })
  .meta({ id: "Sandbox" });

export function stateOf({ status, node }: Entry): z.infer<typeof State> {
  return status.state === "running" && node.silent ? "unreachable" : status.state;
}

export function sandboxView(entry: Entry): z.infer<typeof Sandbox> {
  const { spec, status, acceleration, start, node } = entry;
  return {
    id: spec.id,
    name: spec.name ?? null,
    state: stateOf(entry),
    reason: "reason" in status ? status.reason : undefined,
    ...spec.shape,
    metadata: spec.metadata,
    egress: { allow: spec.shape.isolation === "hardened" ? [] : null },
    lifecycle: {
      idleTimeoutMs: spec.lifecycle.idleTimeoutMs ?? null,
      onTimeout: "kill",
      maxLifetimeMs: spec.lifecycle.maxLifetimeMs ?? null,
    },
    authority: authorityOf(spec.shape.isolation, acceleration),
    start: start ?? null,
    node: node.id,
    parentId: null,
    snapshotId: null,
    createdAt: new Date(spec.createdAtMs).toISOString(),
  };
}
