import type { Isolation, Resources } from "@kilnbox/model";
import type { Assets } from "./host/assets.ts";
import type { WriteLimit } from "./host/cgroup.ts";
import type { ImageSource } from "./images/images.ts";
import type { RunscSource } from "./runtimes/gvisor/program.ts";
import type { WantedAcceleration } from "./runtimes/microvm/kvm-probe.ts";
import type { VmmPrograms } from "./runtimes/microvm/rust-vmm/program.ts";
import type { WantedRuntimes } from "./runtimes/runtimes.ts";

export interface Invitation {
  url: string;
  token: string;
}

export interface NodeConfig {
  dataDir: string;
  assets: Assets;
  /** Needed only until it has joined. */
  invitation: Invitation | undefined;
  /** The address that gateways dial, given the URL of something in the fleet. Port 0 takes any that is free. */
  listen: { hostFor(url: string): Promise<string>; port: number };
  /** The one organization that this node serves. Without one it serves all, and none shares its kernel. */
  orgId: string | undefined;
  region: string | undefined;
  labels: Record<string, string>;
  acceleration: WantedAcceleration;
  /** Without any, it offers what the first release did. */
  runtimes: WantedRuntimes | undefined;
  runsc: RunscSource;
  vmms: VmmPrograms;
  /** A sandbox may ask for KVM of its own. */
  allowNestedVirtualization: boolean;
  images: Map<string, ImageSource>;
  /** How many of the default size to keep ready. */
  pools: { image: string; isolation: Isolation; target: number }[];
  /** How many other sizes may get a pool because creates ask for them. */
  poolSizes: number;
  /** How long a start that no pool can serve waits for its turn. */
  queueTimeoutMs: number;
  /** It goes on running its sandboxes with no lease, and after it has been declared dead. */
  withoutFencing: boolean;
  /** How many times the host's own CPUs, memory and disk it hands out. */
  overcommit: Resources;
  /** For each sandbox. Absent if there is none. */
  writeLimit: WriteLimit | undefined;
  /** Private IPv4 ranges that sandboxes may reach all the same. */
  allowPrivate: string[];
  /** Where sandboxes' DNS queries go. */
  nameservers: string[];
}
