import { type CallOptions, type ConnectionOptions, collect, Http, newIdempotencyKey, segment } from "./http.ts";
import type { NewKey, NodeInfo, Organization } from "./types.ts";

/** The operator's calls. Their key defaults to KILNBOX_ADMIN_KEY. */
export class Admin {
  readonly #http: Http;

  constructor(options: ConnectionOptions = {}) {
    this.#http = Http.withKey(options, "KILNBOX_ADMIN_KEY");
  }

  /** @example const acme = await admin.createOrganization({ name: "acme", maxSandboxes: 50 }); */
  createOrganization({
    signal,
    ...json
  }: { name: string; maxSandboxes?: number | null } & CallOptions): Promise<Organization> {
    return this.#http.json({ method: "POST", path: "/admin/orgs", json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /** @example const names = (await admin.organizations()).map(({ name }) => name); */
  organizations({ signal }: CallOptions = {}): Promise<Organization[]> {
    return collect(this.#http.pages({ method: "GET", path: "/admin/orgs", signal }));
  }

  /**
   * The secret can't be read again later.
   *
   * @example const { secret } = await admin.createKey(acme.id, { name: "ci" });
   */
  createKey(orgId: string, { signal, ...json }: { name?: string } & CallOptions = {}): Promise<NewKey> {
    const path = `/admin/orgs/${segment(orgId)}/keys`;
    return this.#http.json({ method: "POST", path, json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /**
   * URLs that the old key signed stay valid.
   *
   * @example await admin.rotateSigningKey();
   */
  rotateSigningKey({ signal }: CallOptions = {}): Promise<{ id: string; createdAt: string }> {
    return this.#http.json({
      method: "POST",
      path: "/admin/signing-keys",
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }

  /** @example const silent = (await admin.nodes()).filter(({ state }) => state === "silent"); */
  nodes({ signal }: CallOptions = {}): Promise<NodeInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/admin/nodes", signal }));
  }
}
