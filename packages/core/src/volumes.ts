import { idempotencyMismatch, Name } from "@kilnbox/api-schema/common";
import type { Mounts, VolumeRequest } from "@kilnbox/api-schema/volume";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { findVolumeUsers, noSuchVolume, type Volume, VolumeTable } from "@kilnbox/fleet";
import { derivedId, firstEpochOf, LIMITS, type Mount, newId, type SandboxSpec } from "@kilnbox/model";
import type { VolumeContent } from "@kilnbox/proto";
import pRetry from "p-retry";
import { requireCredit } from "./accounts.ts";
import type { Caller, Tenant } from "./caller.ts";
import { refuseIfZeroRetention } from "./retention.ts";
import type { Services } from "./services.ts";
import { requireStorage } from "./storage.ts";

export type VolumeServices = Pick<
  Services,
  "volumes" | "directory" | "catalogue" | "nodeRegistry" | "nodes" | "storeKeys"
>;

const SAVE_WAIT_MS = 60_000;
const LOOK_EVERY_MS = 50;

/** Kilnbox's own volumes have names that no user can give. */
const isUsers = ({ name }: Volume): boolean => Name.safeParse(name).success;

export async function listVolumes({ volumes }: Pick<Services, "volumes">, { org }: Caller): Promise<Volume[]> {
  return (await volumes.list(org.id)).filter(isUsers);
}

export async function findVolume(
  { volumes }: Pick<Services, "volumes">,
  { org }: Caller,
  idOrName: string,
): Promise<Volume> {
  const volume = await volumes.find(org.id, idOrName);
  if (volume && isUsers(volume)) return volume;
  throw noSuchVolume(idOrName);
}

/** With the sandboxes that have it. */
export async function describeVolume(
  services: VolumeServices,
  caller: Caller,
  idOrName: string,
): Promise<{ volume: Volume; users: Awaited<ReturnType<typeof findVolumeUsers>> }> {
  const found = await findVolume(services, caller, idOrName);
  const users = await findVolumeUsers(services, found, caller.trace);
  // Read again, so that a caller who sees no writer also sees when the last writer's data was stored.
  return { volume: await findVolume(services, caller, found.id), users };
}

/** Waits until what its last writer wrote is in the store. */
export async function whenSaved(services: VolumeServices, { trace, signal }: Caller, volume: Volume): Promise<void> {
  async function requireSaved(): Promise<void> {
    const last = (await findVolumeUsers(services, volume, trace)).find(({ saving }) => saving);
    if (!last) return;
    throw new ServiceError(
      "not_ready",
      `Node ${last.nodeId} hasn't given the volume "${volume.name}" back yet. Retry shortly. If that node is lost, have it declared dead.`,
    );
  }
  await pRetry(requireSaved, {
    retries: Number.POSITIVE_INFINITY,
    factor: 1,
    minTimeout: LOOK_EVERY_MS,
    maxRetryTime: SAVE_WAIT_MS,
    shouldRetry: ({ error }) => hasCode(error, "not_ready"),
    signal,
  });
}

export async function createVolume(services: VolumeServices, caller: Tenant, request: VolumeRequest): Promise<Volume> {
  const [{ volumes }, { org, idempotencyKey }, { name }] = [services, caller, request];
  requireCredit(caller.account);
  refuseIfZeroRetention(org, "make volumes");
  const source = request.from === undefined ? undefined : await findVolume(services, caller, request.from);
  if (source) await whenSaved(services, caller, source);
  const id = idempotencyKey ? derivedId("v", org.id, idempotencyKey) : newId("v");
  const sizeGb = source?.sizeGb ?? request.sizeGb ?? 0;
  await volumes.add({ id, orgId: org.id, name, sizeGb }, source, async (transaction) => {
    if ((await new VolumeTable(transaction).list(org.id)).filter(isUsers).length > LIMITS.maxVolumes)
      throw new ServiceError("quota_exceeded", `An organization may have ${LIMITS.maxVolumes} volumes. Delete one.`);
    await requireStorage(transaction, org);
  });
  const volume = await volumes.find(org.id, id);
  if (!volume)
    throw new ServiceError("name_taken", `There is a volume named "${name}". Delete it, or choose another name.`);
  if (volume.name !== name || volume.sizeGb !== sizeGb) throw idempotencyMismatch();
  return volume;
}

export async function deleteVolume(services: VolumeServices, caller: Caller, volume: Volume): Promise<void> {
  await whenSaved(services, caller, volume);
  await services.volumes.remove(volume);
}

export const mountOf = ({ id, name, sizeGb }: Volume, path: string, readOnly: boolean): Mount => ({
  id,
  name,
  sizeGb,
  path,
  readOnly,
});

/** Also gives the first of them, since its last node may still have a copy. */
export async function mountsFor(
  services: VolumeServices,
  caller: Caller,
  asked: Mounts,
): Promise<{ mounts: Mount[]; near?: Volume }> {
  const mounts: Mount[] = [];
  let near: Volume | undefined;
  for (const { name, path, readOnly } of asked) {
    await whenSaved(services, caller, await findVolume(services, caller, name));
    const volume = await findVolume(services, caller, name);
    if (mounts.some(({ id }) => id === volume.id))
      throw new ServiceError("invalid_request", `The volume "${volume.name}" is given twice. Mount it once.`);
    mounts.push(mountOf(volume, path, readOnly));
    near ??= volume;
  }
  return { mounts, near };
}

/** Gives a sandbox that is about to start its volumes, and says what is in each. */
export async function attachVolumes(
  services: VolumeServices,
  { trace }: Caller,
  spec: SandboxSpec,
  nodeId: string,
): Promise<VolumeContent[]> {
  if (spec.volumes.length === 0) return [];
  async function attach(): Promise<VolumeContent[]> {
    const contents = await services.volumes.attach(spec.id, nodeId, spec.volumes, firstEpochOf(spec));
    return Promise.all(contents.map(async (files) => ({ files: await services.storeKeys.attachTo(files) })));
  }
  return attach().catch(async (error: unknown) => {
    if (!hasCode(error, "volume_busy")) throw error;
    // The one in the way may be this request's attempt on another node, which has failed.
    for (const { id } of spec.volumes) await findVolumeUsers(services, { id, orgId: spec.orgId }, trace);
    return attach();
  });
}
