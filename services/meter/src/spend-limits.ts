import { setTimeout as sleep } from "node:timers/promises";
import { type Account, LabelLimits, type Organization, Organizations } from "@kilnbox/database";
import type { Fleet } from "@kilnbox/fleet";
import { labelsOf, type Spending } from "@kilnbox/ledger";
import {
  derivedId,
  describeShare,
  formatCost,
  type LifecycleEvent,
  monthName,
  parseMoney,
  sharesOf,
  WHOLE_ORGANIZATION,
} from "@kilnbox/model";
import { CreditWatch } from "./credit-watch.ts";
import type { Pauser } from "./pauser.ts";
import { highestReached, percent, Warnings } from "./warnings.ts";

/** How long a round waits for one organization. A slower check goes on beside those that follow. */
const MAX_CHECK_WAIT_MS = 100;

type Services = Pick<Fleet, "db" | "ledger" | "log">;

interface Watched {
  spending: Spending;
  credit: CreditWatch;
  account?: Account;
  checking?: Promise<void>;
}

function reaches(account: Account, share: string, amount = "0"): boolean {
  const maxSpend = account.quotaOf(share)?.maxSpend;
  return maxSpend !== undefined && parseMoney(amount) >= parseMoney(maxSpend);
}

/**
 * Records which spend limits have been reached and whose credit has run out, so that gateways refuse new work. Pauses what runs
 * under those, and all that a suspended organization runs.
 */
export class SpendLimits {
  readonly #services: Services;
  readonly #pauser: Pauser;
  readonly #warnings: Warnings;
  #watched = new Map<string, Watched>();

  constructor(services: Services, pauser: Pauser) {
    this.#services = services;
    this.#pauser = pauser;
    this.#warnings = new Warnings(services.ledger.events);
  }

  /** One round. No organization's failure or slowness holds up another's check. */
  async enforce(): Promise<void> {
    const { db, ledger, log } = this.#services;
    const all = new Map<string, Watched>();
    for (const org of await new Organizations(db).watched()) {
      const watched = this.#watched.get(org.id) ?? {
        spending: ledger.spendingOf(org.id),
        credit: new CreditWatch(this.#services, this.#warnings),
      };
      all.set(org.id, watched);
      if (watched.checking) continue;
      watched.checking = this.#check(org, watched)
        .catch((err: unknown) => log.error({ err, orgId: org.id }, "a spend limit could not be checked"))
        .finally(() => {
          watched.checking = undefined;
        });
      await Promise.race([watched.checking, sleep(MAX_CHECK_WAIT_MS)]);
    }
    this.#watched = all;
  }

  async #check(org: Organization, watched: Watched): Promise<void> {
    const { db, log } = this.#services;
    if (watched.account?.org.revision !== org.revision) watched.account = await new LabelLimits(db).accountOf(org);
    const { account, spending, credit } = watched;
    const { spent, running } = await spending.look(account.spendLabels, Date.now());
    if (org.suspended) return this.#pauser.pause(running, "Its organization was suspended.");
    const isOver = (share: string): boolean => reaches(account, share, formatCost(spent.get(share) ?? 0n));
    const wasRecorded = (share: string): boolean => reaches(account, share, account.overspent.get(share));
    const pauseUnder = (test: (share: string) => boolean): void =>
      this.#pauser.pause(
        running.filter((row) => sharesOf(labelsOf(row)).some(test)),
        "A spend limit was reached.",
      );

    // A limit pauses sandboxes in the round after it is recorded. Gateways know of it by then, so no call wakes them again.
    pauseUnder((share) => isOver(share) && wasRecorded(share));
    await this.#record(account, spent).catch((err: unknown) => {
      log.error({ err, orgId: org.id }, "a spend limit that was reached could not be recorded");
      pauseUnder(isOver);
    });
    const isRecorded = await credit.check(org, spent.get(WHOLE_ORGANIZATION) ?? 0n, Date.now()).then(
      () => true,
      (err: unknown) => log.error({ err, orgId: org.id }, "an organization's credit could not be checked"),
    );
    if (credit.isExhausted && (org.creditExhausted || !isRecorded))
      this.#pauser.pause(running, "Its organization has no credit left.");
    await this.#warn(account, spent);
  }

  async #warn(account: Account, spent: Map<string, bigint>): Promise<void> {
    const { id: orgId, warnAt, currency } = account.org;
    for (const [share, cost] of warnAt.length > 0 ? spent : []) {
      const maxSpend = account.quotaOf(share)?.maxSpend;
      const level = maxSpend && highestReached(warnAt, 1000n * cost, parseMoney(maxSpend));
      if (!level || reaches(account, share, formatCost(cost))) continue;
      await this.#warnings.tell({
        id: derivedId("e", orgId, share, monthName(Date.now()), maxSpend, String(level)),
        type: "spend_limit.warning",
        orgId,
        labels: labelsIn(share),
        reason: `${describeShare(share)} has spent ${percent(level)} of its ${maxSpend} ${currency} for this month.`,
      });
    }
  }

  async #record(account: Account, spent: Map<string, bigint>): Promise<void> {
    const { db, ledger } = this.#services;
    const changes: [string, string | undefined][] = [];
    const events: LifecycleEvent[] = [];
    for (const share of new Set([...spent.keys(), ...account.overspent.keys()])) {
      const [cost, recorded] = [formatCost(spent.get(share) ?? 0n), account.overspent.get(share)];
      if (!reaches(account, share, cost)) {
        if (recorded) changes.push([share, undefined]);
      } else if (!recorded || !reaches(account, share, recorded)) {
        changes.push([share, cost]);
        events.push(reached(account, share));
      }
    }
    if (events.length > 0) await ledger.events.append(events);
    if (changes.length > 0) await new LabelLimits(db).setOverspent(account.org.id, changes);
  }
}

function labelsIn(share: string): Record<string, string> {
  const [label = "", ...value] = share.split("=");
  return share === WHOLE_ORGANIZATION ? {} : { [label]: value.join("=") };
}

function reached(account: Account, share: string): LifecycleEvent {
  const { org } = account;
  return {
    // The same if a crash makes this happen again.
    id: derivedId("e", org.id, share, String(org.revision)),
    type: "spend_limit.reached",
    atMs: Date.now(),
    orgId: org.id,
    labels: labelsIn(share),
    reason: `${describeShare(share)} has spent ${account.quotaOf(share)?.maxSpend} ${org.currency} this month.`,
  };
}
