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
  MICROVM_RUNTIMES,
  type Mount,
  newId,
  type Placement,
  parseAddressRule,
  type RuntimeName,
  requireDiskFits,
  runtimeOf,
  type SandboxSpec,
  type Shape,
  TIERS,
} from "@kilnbox/model";
import { refuseKeeping } from "./retention.ts";

const FIXED = ["image", "nestedVirtualization"] as const;
const SIZES = ["cpu", "memoryMb", "diskGb"] as const;
const EPHEMERAL_TIMERS = { onTimeout: "kill", failedTtlMs: 0, checkpointIntervalMs: undefined } as const;

/** What only a create can ask for. */
interface Demands {
  placement?: Partial<Placement>;
  mounts?: Mount[];
  runtime?: RuntimeName;
  nestedVirtualization?: boolean;
  ephemeral?: boolean;
  /** It boots from its source's disk, without the memory. */
  diskOnly?: boolean;
}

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

/** A copy keeps its source's runtime, unless it is given a tier that has no such runtime, or asks for another VMM for a disk alone. */
function runtimeFields(
  isolation: Isolation,
  { runtime: demanded, diskOnly }: Demands,
  source: SandboxSpec | undefined,
): Pick<SandboxSpec, "runtime" | "runtimeDemanded"> {
  const inherited = source && canServe(runtimeOf(source), isolation) ? runtimeOf(source) : undefined;
  if (!demanded) return inherited ? { runtime: inherited, runtimeDemanded: source?.runtimeDemanded } : {};
  if (!canServe(demanded, isolation))
    throw new ServiceError(
      "placement_unmet",
      `The ${isolation} tier runs on ${TIERS[isolation].runtimes.join(", ")}, and not on ${demanded}. Ask for another isolation or another runtime.`,
    );
  const bothVmms = inherited && [inherited, demanded].every((name) => MICROVM_RUNTIMES.includes(name));
  if (inherited && inherited !== demanded && !(bothVmms && diskOnly))
    throw new ServiceError(
      "placement_unmet",
      `A copy keeps its source's runtime, which is ${inherited}. Leave runtime out${bothVmms ? ", or boot from the disk alone with memory: false" : ""}.`,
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
export function specFor(orgId: string, asked: SandboxSettings & Extras & Demands, source?: SandboxSpec): SandboxSpec {
  const base: Shape = source?.shape ?? DEFAULTS;
  const { cpu = base.cpu, memoryMb = base.memoryMb, diskGb = base.diskGb, mounts = source?.volumes ?? [] } = asked;
  const image = !asked.image || (source && asked.image === imageNameIn(base.image)) ? base.image : asked.image;
  const nested = asked.nestedVirtualization ?? base.nestedVirtualization;
  const wanted = asked.isolation ?? base.isolation;
  // The host's kernel must never mount a file system that a sandbox has had its hands on.
  const isolation = mounts.length > 0 || nested ? TIERS[wanted].withOwnKernel : wanted;
  const shape: Shape = { image, isolation, cpu, memoryMb, diskGb, ...(nested && { nestedVirtualization: true }) };
  const changed = source && FIXED.find((name) => shape[name] !== base[name]);
  if (changed)
    throw new ServiceError(
      "invalid_request",
      `A copy keeps its source's ${changed}, which is ${base[changed] ?? false}. Leave ${changed} out.`,
    );
  const resized = source && SIZES.find((name) => shape[name] !== base[name]);
  if (resized && !asked.diskOnly)
    throw new ServiceError(
      "invalid_request",
      `A copy keeps its source's ${resized}, which is ${base[resized]}. Leave ${resized} out, or boot from a snapshot's disk alone with memory: false.`,
    );
  if (source) requireDiskFits(diskGb, base.diskGb);
  if (source && isWeaker(isolation, base.isolation))
    throw new ServiceError(
      "invalid_request",
      `A copy's isolation can't be weaker than its source's, which is ${base.isolation}. Leave isolation out.`,
    );
  const ephemeral = asked.ephemeral || source?.ephemeral;
  const inherited = source ?? DEFAULT_SETTINGS;
  const settings =
    ephemeral && !source?.ephemeral
      ? { ...inherited, lifecycle: { ...inherited.lifecycle, ...EPHEMERAL_TIMERS } }
      : inherited;
  const spec = {
    id: newId("s"),
    orgId,
    name: asked.name,
    shape,
    ...applySettings(settings, asked),
    ...networkFor(isolation, asked, source),
    ...runtimeFields(isolation, asked, source),
    publicPorts: [],
    placement: asked.placement ? { labels: {}, ...asked.placement } : source?.placement,
    volumes: mounts,
    deadline: asked.deadline,
    ingress: asked.ingress,
    createdAtMs: Date.now(),
    ...(ephemeral && { ephemeral }),
  };
  refuseKeeping(spec);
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
