import type { Isolation, Resources } from "@kilnbox/model";
import type { BusOptions } from "@kilnbox/transport";
import type { Assets } from "./host/assets.ts";
import type { ImageSource } from "./images.ts";

export interface NodeConfig {
  dataDir: string;
  assets: Assets;
  bus: BusOptions;
  token: string;
  /** The address that gateways dial. Port 0 takes any that is free. */
  listen: { host: string; port: number };
  /** The one organization that this node serves. Without one it serves all, with microVMs only. */
  orgId: string | undefined;
  region: string | undefined;
  labels: Record<string, string>;
  /** `auto` emulates where KVM doesn't work; `kvm` refuses to start there. */
  acceleration: "auto" | "kvm" | "emulated";
  images: Map<string, ImageSource>;
  /** How many of the default size to keep ready. */
  pools: { image: string; isolation: Isolation; target: number }[];
  /** How many times the host's own CPUs, memory and disk it hands out. */
  overcommit: Resources;
  /** Private IPv4 ranges that sandboxes may reach all the same. */
  allowPrivate: string[];
  /** Where sandboxes' DNS queries go. */
  nameservers: string[];
}
