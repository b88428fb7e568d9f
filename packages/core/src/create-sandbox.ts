import type { ScreenSize } from "@kilnbox/api-schema/desktop";
import type { CreateRequest } from "@kilnbox/api-schema/settings";
import type { Entry } from "@kilnbox/directory";
import { ServiceError } from "@kilnbox/errors";
import type { Volume } from "@kilnbox/fleet";
import { hasEnded, isWeaker, LIMITS, type MicrovmNeed, type Mount, microvmNeed, runtimeOf } from "@kilnbox/model";
import type { Tenant } from "./caller.ts";
import { type DeleteServices, deleteSandbox } from "./delete-sandbox.ts";
import { findSnapshot, savedFor, sourceOf } from "./find-snapshot.ts";
import { describeImage } from "./images.ts";
import { type LaunchServices, launch } from "./launch.ts";
import { answered } from "./locate.ts";
import { isEphemeral } from "./retention.ts";
import { requireSecrets } from "./secrets.ts";
import type { Services } from "./services.ts";
import { resizeScreen } from "./session/desktop.ts";
import { noDesktop } from "./session/desktop-call.ts";
import type { SessionServices } from "./session/session.ts";
import { type Extras, envWithId, specFor } from "./specs.ts";
import { attachVolumes, mountsFor, type VolumeServices } from "./volumes.ts";

export type CreateServices = LaunchServices &
  VolumeServices &
  SessionServices &
  DeleteServices &
  Pick<Services, "images" | "secrets" | "origins">;

/** What a request's names stand for. */
export interface Resolved {
  image: string | undefined;
  mounts: Mount[];
  near?: Volume;
  /** Apart from its volumes. */
  need?: MicrovmNeed;
}

async function resolve(services: CreateServices, caller: Tenant, request: CreateRequest): Promise<Resolved> {
  const { image, fromSnapshot, volumes = [] } = request;
  const found = image && !fromSnapshot ? await describeImage(services, caller.org.id, image) : undefined;
  if (request.desktop && found && !found.config.desktop) throw noDesktop();
  return {
    image: found?.reference ?? image,
    need: microvmNeed({ image: found?.config }),
    ...(await mountsFor(services, caller, volumes)),
  };
}

async function create(
  services: CreateServices,
  caller: Tenant,
  request: CreateRequest & Extras,
  { joinName, resolved }: { joinName?: true; resolved?: Resolved },
): Promise<{ entry: Entry; created: boolean }> {
  const { near, need, ...named } = resolved ?? (await resolve(services, caller, request));
  const nearVolume = near?.nodeId ? { id: near.id, nodeId: near.nodeId, pinned: false, affinity: 0.5 } : undefined;
  const from =
    request.fromSnapshot === undefined ? undefined : await findSnapshot(services, caller, request.fromSnapshot);
  await requireSecrets(services, caller.org.id, [request]);
  const { previewDomain } = services.origins;
  // Vite refuses any other host than localhost unless it is told of it.
  const hosts: Record<string, string> =
    from || /(^|\.)localhost$/.test(previewDomain)
      ? {}
      : { __VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS: `.${previewDomain}` };
  const diskOnly = request.memory === false || from?.snapshot.memory === false;
  const ephemeral = await isEphemeral(services, caller.org, request.ephemeral);
  const env = { ...hosts, ...request.env };
  const { entries, joined } = await launch(services, caller, {
    // A deadline is later at each repeat.
    request: { ...request, deadline: request.deadline?.renewMs, waitMs: undefined },
    waitMs: request.waitMs,
    joinName,
    microvmNeed: need ?? microvmNeed({ volumes: named.mounts }),
    source: from ? await sourceOf(services, from, request.memory !== false) : nearVolume,
    specs: () => [
      {
        ...specFor(caller.org.id, { ...request, ...named, diskOnly, ephemeral }, from?.snapshot.source),
        snapshotId: from?.snapshot.id,
      },
    ],
    start: (placed, options) =>
      placed.map(async ({ spec, nodeId, node }) => {
        const saved = from && (await savedFor(services, from, nodeId));
        const volumes = await attachVolumes(services, caller, spec, nodeId);
        return (
          await node.createSandbox(
            { spec, env: envWithId(env, spec, request), diskOnly: request.memory === false, saved, volumes },
            options,
          )
        ).status;
      }),
  });
  const entry = answered(entries[0]);
  if (request.desktop && !(joined && joinName)) await sizeDesktop(services, caller, entry, request.desktop);
  return { entry, created: !joined };
}

/** A pool's desktops have the default size, so another is set afterwards. If that fails, the create does. */
async function sizeDesktop(services: CreateServices, caller: Tenant, entry: Entry, size: ScreenSize): Promise<void> {
  try {
    // A caller who has left may repeat the request, and is then given this sandbox.
    const staying = { ...caller, signal: AbortSignal.timeout(LIMITS.maxStartTimeoutMs) };
    await resizeScreen({ services, caller: staying, sandboxId: entry.spec.id }, size);
  } catch (error) {
    await deleteSandbox(services, caller, entry);
    throw error;
  }
}

export async function createSandbox(
  services: CreateServices,
  caller: Tenant,
  request: CreateRequest & Extras,
  resolved?: Resolved,
): Promise<Entry> {
  return (await create(services, caller, request, { resolved })).entry;
}

/** The name is checked in the script that reserves, so of many at once, one creates and the rest wait for it. */
export async function getOrCreateSandbox(
  services: CreateServices,
  caller: Tenant,
  request: CreateRequest,
): Promise<{ entry: Entry; created: boolean }> {
  if (!request.name) throw new ServiceError("invalid_request", 'Give the "name" to look for.');
  // Looked for first, so that it is found even if its snapshot has been deleted since.
  const known = await services.directory.sandboxes.named(caller.org.id, request.name);
  const found = known?.start
    ? { entry: known, created: false }
    : await create(services, { ...caller, idempotencyKey: undefined }, request, { joinName: true });
  const { spec, status } = found.entry;
  if (hasEnded(status))
    throw new ServiceError("not_ready", `The sandbox named "${request.name}" was deleted just now. Retry.`);
  if (request.isolation && isWeaker(spec.shape.isolation, request.isolation)) {
    throw new ServiceError(
      "name_taken",
      `Sandbox ${spec.id} has the name "${request.name}", and weaker isolation than you asked for. Delete it, or choose another name.`,
    );
  }
  if (request.ephemeral && !spec.ephemeral)
    throw new ServiceError(
      "name_taken",
      `Sandbox ${spec.id} has the name "${request.name}", and isn't ephemeral. Delete it, or choose another name.`,
    );
  if (request.runtime && request.runtime !== runtimeOf(spec))
    throw new ServiceError(
      "name_taken",
      `Sandbox ${spec.id} has the name "${request.name}", and runs on ${runtimeOf(spec)}. Delete it, or choose another name.`,
    );
  return found;
}
