import type { DiskSpace } from "../host/disk-space.ts";
import type { Host } from "../host/host.ts";
import type { Images } from "../images/images.ts";
import type { Authority } from "../network/egress/authority.ts";
import type { EgressPolicies } from "../network/egress/policies.ts";
import type { Runtimes } from "../runtimes/runtimes.ts";
import type { Slots } from "../slots/slots.ts";
import type { StartQueue } from "./start-queue.ts";

/** What it takes to start an instance. */
export interface StartServices {
  host: Host;
  slots: Slots;
  diskSpace: DiskSpace;
  images: Images;
  runtimes: Runtimes;
  egress: EgressPolicies;
  authority: Authority;
  queue: StartQueue;
  /** The agent is closing, so a start that hasn't begun doesn't. */
  closing: AbortSignal;
}
