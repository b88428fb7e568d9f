import {
  type Call,
  type CallOptions,
  type ConnectionOptions,
  collect,
  Http,
  newIdempotencyKey,
  segment,
} from "./http.ts";
import type { ClusterInfo, SandboxFilter, SandboxInfo, SandboxSettings, SignedUrl } from "./types.ts";
import { Workspace } from "./workspace.ts";

type Options = ConnectionOptions & CallOptions;

const pathOf = (id: string): string => `/sandboxes/${segment(id)}`;

function filtered(
  method: Call["method"],
  { url, apiKey, headers, signal, metadata = {}, ...rest }: SandboxFilter & Options,
): [Http, Call] {
  // Spelled out even if undefined, since dropping a label would widen a bulk delete.
  const labels = Object.fromEntries(Object.entries(metadata).map(([key, value]) => [`metadata.${key}`, String(value)]));
  return [
    Http.withKey({ url, apiKey, headers }),
    { method, path: "/sandboxes", query: { ...rest, ...labels }, signal },
  ];
}

export class Sandbox extends Workspace implements AsyncDisposable {
  /** As of its creation, or the last `refresh`. */
  info: SandboxInfo;
  /** Lasts an hour from its creation, and is known only to the handle that `create` gave. */
  readonly controlUrl: string | undefined;
  readonly #http: Http;

  private constructor(http: Http, { controlUrl, ...info }: SandboxInfo & { controlUrl?: string }) {
    super(http, pathOf(info.id), info.id);
    this.info = info;
    this.controlUrl = controlUrl;
    this.#http = http;
  }

  /**
   * Gives a running sandbox. With `await using`, it is killed at the end of the block.
   *
   * @example await using box = await Sandbox.create({ isolation: "hardened" });
   */
  static async create(options: SandboxSettings & Options & { idempotencyKey?: string } = {}): Promise<Sandbox> {
    const { url, apiKey, headers, signal, idempotencyKey = newIdempotencyKey(), ...json } = options;
    const http = Http.withKey({ url, apiKey, headers });
    return new Sandbox(http, await http.json({ method: "POST", path: "/sandboxes", json, idempotencyKey, signal }));
  }

  /** @example const box = await Sandbox.connect(id); */
  static async connect(id: string, options: Options = {}): Promise<Sandbox> {
    const http = Http.withKey(options);
    return new Sandbox(http, await http.json({ method: "GET", path: pathOf(id), signal: options.signal }));
  }

  /**
   * Newest first. Those that have ended are listed only when `state` asks for them.
   *
   * @example const mine = await Sandbox.list({ metadata: { user: "42" } });
   */
  static async list(options: SandboxFilter & Options = {}): Promise<SandboxInfo[]> {
    const [http, call] = filtered("GET", options);
    return collect(http.pages(call));
  }

  /**
   * Kills all that match the filter, which may not be empty.
   *
   * @example await Sandbox.killAll({ metadata: { run: "eval-7" } });
   */
  static async killAll(options: SandboxFilter & Options): Promise<void> {
    const [http, call] = filtered("DELETE", options);
    await http.empty(call);
  }

  /**
   * The cluster's version and limits, and what each tier would get.
   *
   * @example const { authority } = await Sandbox.clusterInfo();
   */
  static async clusterInfo(options: Options = {}): Promise<ClusterInfo> {
    return Http.withKey(options).json({ method: "GET", path: "/info", signal: options.signal });
  }

  /**
   * Needs no API key, so it suits a browser.
   *
   * @example const box = await Sandbox.fromControlUrl(url);
   */
  static async fromControlUrl(
    url: string,
    { headers, signal }: Pick<Options, "headers" | "signal"> = {},
  ): Promise<Workspace> {
    const http = Http.withControlUrl(url, headers);
    return new Workspace(
      http,
      "",
      (await http.json<{ sandboxId: string }>({ method: "GET", path: "", signal })).sandboxId,
    );
  }

  /**
   * Its holder can work in this sandbox and do nothing else, for an hour unless told otherwise.
   *
   * @example const { id, url } = await box.createControlUrl({ ttlMs: 600_000 });
   */
  createControlUrl({ signal, ...json }: CallOptions & { ttlMs?: number } = {}): Promise<SignedUrl> {
    return this.#http.json({
      method: "POST",
      path: `${pathOf(this.id)}/control-url`,
      json,
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }

  /** @example await box.revokeUrl(id); // "first" for the one that came with the sandbox */
  revokeUrl(urlId: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `${pathOf(this.id)}/urls/${segment(urlId)}`, signal });
  }

  /** @example const { state, reason } = await box.refresh(); */
  async refresh({ signal }: CallOptions = {}): Promise<SandboxInfo> {
    this.info = await this.#http.json({ method: "GET", path: pathOf(this.id), signal });
    return this.info;
  }

  /**
   * Ends it and discards its disk. Safe to repeat.
   *
   * @example await box.kill();
   */
  kill({ signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: pathOf(this.id), signal });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.kill();
  }
}
