import { Account } from "./account.ts";
import type { Usage, UsageAmounts, UsageFilter } from "./account-types.ts";
import { Browser } from "./browser.ts";
import { KilnboxError } from "./error.ts";
import {
  type Call,
  type CallOptions,
  type ConnectionOptions,
  collect,
  Http,
  newIdempotencyKey,
  queryOf,
  segment,
} from "./http.ts";
import type {
  ChildSettings,
  ClusterInfo,
  Egress,
  Metrics,
  MetricsSample,
  Refusal,
  Resources,
  SandboxChanges,
  SandboxFilter,
  SandboxInfo,
  SandboxSettings,
  SignedUrl,
  SnapshotInfo,
  SshAccess,
  TcpAddress,
  UrlTerms,
} from "./types.ts";
import { Workspace } from "./workspace.ts";

type Options = ConnectionOptions & CallOptions;

const pathOf = (id: string): string => `/sandboxes/${segment(id)}`;

function filtered(
  method: Call["method"],
  { url, apiKey, headers, signal, ...filter }: SandboxFilter & Options,
): [Http, Call] {
  return [Http.withKey({ url, apiKey, headers }), { method, path: "/sandboxes", query: queryOf(filter), signal }];
}

export class Sandbox extends Workspace implements AsyncDisposable {
  /** As of the last call that changed it, or the last `refresh`. */
  info: SandboxInfo;
  /** Lasts an hour from its creation, and is known only to the handle that made it. */
  readonly controlUrl: string | undefined;
  readonly browser: Browser;
  readonly #http: Http;

  private constructor(http: Http, { controlUrl, ...info }: SandboxInfo & { controlUrl?: string }) {
    super(http, pathOf(info.id), info.id);
    this.info = info;
    this.controlUrl = controlUrl;
    this.browser = new Browser(http, pathOf(info.id), this.files);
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

  /**
   * The sandbox with this name, which may be paused. The other settings apply only if it has to be created. Of many callers
   * at once, one creates it.
   *
   * @example const box = await Sandbox.getOrCreate({ name: `user-${id}` });
   */
  static async getOrCreate(
    options: SandboxSettings & Options & { name: string },
  ): Promise<Sandbox & { created: boolean }> {
    const { url, apiKey, headers, signal, ...json } = options;
    const http = Http.withKey({ url, apiKey, headers });
    const call = { method: "POST", path: "/sandboxes/get-or-create", json, repeatable: true, signal } as const;
    const { created, ...info } = await http.json<SandboxInfo & { created: boolean }>(call);
    return Object.assign(new Sandbox(http, info), { created });
  }

  /**
   * By its id or its name.
   *
   * @example const box = await Sandbox.connect(id);
   */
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
    return collect(http.pages({ ...call, query: { ...call.query, limit: 1000 } }));
  }

