import { z } from "zod";
import { TIERS, wantsContainers } from "../flags.ts";
import { tlsFiles } from "../gateway-flags.ts";
import { stripeConfig } from "../meter-flags.ts";

const DEFAULT_POOLS = { shared: 2, dedicated: 2, hardened: 1 };

export const UpFlags = z.object({
  port: z.int().optional(),
  listen: z.string().default("127.0.0.1"),
  publicUrl: z.string().optional(),
  previewDomain: z.string().optional(),
  tls: z.boolean().optional(),
  tlsCert: z.string().optional(),
  tlsKey: z.string().optional(),
  trustedProxy: z.array(z.string()).optional(),
  operatorName: z.string().optional(),
  e2bIsolation: z.enum(TIERS).optional(),
  e2bPorts: z.enum(["public", "private"]).optional(),
  databaseUrl: z.string().optional(),
  store: z.string().optional(),
  forgetAfter: z.int().optional(),
  keepDeleted: z.int().optional(),
  queueTimeout: z.int().optional(),
  metricsPort: z.int().optional(),
  stripeKey: z.string().optional(),
  stripeUrl: z.string().optional(),
  stripeEventName: z.string().optional(),
  stripePeriod: z.int().optional(),
  nodes: z.int().default(1),
  multiTenant: z.boolean().optional(),
  pool: z.record(z.string(), z.int()).optional(),
  acceleration: z.enum(["auto", "kvm", "emulated"]).default("auto"),
  overcommit: z.partialRecord(z.enum(["cpu", "memory", "disk"]), z.number()).optional(),
  allowPrivate: z.array(z.string()).optional(),
  nameserver: z.array(z.string()).optional(),
  region: z.string().optional(),
  label: z.record(z.string(), z.string()).optional(),
});
export type UpFlags = z.infer<typeof UpFlags>;

/** Fills in the pools that weren't named. */
export function settle(flags: UpFlags): UpFlags {
  if (flags.multiTenant && wantsContainers(flags.pool)) {
    throw new Error(
      "A multi-tenant cluster runs no containers, since organizations never share a kernel. Drop --pool shared.",
    );
  }
  if (tlsFiles(flags) && flags.tls)
    throw new Error("--tls makes a certificate, and --tls-cert gives one. Drop one of them.");
  stripeConfig(flags);
  return UpFlags.parse({
    // Browsers take no wildcard certificate for *.localhost.
    ...(flags.tls && { previewDomain: "kilnbox.localhost" }),
    ...flags,
    pool: { ...DEFAULT_POOLS, ...(flags.multiTenant && { shared: 0 }), ...flags.pool },
  });
}
