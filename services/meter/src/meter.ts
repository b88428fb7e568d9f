import { setMaxListeners } from "node:events";
import { openDatabase } from "@kilnbox/database";
import { Directory } from "@kilnbox/directory";
import { type Ledger, ledgerIn } from "@kilnbox/ledger";
import { AuditBatch, HOUR_MS, LIMITS } from "@kilnbox/model";
import { gauge, type Logger } from "@kilnbox/telemetry";
import { Bus, type BusOptions, NodeClients, Upstream } from "@kilnbox/transport";
import { repeat } from "./repeat.ts";
import { SpendLimits } from "./spend-limits.ts";
import { pushToStripe, type StripeConfig } from "./stripe.ts";
import { takeTicks } from "./take-ticks.ts";
import { WebhookSender } from "./webhook-sender.ts";

export interface MeterConfig {
  databaseUrl: string;
  redisUrl: string;
  bus: BusOptions;
  nodeToken: string;
  /** The gateways' own, from which webhooks' secrets are derived. */
  secretKey: string;
  /** For webhooks, which keep to the same limits as sandboxes do. */
  nameservers: string[];
  allowPrivate: string[];
  stripe: StripeConfig | undefined;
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
  const db = await openDatabase(config.databaseUrl);
  const ledger = ledgerIn(db);
  const [directory, nodes] = [new Directory(config.redisUrl, log), new NodeClients(config.nodeToken)];
  const bus = await Bus.connect(config.bus, log);
  const stop = new AbortController();
  const running = { signal: stop.signal, log };
  setMaxListeners(0, stop.signal);

  bus.ledger.onAudit((batch) => ledger.audit.record(AuditBatch.parse(batch)));
  const spendLimits = new SpendLimits({ db, ledger, directory, nodes, log });
  const sender = new WebhookSender(
    ledger.webhooks,
    new Upstream(config.nameservers, config.allowPrivate),
    config.secretKey,
    log,
  );
  const { stripe } = config;
  const jobs = [
    takeTicks(bus.ledger, ledger, stop.signal, log),
    repeat("spend limits", 1000, running, () => spendLimits.enforce()),
    repeat("webhooks", 500, running, () => sender.start(stop.signal)),
    stripe &&
      repeat("Stripe", Math.min(stripe.periodMs, 10_000), running, () => pushToStripe(ledger.stripe, stripe, running)),
    repeat("expiry", HOUR_MS, running, async () => {
      for (const table of [ledger.events, ledger.audit])
        while (!stop.signal.aborted && (await table.expire(Date.now()))) await new Promise(setImmediate);
    }),
  ];
  watchLedger(ledger);
  log.info({ stripe: stripe !== undefined }, "meter started");

  return {
    async close() {
      stop.abort();
      await bus.close();
      await Promise.all(jobs);
      await sender.finish();
      nodes.close();
      directory.close();
      await db.destroy();
    },
  };
}
