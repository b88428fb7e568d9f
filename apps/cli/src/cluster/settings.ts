import { z } from "zod";
import { type Pools, TIERS } from "../flags.ts";
import { requireProxies, tlsFiles } from "../gateway-flags.ts";
import { stripeConfig } from "../meter-flags.ts";
import { oidcSettings } from "../oidc-flags.ts";
import { sharesHostKernel } from "../pool-tiers.ts";
import { NODE_RUNTIMES, requireFittingPrograms } from "../runtime-flags.ts";

const defaultPools = (multiTenant?: boolean): Pools => ({ shared: multiTenant ? 0 : 2, dedicated: 2, hardened: 1 });
/** Browsers take no wildcard certificate for *.localhost. */
const TLS_PREVIEW_DOMAIN = "kilnbox.localhost";

export const UpFlags = z.object({
  port: z.int().optional(),
  listen: z.string().default("127.0.0.1"),
  publicUrl: z.string().optional(),
  previewDomain: z.string().optional(),
  tls: z.boolean().optional(),
  tlsCert: z.string().optional(),
  tlsKey: z.string().optional(),
  trustedProxy: z.array(z.string()).optional(),
  proxyProtocol: z.boolean().optional(),
  sshPort: z.int().optional(),
  tcpPorts: z.object({ first: z.int(), last: z.int() }).optional(),
  tcpHost: z.string().optional(),
  operatorName: z.string().optional(),
  e2bIsolation: z.enum(TIERS).optional(),
  e2bPorts: z.enum(["public", "private"]).optional(),
  oidcIssuer: z.string().optional(),
  oidcClientId: z.string().optional(),
  oidcClientSecret: z.string().optional(),
  oidcGroup: z.array(z.string()).optional(),
  oidcGroupsClaim: z.string().optional(),
  oidcScopes: z.string().optional(),
  databaseUrl: z.string().optional(),
  store: z.string().optional(),
  forgetAfter: z.int().optional(),
  keepDeleted: z.int().optional(),
  keepUsage: z.int().optional(),
  queueTimeout: z.int().optional(),
  diskWriteLimit: z.int().optional(),
  metricsPort: z.int().optional(),
  stripeKey: z.string().optional(),
  stripeUrl: z.string().optional(),
  stripeEventName: z.string().optional(),
  stripePeriod: z.int().optional(),
  nodes: z.int().default(1),
  multiTenant: z.boolean().optional(),
  pool: z.record(z.string(), z.int()).optional(),
  poolSizes: z.int().optional(),
  acceleration: z.enum(["auto", "kvm", "emulated"]).default("auto"),
  runtime: z.union([z.literal("auto"), z.array(z.enum(NODE_RUNTIMES))]).optional(),
  runsc: z.string().optional(),
  firecracker: z.string().optional(),
  cloudHypervisor: z.string().optional(),
  unsafeWithoutSeccomp: z.boolean().optional(),
  allowNestedVirtualization: z.boolean().optional(),
  overcommit: z.partialRecord(z.enum(["cpu", "memory", "disk"]), z.number()).optional(),
  allowPrivate: z.array(z.string()).optional(),
  nameserver: z.array(z.string()).optional(),
  region: z.string().optional(),
  label: z.record(z.string(), z.string()).optional(),
});
export type UpFlags = z.infer<typeof UpFlags>;

export const SETTINGS = UpFlags.keyof().options;
export type Setting = (typeof SETTINGS)[number];

/** The name of a setting's flag, without the dashes. */
export const flagName = (setting: Setting): string => setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Fills in the pools that weren't named. */
function settle(flags: UpFlags): UpFlags {
  if (flags.multiTenant && sharesHostKernel(flags.pool)) {
    throw new Error(
      "A multi-tenant cluster runs no containers, since organizations never share a kernel. Give --pool shared=0.",
    );
  }
  if (tlsFiles(flags) && flags.tls)
    throw new Error(
      "--tls makes a certificate, and --tls-cert gives one. Give only one, and drop an earlier one with --reset tls or --reset tls-cert,tls-key.",
    );
  stripeConfig(flags);
  oidcSettings(flags);
  requireProxies(flags);
  requireFittingPrograms(flags);
  return UpFlags.parse({
    ...(flags.tls && { previewDomain: TLS_PREVIEW_DOMAIN }),
    ...flags,
    pool: { ...defaultPools(flags.multiTenant), ...flags.pool },
  });
}

export const DEFAULT_SETTINGS = settle(UpFlags.parse({}));

/** Takes out what `settle` filled in, since a default that follows from another setting must change along with it. */
export function withoutDefaults(flags: UpFlags): Partial<UpFlags> {
  const pools = defaultPools(flags.multiTenant);
  const pool = Object.entries(flags.pool ?? {}).filter(([name, size]) => size !== pools[name]);
  const defaults: Partial<UpFlags> = { ...UpFlags.parse({}), ...(flags.tls && { previewDomain: TLS_PREVIEW_DOMAIN }) };
  const chosen: Partial<UpFlags> = { ...flags, pool: pool.length > 0 ? Object.fromEntries(pool) : undefined };
  for (const name of SETTINGS) if (chosen[name] === defaults[name]) delete chosen[name];
  return chosen;
}

/** `names` are flags without their dashes, or "all". */
function settingsNamed(names: string[]): Setting[] {
  return names.flatMap((name) => {
    const found = SETTINGS.filter((setting) => name === "all" || flagName(setting) === name);
    if (found.length > 0) return found;
    throw new Error(
      `There is no setting "${name}" to reset. Give all, or any of: ${SETTINGS.map(flagName).join(", ")}.`,
    );
  });
}

/** The saved settings, less those that are reset, with the given ones over them. A KEY=VALUE flag changes only its key. */
export function nextSettings(saved: UpFlags, given: Partial<UpFlags>, reset: string[] = []): UpFlags {
  const kept = withoutDefaults(saved);
  for (const name of settingsNamed(reset)) delete kept[name];
  const next = { ...kept, ...given };
  for (const name of ["pool", "overcommit", "label"] as const)
    if (kept[name] && given[name]) Object.assign(next, { [name]: { ...kept[name], ...given[name] } });
  return settle(UpFlags.parse(next));
}
