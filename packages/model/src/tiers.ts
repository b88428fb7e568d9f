import { z } from "zod";

/** What a user is promised, from the weakest tier to the strongest. */
export const Isolation = z.enum(["shared", "dedicated", "hardened"]);
export type Isolation = z.infer<typeof Isolation>;

/** What can keep such a promise. A node offers some of these, and a create that demands another is refused. */
export const RuntimeName = z.enum(["qemu", "firecracker", "cloud-hypervisor", "gvisor", "runc"]);
export type RuntimeName = z.infer<typeof RuntimeName>;

/** What stands between a runtime's guests and the host's kernel. */
export const Boundary = z.enum(["microvm", "container", "gvisor"]);
export type Boundary = z.infer<typeof Boundary>;

export const BOUNDARIES: Record<RuntimeName, Boundary> = {
  qemu: "microvm",
  firecracker: "microvm",
  "cloud-hypervisor": "microvm",
  gvisor: "gvisor",
  runc: "container",
};

export const MICROVM_RUNTIMES = RuntimeName.options.filter((name) => BOUNDARIES[name] === "microvm");

export interface Tier {
  /** The runtimes that may serve it. A record that names no runtime has the first. */
  runtimes: [RuntimeName, ...RuntimeName[]];
  /** Its sandboxes have a network. */
  network: boolean;
  /** Its sandboxes don't share the host's kernel. */
  ownKernel: boolean;
  /** The tier that a sandbox gets where it needs a kernel of its own, or where no node would share one with it. */
  withOwnKernel: Isolation;
}

const OWN_KERNEL: Tier["runtimes"] = ["qemu", "firecracker", "cloud-hypervisor", "gvisor"];

/** The one place that says what a tier means. All other code asks this table, and never compares a name. */
export const TIERS: Record<Isolation, Tier> = {
  shared: { runtimes: ["runc"], network: true, ownKernel: false, withOwnKernel: "dedicated" },
  dedicated: { runtimes: OWN_KERNEL, network: true, ownKernel: true, withOwnKernel: "dedicated" },
  hardened: { runtimes: OWN_KERNEL, network: false, ownKernel: true, withOwnKernel: "hardened" },
};

export const isWeaker = (tier: Isolation, than: Isolation): boolean =>
  Isolation.options.indexOf(tier) < Isolation.options.indexOf(than);

export const canServe = (runtime: RuntimeName, tier: Isolation): boolean => TIERS[tier].runtimes.includes(runtime);

/** A sandbox's runtime. The first release recorded none, and had one runtime for each tier. */
export function runtimeOf({ runtime, shape }: { runtime?: RuntimeName; shape: { isolation: Isolation } }): RuntimeName {
  return runtime && canServe(runtime, shape.isolation) ? runtime : TIERS[shape.isolation].runtimes[0];
}

/** The first release's runtime for sandboxes with a kernel of their own, or for those without. */
export const firstReleaseRuntime = ({ ownKernel }: Pick<Tier, "ownKernel">): RuntimeName =>
  TIERS[ownKernel ? "dedicated" : "shared"].runtimes[0];
