import { connectionFailed, KilnboxError } from "./error.ts";
import type { FileContent } from "./files.ts";
import { type CallOptions, type ConnectionOptions, collect, Http, newIdempotencyKey, segment } from "./http.ts";
import type { BuildInfo, BuildOptions, ImageInfo, ImageOptions, ImportOptions, LogOptions } from "./image-types.ts";
import { Retry } from "./retry.ts";
import { serverEvents } from "./server-events.ts";
import type { Schema } from "./wire.ts";

const pathOf = (name: string): string => `/images/${segment(name)}`;
const buildPath = (id: string): string => `/builds/${segment(id)}`;

/** How long an aborted call goes on trying to cancel its build. */
const CANCEL_TIMEOUT_MS = 10_000;

/** A signal that aborts CANCEL_TIMEOUT_MS after the given one, unless it is released first. */
function withTimeToCancel(signal: AbortSignal | undefined): { signal: AbortSignal; release(): void } {
  const later = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const start = (): void => {
    timer = setTimeout(() => later.abort(signal?.reason), CANCEL_TIMEOUT_MS);
  };
  signal?.addEventListener("abort", start, { once: true });
  return {
    signal: later.signal,
    release() {
      signal?.removeEventListener("abort", start);
      clearTimeout(timer);
    },
  };
}

/** Its code is `build_failed`. */
export class BuildError extends KilnboxError {
  readonly build: BuildInfo;

  constructor(build: BuildInfo) {
    super({ code: "build_failed", detail: build.error ?? "The build failed." });
    this.build = build;
  }
}

/** An organization's images. `Sandbox.create({ image })` starts from one. */
export class Images {
  readonly #http: Http;

  constructor(options: ConnectionOptions = {}) {
    this.#http = Http.withKey(options);
  }

  /** @example await new Images().import({ name: "app", reference: "registry.example.com/team/app:1.2" }); */
  import(options: ImportOptions): Promise<ImageInfo> {
    const { archive, ...rest }: ImageOptions & { archive?: FileContent } = options;
    return this.#make(rest, archive);
  }

  /** @example await new Images().build({ name: "tools", dockerfile: "FROM kilnbox.local/base\nRUN pip install rich" }); */
  build({ context, ...rest }: BuildOptions): Promise<ImageInfo> {
    return this.#make(rest, context);
  }

  /**
   * Starts an import by reference, or a build with no context, and doesn't wait for it.
   *
   * @example const { id } = await new Images().startBuild({ name: "app", reference: "registry.example.com/app" });
   */
  startBuild({ signal, ...json }: Omit<Schema<"CreateBuild">, "upload"> & CallOptions): Promise<BuildInfo> {
    return this.#http.json({ method: "POST", path: "/builds", json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /** @example const names = (await new Images().list()).map(({ name }) => name); */
  list({ signal }: CallOptions = {}): Promise<ImageInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/images", signal }));
  }

  /** @example const { digest } = await new Images().get("app"); */
  get(name: string, { signal }: CallOptions = {}): Promise<ImageInfo> {
    return this.#http.json({ method: "GET", path: pathOf(name), signal });
  }

  /** @example await new Images().tag("app", "app:stable"); */
  tag(image: string, name: string, { signal }: CallOptions = {}): Promise<ImageInfo> {
    return this.#http.json({ method: "PUT", path: pathOf(name), json: { image }, signal });
  }

  /**
   * Removes the name. Sandboxes that have the image keep it.
   *
   * @example await new Images().delete("app:stable");
   */
  delete(name: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: pathOf(name), signal });
  }

  /** @example const [latest] = await new Images().builds(); */
  builds({ signal }: CallOptions = {}): Promise<BuildInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/builds", signal }));
  }

  /** @example const { state } = await images.getBuild(id); */
  getBuild(id: string, { signal }: CallOptions = {}): Promise<BuildInfo> {
    return this.#http.json({ method: "GET", path: buildPath(id), signal });
  }

  /**
   * Gives a build's whole log, and waits for its end.
   *
   * @example const { state } = await new Images().followBuild(id, { onLog: console.log });
   */
  async followBuild(id: string, { signal, onLog }: LogOptions = {}): Promise<BuildInfo> {
    for (let offset = "0", retry = new Retry(signal); ; ) {
      try {
        for await (const item of serverEvents(this.#http, {
          method: "GET",
          path: `${buildPath(id)}/log`,
          query: { offset },
          signal,
        })) {
          retry.progressed();
          if (item.event === "end") return JSON.parse(item.data);
          if (item.event !== "log") continue;
          offset = item.id;
          onLog?.(JSON.parse(item.data).text);
        }
        throw connectionFailed("The build's log was cut");
      } catch (error) {
        await retry.after(error);
      }
    }
  }

  /** @example await new Images().cancelBuild(id); */
  cancelBuild(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: buildPath(id), signal });
  }

  /** @example await new Images().clearCache(); */
  clearCache({ signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: "/build-cache", signal });
  }

  async #make({ signal, onLog, ...settings }: ImageOptions, body: FileContent | undefined): Promise<ImageInfo> {
    signal?.throwIfAborted();
    const json = { ...settings, upload: body !== undefined };
    // Cancelling takes the build's id, so an abort first waits for the answer that has the id.
    const grace = withTimeToCancel(signal);
    let id: string | undefined;
    try {
      ({ id } = await this.#http.json<BuildInfo>({
        method: "POST",
        path: "/builds",
        json,
        idempotencyKey: newIdempotencyKey(),
        signal: grace.signal,
      }));
      signal?.throwIfAborted();
      if (json.upload)
        await (await this.#http.send({ method: "PUT", path: `${buildPath(id)}/upload`, body, signal })).arrayBuffer();
      const build = await this.followBuild(id, { signal, onLog });
      if (!build.imageId) throw new BuildError(build);
      return await this.get(`${build.name}@${build.imageId}`, { signal });
    } catch (error) {
      if (id && !(error instanceof BuildError)) await this.cancelBuild(id, { signal: grace.signal }).catch(() => {});
      throw error;
    } finally {
      grace.release();
    }
  }
}
