import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "@kilnbox/errors";
import { type Build, ImageTable, isOver } from "@kilnbox/fleet";
import { derivedId, fingerprint, Id, LIMITS, newId } from "@kilnbox/model";
import { idempotencyMismatch } from "../schemas/common.ts";
import type { BuildRequest } from "../schemas/image.ts";
import type { Caller, Services, Tenant } from "../services.ts";
import { requireRoomFor } from "../use-cases/images.ts";
import { requireStorage } from "../use-cases/storage.ts";
import { BuildLog } from "./build-log.ts";
import { type Job, makeImage, StepFailed } from "./make-image.ts";
import { removeUploads } from "./uploads.ts";

const TICK_MS = 250;

export async function findBuild({ builds }: Services, { org }: Caller, id: string): Promise<Build> {
  const build = Id.safeParse(id).success ? await builds.get(id) : undefined;
  if (build?.orgId === org.id) return build;
  throw new ServiceError("not_found", "There is no such build in your organization. List them to see which there are.");
}

/** Records a build, which waits until it is begun. */
export async function addBuild(
  services: Services,
  caller: Tenant,
  request: Pick<BuildRequest, "name">,
  chosenId?: string,
): Promise<Build> {
  const [{ builds }, { org, idempotencyKey }, { name }] = [services, caller, request];
  await requireRoomFor(services, org.id, name);
  const id = chosenId ?? (idempotencyKey ? derivedId("b", org.id, idempotencyKey) : newId("b"));
  const mark = fingerprint([services.settings.secretKey, request]);
  const added = await builds.add({ id, orgId: org.id, name, fingerprint: mark }, request);
  if (added && (await builds.list(org.id)).filter((build) => !isOver(build)).length > LIMITS.maxBuilds) {
    const error = `An organization may have ${LIMITS.maxBuilds} builds under way. Wait for one, or cancel one.`;
    await builds.end(id, { error });
    throw new ServiceError("quota_exceeded", error);
  }
  const build = await findBuild(services, caller, id);
  if (build.fingerprint !== mark) throw idempotencyMismatch();
  return build;
}

export interface Plan extends Omit<Job, "id" | "log"> {
  /** More names for the image. */
  tags?: string[];
}

/** Runs it in the background, on this gateway. False if it has been begun before. */
export async function beginBuild(
  services: Services,
  caller: Tenant,
  id: string,
  plan: (recorded: unknown) => Plan,
): Promise<boolean> {
  const recorded = await services.builds.begin(id);
  if (recorded === undefined) return false;
  run(services, caller, id, plan(recorded)).catch((err: unknown) =>
    services.log.error({ err, buildId: id }, "a build's end could not be recorded"),
  );
  return true;
}

async function run(services: Services, asker: Tenant, id: string, { tags = [], ...job }: Plan): Promise<void> {
  const [{ builds }, { request, uploads }] = [services, job];
  const stop = new AbortController();
  const caller = { ...asker, signal: stop.signal, idempotencyKey: undefined };
  const log = new BuildLog(builds, id);
  const late = new ServiceError("build_failed", `The build took more than ${request.timeoutMs} ms. Raise timeoutMs.`);
  const deadline = setTimeout(() => stop.abort(late), request.timeoutMs);
  const ticker = setInterval(() => {
    // A cancelled build has its outcome already.
    Promise.all([builds.touch(id), log.flush()]).then(
      ([wanted]) => wanted || stop.abort(late),
      () => {},
    );
  }, TICK_MS);
  try {
    const image = await makeImage(services, caller, { id, log, ...job });
    stop.signal.throwIfAborted();
    await requireStorage(services, caller, [{ ...image, name: request.name }]);
    await log.flush();
    await builds.end(id, { imageId: image.id }, async (db) => {
      for (const name of [request.name, ...tags]) await new ImageTable(db).name(caller.org.id, name, image.id);
    });
  } catch (thrown) {
    const err = stop.signal.reason ?? thrown;
    if (!(err instanceof ServiceError)) services.log.error({ err, buildId: id }, "a build failed");
    const error =
      err instanceof ServiceError
        ? err.message.replaceAll("\0", "")
        : `The gateway failed. Its log has the cause, under build ${id}.`;
    await log.flush();
    await builds.end(id, { error, line: err instanceof StepFailed ? err.line : undefined });
  } finally {
    clearTimeout(deadline);
    clearInterval(ticker);
  }
  if (uploads.length > 0) await removeUploads(services, id);
}

/** The pieces of its log from `from` on, as they come, and at last the build as it has ended. */
export async function* followBuild(
  services: Services,
  caller: Caller,
  id: string,
  from: number,
): AsyncGenerator<{ position: number; text: string } | Build> {
  for (let next = from; ; await sleep(TICK_MS, undefined, { signal: caller.signal })) {
    const build = await findBuild(services, caller, id);
    for (const piece of await services.builds.log(id, next)) {
      next = piece.position + 1;
      yield piece;
    }
    if (isOver(build)) return yield build;
  }
}