  /**
   * Kills all that match the filter, which may not be empty, and says how many there were.
   *
   * @example await Sandbox.killAll({ metadata: { run: "eval-7" } });
   */
  static async killAll(options: SandboxFilter & Options): Promise<number> {
    const [http, call] = filtered("DELETE", options);
    return http.call(call, async ({ headers }) => Number(headers.get("kilnbox-deleted")));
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
  createControlUrl({ signal, ...json }: CallOptions & UrlTerms = {}): Promise<SignedUrl> {
    return this.#http.json({
      method: "POST",
      path: `${pathOf(this.id)}/control-url`,
      json,
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }

  /**
   * A URL for one port, which lasts an hour unless told otherwise.
   *
   * @example const { url } = await box.previewUrl(5173);
   */
  previewUrl(
    port: number,
    { signal, ...json }: CallOptions & UrlTerms & { wake?: boolean; hostHeader?: string } = {},
  ): Promise<SignedUrl & { token: string }> {
    return this.#http.json({
      method: "POST",
      path: `${pathOf(this.id)}/ports/${port}/url`,
      json,
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }

  /**
   * A public address for one port, for any protocol over TCP. It asks for no token, so give `allowFrom`.
   *
   * @example const { host, port } = await box.tcpAddress(5432, { allowFrom: ["203.0.113.7"] });
   */
  tcpAddress(port: number, { signal, ...json }: CallOptions & UrlTerms = {}): Promise<TcpAddress> {
    const path = `${pathOf(this.id)}/ports/${port}/tcp`;
    return this.#http.json({ method: "POST", path, json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /**
   * A user name with which any SSH client gets into this sandbox, with no key or password.
   *
   * @example const { command } = await box.ssh({ ttlMs: 600_000 });
   */
  ssh({ signal, ...json }: CallOptions & UrlTerms = {}): Promise<SshAccess> {
    const path = `${pathOf(this.id)}/ssh`;
    return this.#http.json({ method: "POST", path, json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /**
   * Lets anyone who has its address visit a port, with no token, or ends that.
   *
   * @example const { url } = await box.setPublic(8080, true);
   */
  setPublic(
    port: number,
    open: boolean,
    { signal }: CallOptions = {},
  ): Promise<{ port: number; public: boolean; url: string }> {
    return this.#http.json({ method: "PUT", path: `${pathOf(this.id)}/ports/${port}`, json: { public: open }, signal });
  }

  /**
   * Replaces what it may reach, and ends connections that are no longer allowed. Gives the rules as they were understood.
   *
   * @example await box.setEgress({ allow: ["example.com", "*.example.org:443"] });
   */
  async setEgress({ signal, ...json }: Egress & CallOptions): Promise<Egress> {
    const egress = await this.#http.json<Egress>({ method: "PUT", path: `${pathOf(this.id)}/egress`, json, signal });
    this.info = { ...this.info, egress };
    return egress;
  }

  /** @example const { allow } = await box.egress(); */
  egress({ signal }: CallOptions = {}): Promise<Egress> {
    return this.#http.json({ method: "GET", path: `${pathOf(this.id)}/egress`, signal });
  }

  /** @example const [{ target, reason }] = await box.refusals(); */
  refusals({ signal }: CallOptions = {}): Promise<Refusal[]> {
    return collect(this.#http.pages({ method: "GET", path: `${pathOf(this.id)}/egress/refusals`, signal }));
  }

  /** @example await box.revokeUrl(id); // "first" for the one that came with the sandbox */
  revokeUrl(urlId: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `${pathOf(this.id)}/urls/${segment(urlId)}`, signal });
  }

  /**
   * What it has used and cost, up to a second or two ago. It can still be read once the sandbox has ended.
   *
   * @example const { seconds, cost } = await box.usage();
   */
  async usage(
    window: Pick<UsageFilter, "from" | "to"> & CallOptions = {},
  ): Promise<UsageAmounts & Omit<Usage, "items">> {
    const { items, ...rest } = await new Account(this.#http).usage({ ...window, sandboxId: this.id });
    // With no groups, there is always one item.
    return { ...(items[0] as UsageAmounts), ...rest };
  }

  /**
   * Doesn't wake it.
   *
   * @example const { cpuUsed, memoryUsedBytes } = await box.metrics();
   */
  metrics({ signal }: CallOptions = {}): Promise<Metrics> {
    return this.#http.json({ method: "GET", path: `${pathOf(this.id)}/metrics`, signal });
  }

  /**
   * A sample for every 10 seconds of the last hour that it ran, oldest first.
   *
   * @example const peak = Math.max(...(await box.metricsHistory()).map(({ memoryUsedBytes }) => memoryUsedBytes));
   */
  metricsHistory({ signal }: CallOptions = {}): Promise<MetricsSample[]> {
    return collect(this.#http.pages({ method: "GET", path: `${pathOf(this.id)}/metrics/history`, signal }));
  }

  /** @example const { state, reason } = await box.refresh(); */
  refresh({ signal }: CallOptions = {}): Promise<SandboxInfo> {
    return this.#change({ method: "GET", path: "", signal });
  }

  /** @example await box.update({ lifecycle: { idleTimeoutMs: null } }); */
  update({ signal, ...json }: SandboxChanges & CallOptions): Promise<SandboxInfo> {
    return this.#change({ method: "PATCH", path: "", json, signal });
  }

  /**
   * Saves it and frees its CPU and memory. Any call into it wakes it. `memory: false` keeps the disk alone.
   *
   * @example await box.pause();
   */
  pause({ signal, ...json }: CallOptions & { memory?: boolean } = {}): Promise<SandboxInfo> {
    return this.#change({ method: "POST", path: "/pause", json, repeatable: true, signal });
  }

  /**
   * `memory: false` boots it from its disk, whatever else was kept.
   *
   * @example await box.resume();
   */
  resume({ signal, ...json }: CallOptions & { memory?: boolean } = {}): Promise<SandboxInfo> {
    return this.#change({ method: "POST", path: "/resume", json, repeatable: true, signal });
  }

  /**
   * Copies it, with its memory and processes, into new sandboxes: all of them, or none.
   *
   * @example const [a, b] = await box.fork({ count: 2 });
   */
  async fork({
    signal,
    ...json
  }: CallOptions & { count?: number; children?: ChildSettings[] } = {}): Promise<Sandbox[]> {
    const call = {
      method: "POST",
      path: `${pathOf(this.id)}/fork`,
      json,
      idempotencyKey: newIdempotencyKey(),
      signal,
    } as const;
    return (await this.#http.json<{ items: SandboxInfo[] }>(call)).items.map((info) => new Sandbox(this.#http, info));
  }

  /**
   * Saves it as it is now, and lets it carry on.
   *
   * @example await box.snapshot({ name: "prepared", poolSize: 4 });
   */
  snapshot({
    signal,
    ...json
  }: CallOptions & {
    name?: string;
    moveName?: boolean;
    poolSize?: number;
    memory?: boolean;
  } = {}): Promise<SnapshotInfo> {
    return this.#http.json({
      method: "POST",
      path: `${pathOf(this.id)}/snapshots`,
      json,
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }

  /**
   * Discards its memory and disk for a snapshot's. It keeps its id, settings and URLs.
   *
   * @example await box.revert("prepared");
   */
  revert(snapshot: string, { signal, memory }: CallOptions & { memory?: boolean } = {}): Promise<SandboxInfo> {
    return this.#change({
      method: "POST",
      path: "/revert",
      json: { snapshot, memory },
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }

  /**
   * Changes its size and leaves it running. A change that needs a boot from its disk fails with `restart_required`, unless
   * `restart` allows that.
   *
   * @example await box.resize({ memoryMb: 8192, restart: true });
   */
  resize({ signal, ...json }: Partial<Resources> & CallOptions & { restart?: boolean }): Promise<SandboxInfo> {
    return this.#change({ method: "POST", path: "/resize", json, repeatable: true, signal });
  }

  /**
   * Boots a failed sandbox from its disk, under its id. Give `name` if another sandbox has taken its own.
   *
   * @example if ((await box.refresh()).failure?.recoverableUntil) await box.recover();
   */
  recover({ signal, ...json }: CallOptions & { name?: string } = {}): Promise<SandboxInfo> {
    return this.#change({ method: "POST", path: "/recover", json, repeatable: true, signal });
  }

  async #change(call: Call): Promise<SandboxInfo> {
    this.info = await this.#http.json({ ...call, path: `${pathOf(this.id)}${call.path}` });
    return this.info;
  }

  /**
   * Ends it and discards its disk. Safe to repeat.
   *
   * @example await box.kill();
   */
  async kill({ signal }: CallOptions = {}): Promise<void> {
    try {
      await this.#http.empty({ method: "DELETE", path: pathOf(this.id), signal });
    } catch (error) {
      // It did exist, so it has ended, and the record of that has expired or was lost with Redis.
      if (!(error instanceof KilnboxError && error.code === "sandbox_not_found")) throw error;
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.kill();
  }
}
