import { ServiceError } from "@kilnbox/errors";
import { describeShare, describeSize, needsMicrovm } from "@kilnbox/model";
import type { Quotas, ReserveRequest } from "./reservation.ts";

export const rebuilding = (): ServiceError =>
  new ServiceError("unavailable", "The sandbox directory is being rebuilt. Retry shortly.");

const UNITS: Record<string, string> = {
  maxSandboxes: "sandboxes at once",
  maxCpu: "vCPUs",
  maxMemoryMb: "MB of memory",
  maxDiskGb: "GB of disk",
};

export function quotaRefusal([, share = "", name = ""]: string[], quotas: Quotas): ServiceError {
  const limit = Object.entries(quotas[share] ?? {}).find(([each]) => each === name)?.[1];
  const what = name in UNITS ? `${UNITS[name]}, paused and pooled sandboxes included` : "GB of snapshots";
  return new ServiceError(
    "quota_exceeded",
    `${describeShare(share)} may have ${limit} ${what}. Delete some, or have ${name} raised.`,
  );
}

/** Puts the reserve script's refusal into words. It names the sandbox that stands in the way, if one does. */
export function refusal(
  words: string[],
  { specs, quotas, source, microvmNeed }: Pick<ReserveRequest, "specs" | "quotas" | "source" | "microvmNeed">,
): Error {
  const [outcome = "", otherId, name] = words;
  if (outcome === "rebuilding") return rebuilding();
  if (outcome === "quota_exceeded") return quotaRefusal(words, quotas);
  if (outcome === "needs_microvm" && microvmNeed) return new ServiceError("placement_unmet", needsMicrovm(microvmNeed));
  const { image } = specs[0].shape;
  const size = `${specs.length > 1 ? `${specs.length} times ` : ""}${describeSize(specs[0].shape)}`;
  const refusals: Record<string, ConstructorParameters<typeof ServiceError>> = {
    idempotency_mismatch: [
      "idempotency_mismatch",
      "This Idempotency-Key was used for another request. Use a new key for each.",
    ],
    name_taken: ["name_taken", `Sandbox ${otherId} already has the name "${name}". Delete it, or choose another name.`],
    no_nodes: ["no_capacity", "No node has joined this cluster yet. Retry shortly."],
    not_served: [
      "placement_unmet",
      "Every node is reserved for another organization. The operator can serve several with `kilnbox up --multi-tenant`.",
    ],
    image_not_found: ["image_not_found", `No node has an image named "${image}". Upgrade the nodes, or name another.`],
    placement_unmet: [
      "placement_unmet",
      `No node meets the placement ${JSON.stringify(specs[0].placement ?? {})}${specs[0].runtime ? ` with the runtime ${specs[0].runtime}` : ""}${specs[0].shape.nestedVirtualization ? " and allows nested virtualization" : ""}${source?.machine ? " and has the CPU that the saved memory needs" : ""}. Demand less, or add such a node.`,
    ],
    too_large: ["placement_unmet", `No node is large enough for ${size}. Ask for less.`],
    no_capacity: [
      "no_capacity",
      `${source?.pinned ? "The node that holds its source has no" : "No node has"} room for ${size} now. Delete a sandbox, ask for less, or retry shortly.`,
    ],
  };
  const known = refusals[outcome];
  return known ? new ServiceError(...known) : new Error(`The reserve script answered "${outcome}"`);
}
