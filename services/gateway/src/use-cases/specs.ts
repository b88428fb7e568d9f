import { ServiceError } from "@kilnbox/errors";
import { applySettings, DEFAULT_SETTINGS, DEFAULTS, isWeaker, newId, type SandboxSpec } from "@kilnbox/model";
import type { SandboxSettings } from "../schemas/settings.ts";

const FIXED = ["image", "cpu", "memoryMb", "diskGb"] as const;

/** A new sandbox's spec, with a new id. What isn't asked for comes from `source`, a parent or a snapshot, or by default. */
export function specFor(orgId: string, asked: SandboxSettings, source?: SandboxSpec): SandboxSpec {
  const base = source?.shape ?? DEFAULTS;
  const {
    image = base.image,
    isolation = base.isolation,
    cpu = base.cpu,
    memoryMb = base.memoryMb,
    diskGb = base.diskGb,
  } = asked;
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
  return {
    id: newId("s"),
    orgId,
    name: asked.name,
    shape,
    ...applySettings(source ?? DEFAULT_SETTINGS, asked),
    createdAtMs: Date.now(),
  };
}
