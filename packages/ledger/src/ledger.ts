import type { Database } from "@kilnbox/database";
import { AuditLog } from "./audit-log.ts";
import { Credits } from "./credits.ts";
import { EventLog } from "./event-log.ts";
import { Intake } from "./intake.ts";
import { Invoices } from "./invoices.ts";
import { Plans } from "./plans.ts";
import { Spending } from "./spending.ts";
import { StripePeriods } from "./stripe-periods.ts";
import { UsageReader } from "./usage-reader.ts";
import { UsageRetention } from "./usage-retention.ts";
import { Webhooks } from "./webhooks.ts";

export interface Ledger {
  intake: Intake;
  usage: UsageReader;
  plans: Plans;
  credits: Credits;
  invoices: Invoices;
  events: EventLog;
  audit: AuditLog;
  webhooks: Webhooks;
  stripe: StripePeriods;
  retention: UsageRetention;
  spendingOf(orgId: string): Spending;
}

export const ledgerIn = (db: Database): Ledger => ({
  intake: new Intake(db),
  usage: new UsageReader(db),
  plans: new Plans(db),
  credits: new Credits(db),
  invoices: new Invoices(db),
  events: new EventLog(db),
  audit: new AuditLog(db),
  webhooks: new Webhooks(db),
  stripe: new StripePeriods(db),
  retention: new UsageRetention(db),
  spendingOf: (orgId) => new Spending(db, orgId),
});
