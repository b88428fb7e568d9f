import type { Egress, SandboxSettings } from "@kilnbox/api-schema/settings";
import { ServiceError } from "@kilnbox/errors";
import {
  applySettings,
  canonicalRules,
  canServe,
  DEFAULT_SETTINGS,
  DEFAULTS,
  formatRule,
  type Isolation,
  imageNameIn,
  isWeaker,
  type Mount,
  newId,
  type Placement,
  parseAddressRule,
  type RuntimeName,
  runtimeOf,
  type SandboxSpec,
  TIERS,
} from "@kilnbox/model";

const FIXED = ["image", "cpu", "memoryMb", "diskGb"] as const;

/** Null is open. A hardened sandbox has no network for rules to be about. */
export function egressFor(isolation: Isolation, { allow, deny = [] }: Egress): SandboxSpec["egress"] {
  const rules = { allow: canonicalRules(allow ?? []), deny: [...new Set(deny.map(parseAddressRule).map(formatRule))] };
  if (TIERS[isolation].network) return allow || deny.length > 0 ? rules : undefined;
  if (allow?.length === 0) return undefined;
  throw new ServiceError(
    "invalid_request",
    "A hardened sandbox has no network, and can't be given one. Use the dedicated tier.",
  );
}

function networkFor(
  isolation: Isolation,
  asked: SandboxSettings,
  source: SandboxSpec | undefined,
): Pick<SandboxSpec, "egress" | "secrets"> {
  const inherited = TIERS[isolation].network ? source : undefined;
  if (!TIERS[isolation].network && asked.secrets?.length)
    throw new ServiceError(
      "invalid_request",
      "A hardened sandbox has no network, so secrets are of no use to it. Leave them out.",
    );
  return {
    egress: asked.egress ? egressFor(isolation, asked.egress) : inherited?.egress,
    secrets: asked.secrets ? [...new Set(asked.secrets.map(({ name }) => name))] : (inherited?.secrets ?? []),
  };
}

/** A copy keeps its source's runtime, unless it is given a tier that has no such runtime. */
function runtimeFields(
  isolation: Isolation,
  demanded: RuntimeName | undefined,
  source: SandboxSpec | undefined,
): Pick<SandboxSpec, "runtime" | "runtimeDemanded"> {
  const inherited = source && canServe(runtimeOf(source), isolation) ? runtimeOf(source) : undefined;
  if (!demanded) return inherited ? { runtime: inherited, runtimeDemanded: source?.runtimeDemanded } : {};
  if (!canServe(demanded, isolation))
    throw new ServiceError(
      "placement_unmet",
      `The ${isolation} tier runs on ${TIERS[isolation].runtimes.join(", ")}, and not on ${demanded}. Ask for another isolation or another runtime.`,
    );
  if (inherited && inherited !== demanded)
    throw new ServiceError(
      "placement_unmet",
      `A copy keeps its source's runtime, which is ${inherited}. Leave runtime out.`,
    );
  return { runtime: demanded, runtimeDemanded: true };
}

/** What only a compatibility API asks for. No copy inherits it. */
export type Extras = Pick<SandboxSpec, "deadline" | "ingress"> & {
  /** A variable that is to hold the sandbox's id. */
  idVariable?: string;
};

export const envWithId = (
  env: Record<string, string>,
  { id }: SandboxSpec,
  { idVariable }: Extras,
): Record<string, string> => (idVariable ? { ...env, [idVariable]: id } : env);

/** A new sandbox's spec, with a new id. What isn't asked for comes from `source`, a parent or a snapshot, or by default. */
export function specFor(
  orgId: string,
  asked: SandboxSettings & Extras & { placement?: Partial<Placement>; mounts?: Mount[]; runtime?: RuntimeName },
  source?: SandboxSpec,
): SandboxSpec {
  const base = source?.shape ?? DEFAULTS;
  const { cpu = base.cpu, memoryMb = base.memoryMb, diskGb = base.diskGb, mounts = source?.volumes ?? [] } = asked;
  const image = !asked.image || (source && asked.image === imageNameIn(base.image)) ? base.image : asked.image;
  const wanted = asked.isolation ?? base.isolation;
  // The host's kernel must never mount a file system that a sandbox has had its hands on.
  const isolation = mounts.length > 0 ? TIERS[wanted].withOwnKernel : wanted;
  const shape = { image, isolation, cpu, memoryMb, diskGb };
  const changed = source && FIXED.find((name) => shape[name] !== base[name]);
  if (changed)
    throw new ServiceError(
      "invalid_request",
      `A copy keeps its source's ${changed}, which is ${base[changed]}. Leave ${changed} out.`,
    );
  if (source && isWeaker(isolation, base.isolation))
    throw new ServiceError(
      "invalid_request",
      `A copy's isolation can't be weaker than its source's, which is ${base.isolation}. Leave isolation out.`,
    );
  const spec = {
    id: newId("s"),
    orgId,
    name: asked.name,
    shape,
    ...applySettings(source ?? DEFAULT_SETTINGS, asked),
    ...networkFor(isolation, asked, source),
    ...runtimeFields(isolation, asked.runtime, source),
    publicPorts: [],
    placement: asked.placement ? { labels: {}, ...asked.placement } : source?.placement,
    volumes: mounts,
    deadline: asked.deadline,
    ingress: asked.ingress,
    createdAtMs: Date.now(),
  };
  if (spec.lifecycle.checkpointIntervalMs) refuseWithVolumes(spec, "have checkpoints");
  return spec;
}

export function refuseWithVolumes({ volumes }: SandboxSpec, what: string): void {
  if (volumes.length === 0) return;
  throw new ServiceError(
    "invalid_request",
    `A sandbox with a volume can't ${what}, since its memory and the volume would part ways. Pause it, or clone the volume.`,
  );
}
