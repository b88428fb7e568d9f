import { type Account, type Database, LabelLimits, Organizations } from "@kilnbox/database";
import type { Directory } from "@kilnbox/directory";
import { ServiceError } from "@kilnbox/errors";
import { describeShare, Id } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import { LRUCache } from "lru-cache";
import { readCache } from "./read-cache.ts";

const MAX_AGE_MS = 900;
const MAX_ACCOUNTS = 10_000;
const RATES = { maxRequestsPerMinute: "requests", maxCreatesPerMinute: "creates" } as const;

export const noSuchOrganization = (): ServiceError =>
  new ServiceError("not_found", "There is no organization with that id. List them to see which there are.");

/** What each organization is allowed, at most a second behind SQL. */
export class Accounts {
  readonly organizations: Organizations;
  readonly labelLimits: LabelLimits;
  readonly #directory: Directory;
  /** An organization's limits on labels are read again only when its revision has changed. */
  readonly #lastRead = new LRUCache<string, Account>({ max: MAX_ACCOUNTS });
  readonly #cache = readCache(MAX_AGE_MS, async (id) => {
    const org = Id.safeParse(id).success ? await this.organizations.get(id) : undefined;
    if (!org) throw noSuchOrganization();
    const last = this.#lastRead.get(id);
    const account = last?.org.revision === org.revision ? last : await this.labelLimits.accountOf(org);
    this.#lastRead.set(id, account);
    return account;
  });

  constructor(db: Database, directory: Directory) {
    this.organizations = new Organizations(db);
    this.labelLimits = new LabelLimits(db);
    this.#directory = directory;
  }

  get(orgId: string): Promise<Account> {
    return this.#cache.memo(orgId);
  }

  /** Every credential is checked by this, when it is shown and for as long as a call with it lasts. */
  readonly requireActive = async (orgId: string): Promise<void> => requireActive(await this.get(orgId));

  /** For a change by the operator. */
  async getUndeleted(orgId: string): Promise<Account> {
    const account = await this.get(orgId);
    if (!account.org.deletedAt) return account;
    throw new ServiceError(
      "not_found",
      "That organization has been deleted. Its usage and invoices can still be read.",
    );
  }

  changed(): void {
    this.#cache.clear();
  }

  /** Redis is asked only for an organization that has this limit. */
  async requireRate({ org }: Account, limit: keyof typeof RATES, count: number, trace: Trace): Promise<void> {
    const [perMinute, name] = [org.limits[limit], RATES[limit]];
    if (perMinute === undefined) return;
    const allowed = `Your organization may make ${perMinute} ${name} a minute.`;
    if (count > perMinute) throw new ServiceError("quota_exceeded", `${allowed} Ask for fewer at once.`);
    const retryAfterMs = await this.#directory.quotas.take({ orgId: org.id, name, perMinute, count }, trace);
    if (retryAfterMs > 0)
      throw new ServiceError("rate_limited", `${allowed} Retry in ${Math.ceil(retryAfterMs / 1000)} s.`, {
        retryAfterMs,
      });
  }
}

function requireActive({ org }: Account): void {
  if (org.deletedAt) throw new ServiceError("unauthenticated", "This organization has been deleted.");
  if (org.suspended)
    throw new ServiceError("organization_suspended", "This organization is suspended. Ask the cluster's operator.");
}

export function requireCredit(account: Account): void {
  requireActive(account);
  if (account.org.creditExhausted)
    throw new ServiceError(
      "credit_exhausted",
      "Your organization is prepaid, and has no credit left. Top it up to carry on.",
    );
}

export function requireBudget(account: Account, labels: Record<string, string>): void {
  requireCredit(account);
  const reached = account.spendLimitReached(labels);
  if (!reached) return;
  throw new ServiceError(
    "spend_limit_reached",
    `${describeShare(reached.share)} has reached its limit of ${reached.maxSpend} ${account.org.currency} for this month. Have maxSpend raised, or wait for the next.`,
  );
}
