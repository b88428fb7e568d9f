import type {
  AuditEntry,
  AuditFilter,
  ConsoleLink,
  Credits,
  ExportFormat,
  Instant,
  Invoice,
  KeyInfo,
  KeySettings,
  LabelLimit,
  LifecycleEvent,
  NewKey,
  Plan,
  Quota,
  QuotaStanding,
  Usage,
  UsageDimension,
  UsageFilter,
  Webhook,
} from "./account-types.ts";
import { connectionFailed } from "./error.ts";
import {
  type CallOptions,
  type ConnectionOptions,
  collect,
  Http,
  newIdempotencyKey,
  queryOf,
  segment,
} from "./http.ts";
import { Retry } from "./retry.ts";
import { serverEvents } from "./server-events.ts";
import type { SandboxMetrics } from "./types.ts";

type Which = { label: string; value?: string };

/** An organization's usage, keys, limits, events and audit log. `Admin.account` gives the operator one for any organization. */
export class Account {
  readonly #http: Http;

  constructor(options: ConnectionOptions | Http = {}) {
    this.#http = options instanceof Http ? options : Http.withKey(options);
  }

  /** @example const { items } = await account.usage({ from: "2030-01-01", groupBy: ["metadata.customer"] }); */
  usage({
    signal,
    groupBy = [],
    ...filter
  }: UsageFilter & CallOptions & { groupBy?: UsageDimension[] } = {}): Promise<Usage> {
    return this.#http.json({
      method: "GET",
      path: "/usage",
      query: { ...queryOf(filter), groupBy: groupBy.join(",") || undefined },
      signal,
    });
  }

  /**
   * An export that is cut short fails its stream, and never just ends.
   *
   * @example const csv = await new Response(await account.exportUsage({ format: "focus" })).text();
   */
  exportUsage({
    signal,
    ...filter
  }: UsageFilter & CallOptions & { format?: ExportFormat } = {}): Promise<ReadableStream<Uint8Array>> {
    return this.#http.call(
      { method: "GET", path: "/usage/export", query: queryOf(filter), signal },
      async ({ body }) => body ?? new Blob([]).stream(),
    );
  }

  /**
   * What each running sandbox uses now.
   *
   * @example const busy = (await account.metrics()).filter(({ cpuUsed }) => cpuUsed > 0.5);
   */
  metrics({ signal, ...filter }: CallOptions & { metadata?: Record<string, string> } = {}): Promise<SandboxMetrics[]> {
    return collect(this.#http.pages({ method: "GET", path: "/metrics", query: queryOf(filter), signal }));
  }

  /** @example const { rates } = (await account.plans()).at(-1); */
  plans({ signal }: CallOptions = {}): Promise<Plan[]> {
    return collect(this.#http.pages({ method: "GET", path: "/plans", signal }));
  }

  /**
   * A link that signs in to the console once, with this key's rights.
   *
   * @example console.log((await account.consoleLink()).url);
   */
  consoleLink({ signal }: CallOptions = {}): Promise<ConsoleLink> {
    return this.#http.json({ method: "POST", path: "/console/links", repeatable: true, signal });
  }

  /** @example const { balance, currency } = await account.credits(); */
  credits({ signal }: CallOptions = {}): Promise<Credits> {
    return this.#http.json({ method: "GET", path: "/credits", signal });
  }

  /** @example const [thisMonth, lastMonth] = await account.invoices(); */
  invoices({ signal }: CallOptions = {}): Promise<Invoice[]> {
    return collect(this.#http.pages({ method: "GET", path: "/invoices", signal }));
  }

  /** @example const { total, groups } = await account.invoice("2030-01", { label: "customer" }); */
  invoice(month: string, { signal, label }: CallOptions & { label?: string } = {}): Promise<Invoice> {
    return this.#http.json({ method: "GET", path: `/invoices/${segment(month)}`, query: { label }, signal });
  }

  /** @example await writeFile("invoice.html", await account.exportInvoice("2030-01", { format: "html" })); */
  exportInvoice(
    month: string,
    { signal, ...query }: CallOptions & { format?: "csv" | "html"; label?: string } = {},
  ): Promise<Uint8Array> {
    return this.#http.call(
      { method: "GET", path: `/invoices/${segment(month)}/export`, query, signal },
      async (response) => new Uint8Array(await response.arrayBuffer()),
    );
  }

  /**
   * The secret can't be read again later.
   *
   * @example const { secret } = await account.createKey({ name: "dashboard", scopes: ["usage:read"] });
   */
  createKey({ signal, ...json }: KeySettings & CallOptions = {}): Promise<NewKey> {
    return this.#http.json({ method: "POST", path: "/keys", json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /** @example const unused = (await account.keys()).filter(({ lastUsedAt }) => !lastUsedAt); */
  keys({ signal }: CallOptions = {}): Promise<KeyInfo[]> {
    return collect(this.#http.pages({ method: "GET", path: "/keys", signal }));
  }

  /**
   * With `cascade`, also revokes the keys that came from it, and the URLs and SSH keys that any of them made.
   *
   * @example await account.revokeKey(id, { cascade: true });
   */
  revokeKey(id: string, { signal, cascade }: CallOptions & { cascade?: boolean } = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `/keys/${segment(id)}`, query: { cascade }, signal });
  }

  /**
   * Replaces the limits of one value of a label, or with no value, those of each value that has none of its own.
   *
   * @example await account.setLimit({ label: "customer", maxSandboxes: 5, maxSpend: "20" });
   */
  setLimit({ signal, label, value, ...json }: Which & Partial<Quota> & CallOptions): Promise<LabelLimit> {
    return this.#http.json({ method: "PUT", path: "/limits", query: { label, value }, json, signal });
  }

  /** @example const limits = await account.limits(); */
  limits({ signal }: CallOptions = {}): Promise<LabelLimit[]> {
    return collect(this.#http.pages({ method: "GET", path: "/limits", signal }));
  }

  /** @example await account.deleteLimit({ label: "customer", value: "42" }); */
  deleteLimit({ signal, ...query }: Which & CallOptions): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: "/limits", query, signal });
  }

  /** @example const { sandboxes, maxSandboxes } = await account.quota({ label: "customer", value: "42" }); */
  quota({ signal, ...query }: Partial<Which> & CallOptions = {}): Promise<QuotaStanding> {
    return this.#http.json({ method: "GET", path: "/quota", query, signal });
  }

  /**
   * New events, or those after a `cursor` that one came with; 0 is all that are kept. It carries on across a lost connection.
   *
   * @example for await (const { type, sandboxId } of account.events()) console.log(type, sandboxId);
   */
  async *events({
    signal,
    after,
    follow = true,
    ...filter
  }: Pick<UsageFilter, "sandboxId" | "metadata"> &
    CallOptions & { after?: number; follow?: boolean } = {}): AsyncGenerator<LifecycleEvent & { cursor: number }> {
    let cursor = after;
    for (const retry = new Retry(signal); ; ) {
      try {
        const query = { ...queryOf(filter), after: cursor, follow };
        for await (const { event, id, data } of serverEvents(this.#http, {
          method: "GET",
          path: "/events",
          query,
          signal,
        })) {
          cursor = Number(id);
          if (event === "attached") continue;
          retry.progressed();
          yield { ...JSON.parse(data), cursor };
        }
        if (!follow) return;
        throw connectionFailed("The stream of events ended");
      } catch (error) {
        await retry.after(error);
      }
    }
  }

  /**
   * The secret, which deliveries are signed with, can't be read again later.
   *
   * @example const { secret } = await account.createWebhook({ url: "https://example.com/kilnbox" });
   */
  createWebhook({
    signal,
    ...json
  }: CallOptions & { url: string; types?: LifecycleEvent["type"][] }): Promise<Webhook & { secret: string }> {
    return this.#http.json({ method: "POST", path: "/webhooks", json, idempotencyKey: newIdempotencyKey(), signal });
  }

  /** @example const failing = (await account.webhooks()).filter(({ lastError }) => lastError); */
  webhooks({ signal }: CallOptions = {}): Promise<Webhook[]> {
    return collect(this.#http.pages({ method: "GET", path: "/webhooks", signal }));
  }

  /**
   * Has an event of the type `webhook.test` posted, and gives its id.
   *
   * @example await account.testWebhook(id);
   */
  async testWebhook(id: string, { signal }: CallOptions = {}): Promise<string> {
    const path = `/webhooks/${segment(id)}/test`;
    return (
      await this.#http.json<{ eventId: string }>({ method: "POST", path, idempotencyKey: newIdempotencyKey(), signal })
    ).eventId;
  }

  /**
   * Has past events posted again, and gives how many.
   *
   * @example await account.resendToWebhook(id, { from: outageBegan });
   */
  async resendToWebhook(
    id: string,
    { signal, ...json }: CallOptions & { from?: Instant; to?: Instant; eventIds?: string[] },
  ): Promise<number> {
    const path = `/webhooks/${segment(id)}/resend`;
    return (await this.#http.json<{ count: number }>({ method: "POST", path, json, repeatable: true, signal })).count;
  }

  /** @example await account.deleteWebhook(id); */
  deleteWebhook(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.#http.empty({ method: "DELETE", path: `/webhooks/${segment(id)}`, signal });
  }

  /**
   * Newest first.
   *
   * @example for await (const { at, actor, action } of account.audit({ target: box.id })) console.log(at, actor.id, action);
   */
  audit({ signal, ...filter }: AuditFilter & CallOptions = {}): AsyncGenerator<AuditEntry> {
    return this.#http.pages({ method: "GET", path: "/audit", query: queryOf(filter), signal });
  }
}
