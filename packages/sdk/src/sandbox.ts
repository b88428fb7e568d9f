import { Commands } from "./commands.ts";
import { Files } from "./files.ts";
import { type Call, type CallOptions, type ConnectionOptions, collect, Http, newIdempotencyKey } from "./http.ts";
import type { ClusterInfo, SandboxFilter, SandboxInfo, SandboxSettings } from "./types.ts";

type Options = ConnectionOptions & CallOptions;

const pathOf = (id: string): string => `/sandboxes/${encodeURIComponent(id)}`;

function filtered(
  method: Call["method"],
  { url, apiKey, headers, signal, metadata = {}, ...rest }: SandboxFilter & Options,
): [Http, Call] {
  // Spelled out even if undefined, since dropping a label would widen a bulk delete.
  const labels = Object.fromEntries(Object.entries(metadata).map(([key, value]) => [`metadata.${key}`, String(value)]));
  return [new Http({ url, apiKey, headers }), { method, path: "/sandboxes", query: { ...rest, ...labels }, signal }];
}

export class Sandbox implements AsyncDisposable {
  readonly id: string;
  /** As of its creation, or the last `refresh`. */
  info: SandboxInfo;
  readonly commands: Commands;
  readonly files: Files;
  readonly #http: Http;

  private constructor(http: Http, info: SandboxInfo) {
    this.id = info.id;
    this.info = info;
    this.commands = new Commands(http, pathOf(info.id));
    this.files = new Files(http, pathOf(info.id));
    this.#http = http;
  }

  /**
   * Gives a running sandbox. With `await using`, it is killed at the end of the block.
   *
   * @example await using box = await Sandbox.create({ isolation: "hardened" });
   */
  static async create(options: SandboxSettings & Options & { idempotencyKey?: string } = {}): Promise<Sandbox> {
    const { url, apiKey, headers, signal, idempotencyKey = newIdempotencyKey(), ...json } = options;
    const http = new Http({ url, apiKey, headers });
    return new Sandbox(http, await http.json({ method: "POST", path: "/sandboxes", json, idempotencyKey, signal }));
  }

  /** @example const box = await Sandbox.connect(id); */
  static async connect(id: string, options: Options = {}): Promise<Sandbox> {
    const http = new Http(options);
    // With no id, the path would be that of the list.
    return new Sandbox(
      http,
      await http.json({ method: "GET", path: pathOf(/\w/.test(id) ? id : "-"), signal: options.signal }),
    );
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
    return new Http(options).json({ method: "GET", path: "/info", signal: options.signal });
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
