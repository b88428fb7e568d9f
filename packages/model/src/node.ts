import { z } from "zod";
import { derivedId, Id } from "./ids.ts";
import { Acceleration, Shape } from "./sandbox.ts";
import { canServe, firstReleaseRuntime, type Isolation, RuntimeName } from "./tiers.ts";

export const Resources = z.object({ cpu: z.number(), memoryMb: z.number(), diskGb: z.number() });
export type Resources = z.infer<typeof Resources>;

export const PoolReport = z.object({ shape: Shape, target: z.int(), ready: z.int(), error: z.string().optional() });
export type PoolReport = z.infer<typeof PoolReport>;

/** Its size follows demand between the bounds. */
export const PoolSetting = z.object({ shape: Shape, min: z.int().min(0).max(1000), max: z.int().min(0).max(1000) });
export type PoolSetting = z.infer<typeof PoolSetting>;

const Pem = z.object({ cert: z.string(), key: z.string() });

/** What a node is given when it joins: all that it needs, and nothing for Redis or SQL. */
export const Membership = z.object({
  nodeId: Id,
  tls: Pem.extend({ ca: z.string() }),
  /** What sandboxes with secrets trust. It is the whole fleet's, so that one that moves goes on trusting its proxy. */
  proxyAuthority: Pem,
  nats: z.object({ urls: z.array(z.string()), jwt: z.string(), seed: z.string() }),
  storeUrl: z.string(),
});
export type Membership = z.infer<typeof Membership>;

/** Only the holder of the secret can join under this id. */
export const nodeIdOf = (secret: string): string => derivedId("n", "node", secret);

/** A runtime that a node can use. The fields are explained in events.proto. */
export const RuntimeReport = z.object({
  name: RuntimeName,
  version: z.string(),
  acceleration: Acceleration,
  compatibility: z.string().optional(),
  nestedVirtualization: z.boolean().optional(),
});
export type RuntimeReport = z.infer<typeof RuntimeReport>;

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
  machine: z.string(),
  memoryPressure: z.number(),
  cached: z.array(z.string()),
  templateBlobs: z.boolean().optional(),
  /** Read it with `runtimesOf`. */
  runtimes: z.array(RuntimeReport).optional(),
});
export type NodeReport = z.infer<typeof NodeReport>;

/** In the node's order of preference. An agent of the first release lists none. Placement has the same rule, in Lua. */
export function runtimesOf({ runtimes, acceleration, machine, orgId }: NodeReport): RuntimeReport[] {
  if (runtimes?.length) return runtimes;
  const microvm = { name: firstReleaseRuntime({ ownKernel: true }), version: "", acceleration, compatibility: machine };
  const container = { name: firstReleaseRuntime({ ownKernel: false }), version: "", acceleration: "native" } as const;
  return orgId ? [microvm, container] : [microvm];
}

/** The runtime that a node would use for a tier, if it has one. */
export const runtimeFor = (node: NodeReport, tier: Isolation): RuntimeReport | undefined =>
  runtimesOf(node).find(({ name }) => canServe(name, tier));

/** What another node must offer to restore memory that this runtime of this node saves. Absent if it saves none. */
export const compatibilityOf = (node: NodeReport, runtime: RuntimeName): string | undefined =>
  runtimesOf(node).find(({ name }) => name === runtime)?.compatibility;
