import { Account } from "./account.ts";
import type {
  AuditEntry,
  AuditFilter,
  ConsoleLink,
  ConsoleSession,
  Credit,
  Instant,
  KeySettings,
  LedgerStatus,
  NewKey,
  Organization,
  OrganizationDefaults,
  OrganizationSettings,
  Plan,
  Prices,
  StoreEncryption,
} from "./account-types.ts";
import {
  type CallOptions,
  type ConnectionOptions,
  collect,
  Http,
  newIdempotencyKey,
  queryOf,
  segment,
} from "./http.ts";
import type { ImageInfo } from "./image-types.ts";
import type { NodeInfo, PoolInfo, PoolShape, SandboxFilter, SandboxInfo } from "./types.ts";

const orgPath = (id: string): string => `/admin/orgs/${segment(id)}`;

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
  }: { name: string; currency?: string; withDefaults?: boolean } & Partial<OrganizationSettings> &
    CallOptions): Promise<Organization> {
    return this.#http.json({ method: "POST", path: "/admin/orgs", json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /** @example const names = (await admin.organizations()).map(({ name }) => name); */
  organizations({ signal, deleted }: CallOptions & { deleted?: boolean } = {}): Promise<Organization[]> {
    return collect(this.#http.pages({ method: "GET", path: "/admin/orgs", query: { deleted }, signal }));
  }

  /** @example const { maxSpend } = await admin.organization(orgId); */
  organization(orgId: string, { signal }: CallOptions = {}): Promise<Organization> {
    return this.#http.json({ method: "GET", path: orgPath(orgId), signal });
  }

  /**
   * The secret can't be read again later.
   *
   * @example const { secret } = await admin.createKey(acme.id, { name: "ci" });
   */
  createKey(orgId: string, options: KeySettings & CallOptions = {}): Promise<NewKey> {
    return this.account(orgId).createKey(options);
  }

  /**
   * What is left out stays as it is, and null removes.
   *
   * @example await admin.updateOrganization(acme.id, { maxSpend: "500" });
   */
  updateOrganization(
    orgId: string,
    { signal, ...json }: Partial<OrganizationSettings> & CallOptions,
  ): Promise<Organization> {
    return this.#http.json({ method: "PATCH", path: orgPath(orgId), json, signal });
  }

  /**
   * Cuts it off at once. All that it has stored is gone, but for its ledger, once its `erasedAt` is set.
   *
   * @example await admin.deleteOrganization(acme.id);
   */
  deleteOrganization(orgId: string, { signal }: CallOptions = {}): Promise<Organization> {
    return this.#http.json({ method: "DELETE", path: orgPath(orgId), signal });
  }

  /** @example const running = await admin.sandboxes(acme.id, { state: "running" }); */
  sandboxes(orgId: string, { signal, ...filter }: SandboxFilter & CallOptions = {}): Promise<SandboxInfo[]> {
    return collect(
      this.#http.pages({ method: "GET", path: `${orgPath(orgId)}/sandboxes`, query: queryOf(filter), signal }),
    );
  }

  /**
   * A link that signs in to the console once, as the operator.
   *
   * @example console.log((await admin.consoleLink()).url);
   */
  consoleLink({ signal }: CallOptions = {}): Promise<ConsoleLink> {
    return this.#http.json({ method: "POST", path: "/admin/console/links", repeatable: true, signal });
  }

  /** @example const signedIn = (await admin.consoleSessions()).map(({ name }) => name); */
  consoleSessions({ signal }: CallOptions = {}): Promise<ConsoleSession[]> {
    return collect(this.#http.pages({ method: "GET", path: "/admin/console/sessions", signal }));
  }

  /** @example await admin.revokeConsoleSession(id); */
  revokeConsoleSession(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `/admin/console/sessions/${segment(id)}`, signal });
  }

  /** @example const { plan, credit } = await admin.organizationDefaults(); */
  organizationDefaults({ signal }: CallOptions = {}): Promise<OrganizationDefaults> {
    return this.#http.json({ method: "GET", path: "/admin/org-defaults", signal });
  }

  /**
   * Replaces what new organizations get.
   *
   * @example await admin.setOrganizationDefaults({ plan: { rates: { cpuHour: "0.02" } }, credit: { amount: "10" } });
   */
  setOrganizationDefaults({ signal, ...json }: OrganizationDefaults & CallOptions): Promise<OrganizationDefaults> {
    return this.#http.json({ method: "PUT", path: "/admin/org-defaults", json, signal });
  }

  /**
   * Give a payment's id as `idempotencyKey`, and that payment is credited once however often you call.
   *
   * @example await admin.grantCredit(acme.id, { amount: "25", note: "Top-up" });
   */
  grantCredit(
    orgId: string,
    {
      signal,
      idempotencyKey = newIdempotencyKey(),
      ...json
    }: CallOptions & { amount: string; expiresAt?: Instant; note?: string; idempotencyKey?: string },
  ): Promise<Credit> {
    return this.#http.json({ method: "POST", path: `${orgPath(orgId)}/credits`, json, idempotencyKey, signal });
  }

  /** @example await admin.withdrawCredit(acme.id, credit.id); */
  withdrawCredit(orgId: string, creditId: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `${orgPath(orgId)}/credits/${segment(creditId)}`, signal });
  }

  /** @example const { items } = await admin.account(acme.id).usage(); */
  account(orgId: string): Account {
    return new Account(this.#http.below(orgPath(orgId)));
  }

  /**
   * Sets its prices from now, or from a time to come.
   *
   * @example await admin.createPlan(acme.id, { rates: { cpuHour: "0.02" } });
   */
  createPlan(orgId: string, { signal, ...json }: CallOptions & Prices & { effectiveFrom?: Instant }): Promise<Plan> {
    return this.#http.json({
      method: "POST",
      path: `${orgPath(orgId)}/plans`,
      json,
      idempotencyKey: newIdempotencyKey(),
      signal,
    });
  }

  /** @example await admin.deletePlan(acme.id, next.id); // until it takes effect */
  deletePlan(orgId: string, planId: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `${orgPath(orgId)}/plans/${segment(planId)}`, signal });
  }

  /** @example const { reportedThrough, unsentToStripe } = await admin.ledger(); */
  ledger({ signal }: CallOptions = {}): Promise<LedgerStatus> {
    return this.#http.json({ method: "GET", path: "/admin/ledger", signal });
  }

  /**
   * Has periods sent to Stripe again: those with these ids, or else all that it refused. Gives how many there were.
   *
   * @example await admin.resendToStripe();
   */
  async resendToStripe({ ids, signal }: { ids?: string[] } & CallOptions = {}): Promise<number> {
    const path = "/admin/ledger/stripe/resend";
    return (await this.#http.json<{ count: number }>({ method: "POST", path, json: { ids }, signal })).count;
  }

  /**
   * Takes refused or unknown periods off the list without sending them, for when Stripe has them or you have billed them by hand.
   *
   * @example await admin.dismissStripePeriods([period.id]);
   */
  async dismissStripePeriods(ids: string[], { signal }: CallOptions = {}): Promise<number> {
    const path = "/admin/ledger/stripe/dismiss";
    return (await this.#http.json<{ count: number }>({ method: "POST", path, json: { ids }, signal })).count;
  }

  /** @example for await (const { orgId, action } of admin.audit()) console.log(orgId, action); */
  audit({ signal, ...filter }: AuditFilter & CallOptions = {}): AsyncGenerator<AuditEntry> {
    return this.#http.pages({ method: "GET", path: "/admin/audit", query: queryOf(filter), signal });
  }

  /**
   * Declares an unreachable node dead. What it had stored comes back on other nodes, and the rest is lost.
   *
   * @example await admin.forgetNode(id);
   */
  forgetNode(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `/admin/nodes/${segment(id)}`, signal });
  }

  /**
   * Ends a node's credentials for good, and declares it dead.
   *
   * @example await admin.revokeNode(id);
   */
  revokeNode(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "POST", path: `/admin/nodes/${segment(id)}/revoke`, repeatable: true, signal });
  }

  /**
   * Encrypts what an earlier release stored unencrypted. Call it until it is `done`.
   *
   * @example while (!(await admin.encryptStore()).done);
   */
  encryptStore({ signal }: CallOptions = {}): Promise<StoreEncryption> {
    return this.#http.json({ method: "POST", path: "/admin/store/encrypt", repeatable: true, signal });
  }

  /**
   * Replaces every organization's key for the store, or one's, and gives how many.
   *
   * @example await admin.rotateStoreKeys();
   */
  async rotateStoreKeys({ signal, ...json }: CallOptions & { orgId?: string } = {}): Promise<number> {
    const path = "/admin/store/rotate-keys";
    return (await this.#http.json<{ count: number }>({ method: "POST", path, json, repeatable: true, signal })).count;
  }

  /**
   * Puts all that SQL keeps sealed under the first sealing key, and gives how many values were under another.
   *
   * @example await admin.reseal();
   */
  async reseal({ signal }: CallOptions = {}): Promise<number> {
    return (
      await this.#http.json<{ count: number }>({ method: "POST", path: "/admin/reseal", repeatable: true, signal })
    ).count;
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

  /** @example const { url, token } = await admin.createJoinToken(); */
  createJoinToken({
    signal,
    ...json
  }: CallOptions & { ttlMs?: number } = {}): Promise<{ token: string; url: string; expiresAt: string }> {
    return this.#http.json({ method: "POST", path: "/admin/join-tokens", json, repeatable: true, signal });
  }

  /**
   * A draining node takes nothing new, and all that it has is moved away. This doesn't wait for that.
   *
   * @example await admin.setDraining(id, true);
   */
  setDraining(id: string, draining: boolean, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "PATCH", path: `/admin/nodes/${segment(id)}`, json: { draining }, signal });
  }

  /**
   * Lets every organization use one organization's image, as it is now.
   *
   * @example await admin.publishImage("tools", { orgId: acme.id, image: "tools:1.2" });
   */
  publishImage(name: string, { signal, ...json }: CallOptions & { orgId: string; image: string }): Promise<ImageInfo> {
    return this.#http.json({ method: "PUT", path: `/admin/images/${segment(name)}`, json, signal });
  }

  /** @example await admin.unpublishImage("tools"); */
  unpublishImage(name: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `/admin/images/${segment(name)}`, signal });
  }

  /** @example await admin.setPool({ image: "code-interpreter", memoryMb: 4096, min: 2, max: 20 }); */
  setPool({ signal, min, max, ...query }: PoolShape & CallOptions & { min: number; max?: number }): Promise<void> {
    return this.#http.empty({ method: "PUT", path: "/admin/pools", query, json: { min, max }, signal });
  }

  /**
   * Those that have been set. With `all`, also those of nodes' own flags.
   *
   * @example const short = (await admin.pools()).filter(({ ready, target }) => ready < target);
   */
  pools({ signal, all }: CallOptions & { all?: boolean } = {}): Promise<PoolInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/admin/pools", query: { all }, signal }));
  }

  /** @example await admin.deletePool({ image: "code-interpreter", memoryMb: 4096 }); */
  deletePool({ signal, ...query }: PoolShape & CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: "/admin/pools", query, signal });
  }

  /** @example const silent = (await admin.nodes()).filter(({ state }) => state === "silent"); */
  nodes({ signal }: CallOptions = {}): Promise<NodeInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/admin/nodes", signal }));
  }
}
