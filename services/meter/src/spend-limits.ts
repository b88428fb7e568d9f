import { type Account, LabelLimits, Organizations } from "@kilnbox/database";
import type { Fleet } from "@kilnbox/fleet";
import { labelsOf, type Spending } from "@kilnbox/ledger";
import {
  derivedId,
  describeShare,
  formatCost,
  type LifecycleEvent,
  parseMoney,
  SandboxReport,
  WHOLE_ORGANIZATION,
} from "@kilnbox/model";
import { continueTrace, counter } from "@kilnbox/telemetry";
import { callOptions } from "@kilnbox/transport";

const MAX_PAUSING = 32;
const PAUSE_TIMEOUT_MS = 600_000;
const REST_MS = 2000;

const paused = counter("spend_limit_pauses", "Sandboxes that were paused for a spend limit");

/** Records which spend limits have been reached, so that gateways refuse new work, and pauses what runs under them. */
export class SpendLimits {
  readonly #fleet: Fleet;
  readonly #pausing = new Set<string>();
  /** Those that were tried just now. The ledger lags a pause, and one that fails mustn't keep the others waiting. */
  readonly #resting = new Set<string>();
  #watched = new Map<string, { account: Account; spending: Spending }>();

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  async enforce(): Promise<void> {
    const { db, ledger } = this.#fleet;
    const watched = new Map<string, { account: Account; spending: Spending }>();
    for (const org of await new Organizations(db).withSpendLimits()) {
      const known = this.#watched.get(org.id);
      const account =
        known?.account.org.revision === org.revision ? known.account : await new LabelLimits(db).accountOf(org);
      const spending = known?.spending ?? ledger.spendingOf(org.id);
      watched.set(org.id, { account, spending });
      const { spent, running } = await spending.look(account.spendLabels, Date.now());
      // Gateways learn of it first, and what runs is paused in the next round, so that no call wakes it again.
      if (await this.#record(account, spent)) continue;
      for (const row of running) if (account.spendLimitReached(labelsOf(row))) this.#pause(org.id, row.resource_id);
    }
    this.#watched = watched;
  }

  /** Says whether anything changed. */
  async #record(account: Account, spent: Map<string, bigint>): Promise<boolean> {
    const changes: [string, string | undefined][] = [];
    const events: LifecycleEvent[] = [];
    for (const share of new Set([...spent.keys(), ...account.overspent.keys()])) {
      const [maxSpend, recorded, cost] = [
        account.quotaOf(share)?.maxSpend,
        account.overspent.get(share),
        formatCost(spent.get(share) ?? 0n),
      ];
      const reaches = (amount: string | undefined): boolean =>
        amount !== undefined && maxSpend !== undefined && parseMoney(amount) >= parseMoney(maxSpend);
      if (reaches(cost) && !reaches(recorded)) {
        changes.push([share, cost]);
        events.push(reached(account, share, `${maxSpend}`));
      } else if (!reaches(cost) && recorded) changes.push([share, undefined]);
    }
    if (events.length > 0) await this.#fleet.ledger.events.append(events);
    if (changes.length > 0) await new LabelLimits(this.#fleet.db).setOverspent(account.org.id, changes);
    return changes.length > 0;
  }

  #pause(orgId: string, sandboxId: string): void {
    if (this.#pausing.size >= MAX_PAUSING || this.#pausing.has(sandboxId) || this.#resting.has(sandboxId)) return;
    const { directory, nodes, log } = this.#fleet;
    const trace = continueTrace();
    const pause = async (): Promise<void> => {
      const { node, spec } = (await directory.sandboxes.get(orgId, sandboxId)) ?? {};
      if (!node?.address || node.silent) return;
      const options = callOptions(trace, AbortSignal.timeout(PAUSE_TIMEOUT_MS));
      const { report } = await nodes.get(node.id, node.address).pauseSandbox({ sandbox: spec, memory: true }, options);
      await directory.sandboxes.confirm(node.id, SandboxReport.parse(report));
      paused.inc();
      log.info({ sandboxId, orgId, traceId: trace.traceId }, "sandbox paused for a spend limit");
    };
    this.#pausing.add(sandboxId);
    void pause()
      .catch((err: unknown) =>
        log.warn({ err, sandboxId, traceId: trace.traceId }, "a sandbox over its spend limit could not be paused"),
      )
      .then(() => {
        this.#pausing.delete(sandboxId);
        this.#resting.add(sandboxId);
        setTimeout(() => this.#resting.delete(sandboxId), REST_MS).unref();
      });
  }
}

function reached({ org }: Account, share: string, maxSpend: string): LifecycleEvent {
  const [label = "", ...value] = share.split("=");
  return {
    // The same if a crash makes this happen again.
    id: derivedId("e", org.id, share, String(org.revision)),
    type: "spend_limit.reached",
    atMs: Date.now(),
    orgId: org.id,
    labels: share === WHOLE_ORGANIZATION ? {} : { [label]: value.join("=") },
    reason: `${describeShare(share)} has spent ${maxSpend} ${org.currency} this month.`,
  };
}
