import { type Organization, Organizations } from "@kilnbox/database";
import type { Fleet } from "@kilnbox/fleet";
import { balanceAt, type Credit } from "@kilnbox/ledger";
import { derivedId, formatCost, monthStart } from "@kilnbox/model";
import { highestReached, percent, type Warnings } from "./warnings.ts";

const READ_EVERY_MS = 60_000;

interface Reading {
  revision: number;
  untilMs: number;
  /** What the organization had spent this month by then. */
  spent: bigint;
  balance: bigint;
  /** The credit that it got last, and its balance just after that. */
  latest: Credit | undefined;
  full: bigint;
}

/**
 * Follows one organization's balance. Reading it takes an hour or two of usage, so between readings it is worked out from the
 * month's spend, which is kept up to date anyway.
 */
export class CreditWatch {
  /** As of the last check, even if that couldn't be recorded. */
  isExhausted = false;
  readonly #services: Pick<Fleet, "db" | "ledger">;
  readonly #warnings: Warnings;
  #reading: Reading | undefined;

  constructor(services: Pick<Fleet, "db" | "ledger">, warnings: Warnings) {
    this.#services = services;
    this.#warnings = warnings;
  }

  async check(org: Organization, spent: bigint, nowMs: number): Promise<void> {
    this.isExhausted = false;
    if (!org.prepaid && org.warnAt.length === 0) return;
    const last = this.#reading?.revision === org.revision && nowMs < this.#reading.untilMs ? this.#reading : undefined;
    const seemsUsedUp = last && last.balance > 0n && spent - last.spent >= last.balance;
    const reading = !last || seemsUsedUp ? await this.#read(org, spent, nowMs) : last;
    // Usage from a node whose clock is ahead is in the spend before it is in the balance, so it is read until the two agree.
    if (!seemsUsedUp || reading.balance === 0n) this.#reading = reading;

    const { latest, full } = reading;
    const balance = reading.balance > 0n ? reading.balance - (spent - reading.spent) : 0n;
    this.isExhausted = org.prepaid && balance === 0n;
    const about = { orgId: org.id, labels: {} };
    const share = highestReached(org.warnAt, full - balance, full);
    if (latest && balance === 0n) {
      const id = derivedId("e", latest.id, "exhausted");
      await this.#warnings.tell({
        id,
        type: "credit.exhausted",
        ...about,
        reason: "Your organization has no credit left.",
      });
    } else if (latest && share) {
      const reason = `Your organization has used ${percent(share)} of its credit, and has ${formatCost(balance)} ${org.currency} left.`;
      await this.#warnings.tell({ id: derivedId("e", latest.id, String(share)), type: "credit.low", ...about, reason });
    }
    if (this.isExhausted !== org.creditExhausted)
      await new Organizations(this.#services.db).setExhausted(org, this.isExhausted);
  }

  async #read({ id, revision }: Organization, spent: bigint, nowMs: number): Promise<Reading> {
    const { credits: book, plans } = this.#services.ledger;
    const credits = await book.at(id, nowMs);
    const [latest] = credits.toSorted((a, b) => b.grantedMs - a.grantedMs);
    const full = latest ? balanceAt(await book.at(id, latest.grantedMs), latest.grantedMs) : 0n;
    const changes = [...credits.map(({ endsMs }) => endsMs), ...(await plans.list(id)).map((plan) => plan.effectiveMs)];
    const untilMs = Math.min(nowMs + READ_EVERY_MS, monthStart(nowMs, 1), ...changes.filter((atMs) => atMs > nowMs));
    return { revision, untilMs, spent, balance: balanceAt(credits, nowMs), latest, full };
  }
}
