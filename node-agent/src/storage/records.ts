import { Acceleration, Id, SandboxSpec, Snapshot, Start } from "@kilnbox/model";
import { z } from "zod";
import { Identity } from "../guest-client/guest.ts";

export const FORMAT = 1;
const Format = z.literal(FORMAT);

/** The image's values with the sandbox's over them, fixed at creation so that a new image changes no old sandbox. */
const Context = z.object({
  user: z.string(),
  workdir: z.string().optional(),
  env: z.record(z.string(), z.string()),
  /** The sandbox's variables rule out an interpreter that was started ahead. This stored name means Jupyter's kernel, not Linux. */
  ownKernel: z.boolean(),
});
export type Context = z.infer<typeof Context>;

export const SlotRecord = z.object({
  format: Format,
  slot: z.object({ block: z.int(), index: z.int() }),
  online: z.boolean(),
});
export type SlotRecord = Omit<z.infer<typeof SlotRecord>, "format">;

/** A guest that is frozen where it ran, with nothing saved. Its sandbox shows as paused, and isn't billed. */
const Suspension = z.object({
  atMs: z.int(),
  /** In words for its user. */
  reason: z.string(),
  /** Otherwise it stays paused until a call wakes it, and the node keeps trying to save it. */
  resumesItself: z.boolean(),
});
export type Suspension = z.infer<typeof Suspension>;

export const Pause = z.object({
  atMs: z.int(),
  /** Why it was paused, if no one asked for that. */
  reason: z.string().optional(),
  /** The catalogue may have this pause, and so may give it to another node. It takes a claim to wake it. */
  offered: z.boolean().optional(),
  /** The catalogue has it, with these settings. */
  stored: z.boolean().optional(),
  /** It was paused only to be moved, and whichever node has it wakes it. */
  wake: z.boolean().optional(),
});
export type Pause = z.infer<typeof Pause>;

export const SandboxRecord = z.object({
  format: Format,
  spec: SandboxSpec,
  context: Context,
  identity: Identity,
  start: Start,
  acceleration: Acceleration,
  /** Whether its last pause, or the fork or snapshot that it came from, kept memory. */
  memory: z.boolean().optional(),
  /** How many times it has been paused, which numbers its saved states. */
  pauses: z.int(),
  /** Its rules have been changed, so its slot may have some even if it is open now. */
  hadRules: z.boolean().optional(),
  lastRevertId: z.string().optional(),
  /** These three are explained in sandbox.proto and fleet.proto. */
  epoch: z.int(),
  version: z.int(),
  recoveredFromMs: z.int().optional(),
  /** Its state, as format 1 writes it. `plotId` is its slot's id, which a paused sandbox has only while it is frozen. */
  home: z.discriminatedUnion("state", [
    z.object({ state: z.literal("running"), plotId: Id, suspended: Suspension.optional() }),
    Pause.extend({ state: z.literal("paused"), plotId: Id.optional() }),
  ]),
});
export type SandboxRecord = z.infer<typeof SandboxRecord>;

/** All of a sandbox's record but its state. */
export type SandboxDetails = Omit<SandboxRecord, "home">;

export const SnapshotRecord = z.object({
  format: Format,
  version: z.int(),
  snapshot: Snapshot,
  context: Context,
  /** For a failed sandbox's kept disk, so that it is recovered with its host name. */
  identity: Identity.optional(),
});
export type SnapshotRecord = z.infer<typeof SnapshotRecord>;

/** While this exists, its children's records don't count. */
export const ForkRecord = z.object({ format: Format, children: z.array(Id) });

/** A sandbox that has ended, and whose volumes the catalogue doesn't have yet. Their layers are in the saved state of the same name. */
export const ReturnRecord = z.object({
  format: Format,
  id: Id,
  orgId: Id,
  epoch: z.int(),
  /** `slot` is a volume's index among its sandbox's. */
  volumes: z.array(z.object({ id: Id, slot: z.int() })),
});
export type ReturnRecord = z.infer<typeof ReturnRecord>;

export const returnOf = ({ id, epoch }: { id: string; epoch: number }): string => `${id}.return${epoch}`;

/** A saved state's name starts with its owner's id. A snapshot's is that id alone. */
export const savedStateOf = ({ spec, pauses }: SandboxDetails): string => `${spec.id}.${pauses}`;
