import { type CallOptions, type ConnectionOptions, collect, Http, newIdempotencyKey, segment } from "./http.ts";
import type { Schema } from "./wire.ts";

export type SecretInfo = Schema<"Secret">;

/** An organization's secrets. A sandbox that names one has it added to its HTTPS requests, and never sees it. */
export class Secrets {
  readonly #http: Http;

  constructor(options: ConnectionOptions = {}) {
    this.#http = Http.withKey(options);
  }

  /**
   * Stores or replaces one. `value` is the whole of the header, which is `Authorization` unless given.
   *
   * @example await new Secrets().set("model", { value: `Bearer ${key}`, hosts: ["api.example.com"] });
   */
  set(
    name: string,
    { signal, ...json }: CallOptions & { value: string; hosts: string[]; header?: string },
  ): Promise<SecretInfo> {
    return this.#http.json({ method: "PUT", path: `/secrets/${segment(name)}`, json, signal });
  }

  /**
   * As `set`, but it refuses to replace one.
   *
   * @example await secrets.create("github", { value: `Bearer ${token}`, hosts: ["api.github.com"] });
   */
  create(
    name: string,
    { signal, ...rest }: CallOptions & { value: string; hosts: string[]; header?: string },
  ): Promise<SecretInfo> {
    const [json, idempotencyKey] = [{ name, ...rest }, newIdempotencyKey()];
    return this.#http.json({ method: "POST", path: "/secrets", json, idempotencyKey, signal });
  }

  /** @example const { hosts } = await secrets.get("github"); */
  get(name: string, { signal }: CallOptions = {}): Promise<SecretInfo> {
    return this.#http.json({ method: "GET", path: `/secrets/${segment(name)}`, signal });
  }

  /** @example const names = (await new Secrets().list()).map(({ name }) => name); */
  list({ signal }: CallOptions = {}): Promise<SecretInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/secrets", signal }));
  }

  /** @example await new Secrets().delete("model"); */
  delete(name: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `/secrets/${segment(name)}`, signal });
  }
}
