import { setTimeout as sleep } from "node:timers/promises";
import { idempotencyMismatch } from "@kilnbox/api-schema/common";
import { BuildRequest } from "@kilnbox/api-schema/image";
import { ServiceError } from "@kilnbox/errors";
import { type Build, type Fleet, isOver } from "@kilnbox/fleet";
import { derivedId, fingerprint, Id, newId, TIERS } from "@kilnbox/model";
import { traceparentOf } from "@kilnbox/telemetry";
import { requireBudget } from "../accounts.ts";
import type { Caller, Tenant } from "../caller.ts";
import { refuseIfZeroRetention } from "../retention.ts";
import type { BuildJob } from "./job.ts";
import { MAIN, notWaiting, removeUploads, stageUpload, type UploadServices } from "./uploads.ts";

const FOLLOW_EVERY_MS = 250;

export interface BuildServices extends UploadServices, Pick<Fleet, "buildJobs" | "images"> {
  settings: { secretKey: string };
  /** Tells the workers of a build. It may be lost, since workers also look in SQL. */
  announceBuild(buildId: string): void;
}

export interface LogPiece {
  position: number;
  atMs: number;
  text: string;
}

export async function findBuild({ builds }: Pick<Fleet, "builds">, { org }: Caller, id: string): Promise<Build> {
  const build = Id.safeParse(id).success ? await builds.get(id) : undefined;
  if (build?.orgId === org.id) return build;
  throw new ServiceError("not_found", "There is no such build in your organization. List them to see which there are.");
}

/** The newest. */
export const listBuilds = ({ builds }: Pick<Fleet, "builds">, { org }: Caller): Promise<Build[]> => builds.list(org.id);

/** Records a build, which waits until it is begun. `names` are all that its image is to get, if there are several. */
export async function addBuild(
  services: BuildServices,
  caller: Tenant,
  request: { name: string; names?: string[] },
  chosenId?: string,
): Promise<Build> {
  const [{ builds }, { org, idempotencyKey }, { name, names = [name] }] = [services, caller, request];
  requireBudget(caller.account, {});
  refuseIfZeroRetention(org, "build or import images");
  await services.images.requireRoomFor(org.id, names);
  const id = chosenId ?? (idempotencyKey ? derivedId("b", org.id, idempotencyKey) : newId("b"));
  const mark = fingerprint([services.settings.secretKey, request]);
  await builds.add({ id, orgId: org.id, name, fingerprint: mark }, request);
  const build = await findBuild(services, caller, id);
  if (build.fingerprint !== mark) throw idempotencyMismatch();
  return build;
}

/** What a front end decides of a job. */
export type BuildPlan = Omit<BuildJob, "format" | "keyId" | "traceparent">;

/** Hands a build to the workers. False if it has been begun before. */
async function submit(services: BuildServices, { key, trace }: Tenant, id: string, plan: BuildPlan): Promise<boolean> {
  const job: BuildJob = { format: 1, keyId: key.id, traceparent: traceparentOf(trace), ...plan };
  const added = await services.buildJobs.add(id, job);
  if (added) services.announceBuild(id);
  return added;
}

/** Adds a build, and begins it unless it must wait for an upload. */
export async function createBuild(services: BuildServices, caller: Tenant, request: BuildRequest): Promise<Build> {
  const { isolation } = request.builder;
  if (request.dockerfile !== undefined && isolation && !TIERS[isolation].ownKernel)
    throw new ServiceError(
      "invalid_request",
      `A Dockerfile is built in a microVM, so its builder can't be ${isolation}. Leave the builder's isolation out. The image still runs on every tier.`,
    );
  const { id } = await addBuild(services, caller, request);
  if (!request.upload)
    await submit(services, caller, id, { request, uploads: [] }).catch(async (error: unknown) => {
      // Nothing else would begin it, and while it waits it counts against the organization's limit.
      await services.builds.end(id, { error: "It could not be begun. Build it again." });
      throw error;
    });
  return findBuild(services, caller, id);
}

/** Takes the archive that a build waits for, and begins the build. */
export async function uploadAndBegin(
  services: BuildServices,
  caller: Tenant,
  id: string,
  archive: AsyncIterable<Buffer>,
): Promise<void> {
  await stageUpload(services, await findBuild(services, caller, id), MAIN, archive);
  const request = BuildRequest.safeParse(await services.builds.waitingRequest(id)).data;
  if (!request || !(await submit(services, caller, id, { request, uploads: [MAIN] }))) throw notWaiting(id);
}

/**
 * Begins a build whose steps come after it was added. `plan` is given what `addBuild` was. If `plan` refuses, the build fails,
 * so that it stops counting against the organization's limit. A build that has begun already is left as it is.
 */
export async function beginBuild(
  services: BuildServices,
  caller: Tenant,
  { id }: Build,
  plan: (added: unknown) => Promise<BuildPlan>,
): Promise<void> {
  const added = await services.builds.waitingRequest(id);
  if (added === undefined) return;
  const planned = await plan(added).catch(async (error: unknown) => {
    if (error instanceof ServiceError) await services.builds.end(id, { error: error.message });
    throw error;
  });
  await submit(services, caller, id, planned);
}

/** The worker that runs the build sees this when it next renews its lease, and deletes the builder. */
export async function cancelBuild(services: BuildServices, caller: Caller, id: string): Promise<void> {
  const { state } = await findBuild(services, caller, id);
  await services.builds.end(id, { error: "It was cancelled." });
  // A worker removes a build's uploads, but no worker hears of a build that waits.
  if (state === "waiting") await removeUploads(services, id);
}

/** The build, and then the pieces of its log from `from` on. So if the build has ended, no piece is missing. */
export async function readBuildLog(
  services: Pick<Fleet, "builds">,
  caller: Caller,
  id: string,
  from: number,
): Promise<{ build: Build; pieces: LogPiece[] }> {
  const build = await findBuild(services, caller, id);
  return { build, pieces: await services.builds.log(id, from) };
}

/** The pieces of its log from `from` on, as they come, and at last the build as it has ended. */
export async function* followBuild(
  services: Pick<Fleet, "builds">,
  caller: Caller,
  id: string,
  from: number,
): AsyncGenerator<LogPiece | Build> {
  for (let next = from; ; await sleep(FOLLOW_EVERY_MS, undefined, { signal: caller.signal })) {
    const { build, pieces } = await readBuildLog(services, caller, id, next);
    for (const piece of pieces) {
      next = piece.position + 1;
      yield piece;
    }
    if (isOver(build)) return yield build;
  }
}
