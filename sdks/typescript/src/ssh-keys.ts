import { type CallOptions, type ConnectionOptions, collect, Http, newIdempotencyKey, segment } from "./http.ts";
import type { Schema } from "./wire.ts";

export type SshKeyInfo = Schema<"SshKey">;
export type SshServerInfo = Schema<"SshServer">;

export interface SshKeySettings {
  name?: string;
  /** The client addresses and ranges that may use it. */
  allowFrom?: string[];
  expiresAt?: Date | string;
}

/** The public keys whose holders may open SSH to any of an organization's sandboxes, as `ssh SANDBOX@HOST`. */
export class SshKeys {
  readonly #http: Http;

  constructor(options: ConnectionOptions = {}) {
    this.#http = Http.withKey(options);
  }

  /** @example await new SshKeys().add(await readFile("id_ed25519.pub", "utf8"), { name: "laptop" }); */
  add(publicKey: string, { signal, ...settings }: SshKeySettings & CallOptions = {}): Promise<SshKeyInfo> {
    const json = { publicKey, ...settings };
    return this.#http.json({ method: "POST", path: "/ssh-keys", json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /** @example const prints = (await new SshKeys().list()).map(({ fingerprint }) => fingerprint); */
  list({ signal }: CallOptions = {}): Promise<SshKeyInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/ssh-keys", signal }));
  }

  /**
   * Also cuts the connections that it opened.
   *
   * @example await new SshKeys().delete(id);
   */
  delete(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `/ssh-keys/${segment(id)}`, signal });
  }

  /** @example const { host, port, hostKey } = await new SshKeys().server(); */
  server({ signal }: CallOptions = {}): Promise<SshServerInfo> {
    return this.#http.json({ method: "GET", path: "/ssh", signal });
  }
}
