import { setMaxListeners } from "node:events";
import { refillReserve, syncAllHoldings } from "@kilnbox/database";
import { type FleetConfig, openFleet } from "@kilnbox/fleet";
import type { Ledger } from "@kilnbox/ledger";
import { AuditBatch, HOUR_MS, LIMITS } from "@kilnbox/model";
import { gauge, type Logger, repeat } from "@kilnbox/telemetry";
import { Upstream } from "@kilnbox/transport";
import { Pauser } from "./pauser.ts";
import { SpendLimits } from "./spend-limits.ts";
import { pushToStripe, type StripeConfig } from "./stripe.ts";
import { takeTicks } from "./take-ticks.ts";
import { WebhookSender } from "./webhook-sender.ts";

export interface MeterConfig extends FleetConfig {
  /** For webhooks, which keep to the same limits as sandboxes do. */
  nameservers: string[];
  allowPrivate: string[];
  stripe: StripeConfig | undefined;
  /** Without it, usage is kept for good. */
  keepUsageMs?: number;
}

function watchLedger({ usage, stripe }: Ledger): void {
  gauge("meter_lag_seconds", "How far behind the slowest node's usage is", async () => {
    const throughMs = await usage.reportedThroughMs();
    return throughMs === 0 ? 0 : (Date.now() - throughMs) / 1000;
  });
  const unsent = async (): Promise<[{ state: string }, number][]> => {
    const periods = await stripe.unsent(LIMITS.maxPageSize);
    return ["pending", "refused", "unknown"].map((state) => [
      { state },
      periods.filter((each) => each.state === state).length,
    ]);
  };
  gauge("stripe_unsent_periods", "Among the newest 1,000 that Stripe hasn't taken", unsent, ["state"]);
}

/** Keeps the ledger, and acts on it. No call waits for it, and what it misses while it is down it gets when it is back. */
export async function startMeter(config: MeterConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const fleet = await openFleet(config, log);
  const { ledger } = fleet;
  const bus = await fleet.connectBus();
  const stop = new AbortController();
  const running = { signal: stop.signal, log };
  setMaxListeners(0, stop.signal);

  bus.ledger.onAudit((batch) => ledger.audit.record(AuditBatch.parse(batch)));
  const pauser = new Pauser(fleet);
  bus.onHeartbeat(async (heartbeat) => pauser.noteHeartbeat(heartbeat));
  const spendLimits = new SpendLimits(fleet, pauser);
  const sender = new WebhookSender(
    ledger.webhooks,
    new Upstream(config.nameservers, config.allowPrivate),
    config.secretKey,
    log,
  );
  const { stripe, keepUsageMs } = config;
  const jobs = [
    takeTicks(bus.ledger, ledger, stop.signal, log),
    repeat("spend limits", 1000, running, () => spendLimits.enforce()),
    repeat("volumes and images", 5000, running, () => ledger.intake.recordHoldings()),
    repeat("older volumes and images", HOUR_MS, running, () => syncAllHoldings(fleet.db)),
    repeat("invoices", 10_000, running, async () => {
      for (const failure of await ledger.invoices.close())
        log.error(failure, "an organization's books could not be closed");
    }),
    repeat("database reserve", 5000, running, () => refillReserve(fleet.db)),
    repeat("webhooks", 500, running, () => sender.start(stop.signal)),
    stripe &&
      repeat("Stripe", Math.min(stripe.periodMs, 10_000), running, () => pushToStripe(ledger.stripe, stripe, running)),
    ...[ledger.events, ledger.audit, ledger.stripe].map((table) =>
      repeat("expiry", HOUR_MS, running, async () => {
        while (!stop.signal.aborted && (await table.expire(Date.now()))) await new Promise(setImmediate);
      }),
    ),
    keepUsageMs &&
      repeat("usage expiry", HOUR_MS, running, () => ledger.retention.expire(Date.now() - keepUsageMs, stop.signal)),
  ];
  watchLedger(ledger);
  log.info({ stripe: stripe !== undefined }, "meter started");

  return {
    async close() {
      stop.abort();
      await bus.close();
      await Promise.all(jobs);
      await sender.finish();
      await fleet.close();
    },
  };
}
