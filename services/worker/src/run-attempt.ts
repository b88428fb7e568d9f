import { addAbortListener } from "node:events";
import { BuildLog } from "@kilnbox/core/builds/build-log";
import { removeBuilders } from "@kilnbox/core/builds/builder";
import type { BuildJob } from "@kilnbox/core/builds/job";
import { makeImage } from "@kilnbox/core/builds/make-image";
import { StepFailed } from "@kilnbox/core/builds/step-failed";
import type { Tenant } from "@kilnbox/core/caller";
import { addNames } from "@kilnbox/core/images";
import { requireStorage } from "@kilnbox/core/storage";
import { lockOrganization } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import type { Attempt, Outcome } from "@kilnbox/fleet";
import { LIMITS } from "@kilnbox/model";
import { continueTrace, counter, repeat } from "@kilnbox/telemetry";
import type { WorkerServices } from "./services.ts";

/** This is also how soon output reaches the log, and how soon a cancelled build stops. */
const RENEW_EVERY_MS = 250;
const LEASE_LOST = new Error("The build has been cancelled, or another worker has taken it");
const STOPPING = new Error("The worker is stopping");

const attempts = counter("build_attempts", "Attempts at builds, by how they ended", ["result"]);

export interface Assignment {
  attempt: Attempt;
  orgId: string;
  job: BuildJob;
}

/** Runs a build from its start. Gives whether this attempt ended the build, and the id of an image that it left without a name. */
export async function runAttempt(
  services: WorkerServices,
  assignment: Assignment,
  stopping: AbortSignal,
): Promise<{ ended: boolean; imageId?: string }> {
  const [{ builds, buildJobs }, { attempt, orgId, job }] = [services, assignment];
  const [{ buildId }, { name, timeoutMs }] = [attempt, job.request];
  const log = await BuildLog.open(builds, buildId);
  const [stop, finished] = [new AbortController(), new AbortController()];
  using _listener = addAbortListener(stopping, () => stop.abort(STOPPING));
  const late = new ServiceError("build_failed", `The build took more than ${timeoutMs} ms. Raise timeoutMs.`);
  const deadline = setTimeout(() => stop.abort(late), timeoutMs);
  const renewing = repeat("build lease", RENEW_EVERY_MS, { signal: finished.signal, log: services.log }, async () => {
    if (await buildJobs.renewLease(attempt)) await log.flush();
    else stop.abort(LEASE_LOST);
  });
  const stopTimers = (): Promise<void> => {
    clearTimeout(deadline);
    finished.abort();
    return renewing;
  };

  let imageId: string | undefined;
  try {
    if (attempt.number > 1) {
      log.add(
        `\nIts worker stopped, so the build starts again (attempt ${attempt.number} of ${LIMITS.maxBuildAttempts})\n`,
      );
      await removeBuilders(services, orgId, buildId);
    }
    const caller = await callerFor(services, assignment, stop.signal);
    const image = await makeImage(services, caller, { ...job, id: buildId, log, onImage: (id) => (imageId = id) });
    stop.signal.throwIfAborted();
    await log.flush();
    // A build may take hours, so the limits are read again.
    const { org } = await services.accounts.get(orgId);
    const ended = await builds.end(
      buildId,
      { imageId: image.id },
      {
        attempt,
        async alongside(transaction) {
          await lockOrganization(transaction, orgId);
          await addNames(transaction, orgId, [name, ...(job.tags ?? [])], image.id);
          await requireStorage(transaction, org);
        },
      },
    );
    attempts.inc({ result: ended ? "succeeded" : "stopped" });
    return { ended };
  } catch (thrown) {
    const cause: unknown = stop.signal.reason ?? thrown;
    await stopTimers();
    // The build ends even if its last output is lost.
    if (cause !== LEASE_LOST) await log.flush().catch(() => {});
    if (cause === STOPPING) await buildJobs.releaseLease(attempt, services.leaseMs);
    const failed = cause !== STOPPING && cause !== LEASE_LOST;
    if (failed && !(cause instanceof ServiceError)) services.log.error({ err: cause, buildId }, "a build failed");
    const ended = failed && (await builds.end(buildId, failureOf(cause, buildId), { attempt }));
    attempts.inc({ result: ended ? "failed" : "stopped" });
    return { ended, imageId };
  } finally {
    await stopTimers();
  }
}

/** A build acts for the key or the person that began it, even if that key has been revoked since. */
async function callerFor(services: WorkerServices, { orgId, job }: Assignment, signal: AbortSignal): Promise<Tenant> {
  const [account, key] = [
    await services.accounts.get(orgId),
    { id: job.keyId, scopes: ["sandboxes:write"], expiresAt: null },
  ];
  return { org: account.org, account, key, trace: continueTrace(job.traceparent), signal, idempotencyKey: undefined };
}

function failureOf(cause: unknown, buildId: string): Outcome {
  if (!(cause instanceof ServiceError))
    return { error: `The worker failed. Its log has the cause, under build ${buildId}.` };
  // PostgreSQL has no such character.
  const error = cause.message.replaceAll("\0", "");
  return cause instanceof StepFailed ? { error, line: cause.line, output: cause.output } : { error };
}
