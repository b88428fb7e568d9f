import type { BuildRequest } from "@kilnbox/api-schema/image";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { derivedId, LIMITS, type Mount, newId, TIERS } from "@kilnbox/model";
import type { ImageProgress, SaveImageRequest, StoredImage, StoreImageRequest } from "@kilnbox/proto";
import { continueTrace } from "@kilnbox/telemetry";
import type { Tenant } from "../caller.ts";
import { type CreateServices, createSandbox, type Resolved } from "../create-sandbox.ts";
import { type DeleteServices, deleteMatching, deleteSandbox } from "../delete-sandbox.ts";
import { answered, findSandbox } from "../locate.ts";
import { startProcess, streamOutput } from "../session/commands.ts";
import { readBytes, writeFile } from "../session/files.ts";
import { reach, type Session } from "../session/session.ts";
import { mountOf, whenSaved } from "../volumes.ts";
import { CACHE_GB, CACHE_NAME } from "./cache.ts";

/** Every builder has this label, with its build's id. */
const BUILD_LABEL = "kilnbox.build";
/** Unless the request names a tier. */
export const BUILDER_TIER = "shared";
/** The device that shows a parent image, which is larger than any. */
const PARENT_GB = 64;
/** If no worker deletes a builder, it ends by itself after being idle for this long. */
const ABANDONED_MS = 120_000;
const MAX_READ_BYTES = 2 ** 20;
const MAX_LINE_LENGTH = 4096;
const REMOVE_TIMEOUT_MS = 60_000;

/** Deletes the builders that a worker left behind when it stopped. */
export async function removeBuilders(services: DeleteServices, orgId: string, buildId: string): Promise<void> {
  const signal = AbortSignal.timeout(REMOVE_TIMEOUT_MS);
  const caller = { org: { id: orgId }, trace: continueTrace(), signal, idempotencyKey: undefined };
  await deleteMatching(services, caller, { metadata: { [BUILD_LABEL]: buildId } });
}

/** A sandbox that a build has made, and ends. */
export class Builder implements AsyncDisposable {
  readonly #services: CreateServices;
  readonly #session: Session;

  private constructor(services: CreateServices, caller: Tenant, sandboxId: string) {
    this.#services = services;
    this.#session = { services, caller, sandboxId };
  }

  static async start(
    services: CreateServices,
    caller: Tenant,
    buildId: string,
    request: BuildRequest,
    resolved: Resolved,
  ): Promise<Builder> {
    const { metadata, isolation = BUILDER_TIER, ...settings } = request.builder;
    const lifecycle = {
      idleTimeoutMs: ABANDONED_MS,
      onTimeout: "kill",
      maxLifetimeMs: request.timeoutMs + ABANDONED_MS,
      // Its disk may hold a registry's password.
      failedTtlMs: 0,
    } as const;
    const asked = { ...settings, isolation, lifecycle, env: {}, metadata: { ...metadata, [BUILD_LABEL]: buildId } };
    // Read again, since a build's last sandbox may start hours after the request did.
    const account = await services.accounts.get(caller.org.id);
    const { spec } = await createSandbox(services, { ...caller, account }, asked, resolved);
    return new Builder(services, caller, spec.id);
  }

