import { existsSync } from "node:fs";
import { ServiceError } from "@kilnbox/errors";
import { type Acceleration, runtimeOf } from "@kilnbox/model";
import { type Image, loadImage } from "../host/image-files.ts";
import type { Hardware, Runtime, Source } from "../runtimes/runtime.ts";
import { DISK_REMEDY, missingFromCache } from "../storage/faults.ts";
import type { Layers } from "../storage/layers.ts";
import { pinnedIn } from "../storage/manifest.ts";
import type { LocalState } from "../storage/saved-states.ts";
import type { StartServices } from "./services.ts";

/** What to start, and on which runtime. Any number of instances can start from one plan. */
export interface StartPlan {
  runtime: Runtime;
  acceleration: Acceleration;
  hardware: Hardware;
  image: Image;
  source: Source;
}

function withVariables(image: Image, runtime: Runtime, hardware: Hardware): Image {
  return { ...image, env: { ...runtime.envFor(hardware), ...image.env } };
}

/** From the image's template, which is made first if there is none. `orgId` is who waits for it; no one waits for a pool's. */
export async function planFresh(
  { runtimes, images, queue, closing }: StartServices,
  hardware: Hardware,
  { orgId, volumes }: { orgId?: string; volumes?: Layers } = {},
): Promise<StartPlan> {
  using _held = images.hold(hardware.shape.image);
  const image = await images.get(hardware.shape.image);
  const { name, acceleration } = runtimes.choose(hardware, image);
  const runtime = runtimes.get(name);
  const template = await runtime.prepare(hardware, image, async () =>
    orgId === undefined ? undefined : queue.enterToBoot(orgId, closing),
  );
  const source = { kind: "template", template, volumes } as const;
  return { runtime, acceleration, hardware, image: withVariables(image, runtime, hardware), source };
}

/** With the saved state's memory if it has any, and else by a boot from its disk. */
export async function planRestore(
  { runtimes, host: { cache, pins } }: StartServices,
  hardware: Hardware,
  saved: LocalState,
): Promise<StartPlan> {
  const { basis } = saved.manifest;
  for (const name of pinnedIn(basis)) await pins.pin(name);
  for (const [kind, name] of Object.entries(basis))
    if (name && !existsSync(cache.dirOf(name))) throw missingFromCache(kind, name);
  // The first release's gateway names no runtime.
  const asked = { ...hardware, runtime: hardware.runtime ?? saved.manifest.runtime };
  const { name, acceleration } = runtimes.choose({ ...hardware, runtime: runtimeOf(asked) });
  const runtime = runtimes.get(name);
  const verdict = await runtime.canRestore(saved.manifest);
  if (!verdict.ok)
    throw new ServiceError(
      "snapshot_incompatible",
      `The saved memory can't be restored here: ${verdict.reason}. ${DISK_REMEDY}`,
    );
  const image = withVariables(await loadImage(cache.dirOf(basis.image)), runtime, hardware);
  return { runtime, acceleration, hardware, image, source: { kind: "saved", ...saved } };
}