  /** With its parents and the organization's cache of layers. While another build has that, it goes without. */
  static async forDockerfile(
    services: CreateServices,
    caller: Tenant,
    { id, request, parents }: { id: string; request: BuildRequest; parents: string[] },
    say: (text: string) => void,
  ): Promise<Builder> {
    if (parents.length >= LIMITS.maxSandboxVolumes)
      throw new ServiceError(
        "build_failed",
        `A Dockerfile may name ${LIMITS.maxSandboxVolumes - 1} images of kilnbox.local. Name fewer.`,
      );
    const mounts = parents.map(
      (image, index): Mount => ({
        id: newId("v"),
        name: image,
        image,
        path: `/parents/${index}`,
        readOnly: true,
        sizeGb: PARENT_GB,
      }),
    );
    const isolation = TIERS[request.builder.isolation ?? BUILDER_TIER].withOwnKernel;
    const start = (more: Partial<Resolved>): Promise<Builder> =>
      Builder.start(
        services,
        caller,
        id,
        { ...request, builder: { ...request.builder, isolation } },
        { image: "builder", mounts, need: "A build from a Dockerfile", ...more },
      );
    if (request.cache === false) return start({});

    const orgId = caller.org.id;
    await services.volumes.add({ id: derivedId("v", orgId, CACHE_NAME), orgId, name: CACHE_NAME, sizeGb: CACHE_GB });
    const near = answered(await services.volumes.find(orgId, CACHE_NAME));
    try {
      await whenSaved(services, caller, near);
      return await start({ near, mounts: [...mounts, mountOf(near, "/var/lib/containers", false)] });
    } catch (error) {
      if (!hasCode(error, "volume_busy", "volume_not_found", "not_ready")) throw error;
      say("Another build has the cache, so this one goes without.\n");
      return start({});
    }
  }

  write(path: string, content: string | AsyncIterable<Buffer>): Promise<void> {
    return writeFile(this.#session, { path }, typeof content === "string" ? [Buffer.from(content)] : content);
  }

  /** Its first mebibyte. */
  async read(path: string): Promise<string> {
    return (await readBytes(this.#session, { path }, { start: 0, length: MAX_READ_BYTES })).toString().trim();
  }

  /** Whether it succeeded. Its output comes a line at a time, or in pieces if a line is very long. */
  async run(argv: string[], onLine: (line: string) => void): Promise<boolean> {
    const { id } = await startProcess(this.#session, {
      argv: ["bash", "-c", 'exec "$@" 2>&1', "bash", ...argv],
      env: {},
      stdin: "",
      encoding: "utf8",
      backpressure: true,
    });
    const decoder = new TextDecoder();
    let [rest, succeeded] = ["", false];
    for await (const event of streamOutput(this.#session, id)) {
      if (event.type === "end") succeeded = event.process.exit?.exitCode === 0;
      if (event.type !== "stdout" && event.type !== "stderr") continue;
      const lines = (rest + decoder.decode(event.data, { stream: true })).split(/(?<=\n)/);
      const last = lines.at(-1) ?? "";
      rest = last.endsWith("\n") || last.length > MAX_LINE_LENGTH ? "" : (lines.pop() ?? "");
      for (const line of lines) onLine(line);
    }
    if (rest) onLine(rest);
    return succeeded;
  }

  async storeImage(
    request: Omit<StoreImageRequest, "sandbox">,
    onProgress: (progress: ImageProgress) => void,
  ): Promise<StoredImage> {
    const { node, sandbox, options } = await reach(this.#session);
    let result: StoredImage | undefined;
    for await (const { progress, stored } of node.storeImage({ sandbox, ...request }, options)) {
      if (progress) onProgress(progress);
      result = stored;
    }
    return answered(result);
  }

  /** Notes in the cache which image a Dockerfile's result became. The script has left a symlink to the place. */
  remember(imageId: string): Promise<void> {
    return this.write("/work/out/remember", imageId);
  }

  /** Gives its size. */
  async saveImage(request: Omit<SaveImageRequest, "sandbox">): Promise<number> {
    const { node, sandbox, options } = await reach(this.#session);
    return (await node.saveImage({ sandbox, ...request }, options)).sizeBytes;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { sandboxId } = this.#session;
    // The build's own signal has aborted if it was cancelled.
    const caller = { ...this.#session.caller, signal: AbortSignal.timeout(REMOVE_TIMEOUT_MS) };
    await findSandbox(this.#services, caller, sandboxId)
      .then((entry) => deleteSandbox(this.#services, caller, entry))
      .catch((err: unknown) => this.#services.log.warn({ err, sandboxId }, "a builder is left to end by itself"));
  }
}
