import { type Database, Organizations } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import { derivedId, hourStart, monthName, monthStart, parseCost } from "@kilnbox/model";
import { z } from "zod";
import type { Billing } from "./billing.ts";
import { settleCredits } from "./credit-use.ts";
import { Credits } from "./credits.ts";
import { appendEvents } from "./event-log.ts";
import { Invoice, makeInvoice } from "./invoice.ts";
import { inLedgerTransaction } from "./transaction.ts";
import { UsageReader } from "./usage-reader.ts";

type Org = Billing["org"];

const Stored = z.object({ format: z.literal(1), invoice: Invoice });
const storedIn = ({ body }: { body: string }): Invoice => Stored.parse(JSON.parse(body)).invoice;

const usageIn = ({ lines }: Invoice): bigint =>
  lines.reduce((sum, { kind, exactAmount }) => (kind === "usage" ? sum + parseCost(exactAmount) : sum), 0n);

/** A month's invoice is worked out whenever it is asked for, until the month is complete. Then it is stored, and is final. */
export class Invoices {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  async get(
    org: Org,
    monthMs: number,
    { label, nowMs = Date.now() }: { label?: string; nowMs?: number } = {},
  ): Promise<Invoice> {
    const month = monthName(monthMs);
    if (monthMs > nowMs)
      throw new ServiceError("not_found", `${month} hasn't begun. Ask for this month or an earlier one.`);
    const final = monthMs < (await this.#invoicedMs(org.id));
    const query = this.#db
      .selectFrom("invoices")
      .select("body")
      .where("org_id", "=", org.id)
      .where("month", "=", month);
    const [stored] = (await query.execute()).map(storedIn);
    if (stored && label === undefined) return stored;
    const invoice = { ...(await this.#make(org, monthMs, final ? undefined : nowMs, label)), final };
    if (stored && usageIn(stored) !== usageIn(invoice))
      throw new ServiceError(
        "not_found",
        `The usage of ${month} is no longer kept, so its invoice can't be split. Leave the label out.`,
      );
    return invoice;
  }

  /** Newest first: the months that aren't final, and the final ones that have any line. */
  async list(org: Org, nowMs = Date.now()): Promise<Invoice[]> {
    const invoicedMs = await this.#invoicedMs(org.id);
    const open: Invoice[] = [];
    const firstMs = Math.min(monthStart(nowMs), Math.max(invoicedMs, await this.#firstMonthMs(org.id)));
    for (let monthMs = monthStart(nowMs); monthMs >= firstMs; monthMs = monthStart(monthMs, -1))
      open.push(await this.get(org, monthMs, { nowMs }));
    const query = this.#db.selectFrom("invoices").select("body").where("org_id", "=", org.id);
    return [
      ...open,
      ...(await query.where("month", "<", monthName(firstMs)).orderBy("month", "desc").execute()).map(storedIn),
    ];
  }

  /** Settles the hours and finalizes the months that have become complete. Gives the organizations for which that failed. */
  async close(): Promise<{ orgId: string; err: unknown }[]> {
    const reportedMs = hourStart(await new UsageReader(this.#db).reportedThroughMs());
    const current = this.#db
      .selectFrom("books")
      .select("org_id")
      .where("settled_ms", ">=", reportedMs)
      .where("invoiced_ms", ">=", monthStart(reportedMs));
    const failures: { orgId: string; err: unknown }[] = [];
    for (const { id } of await this.#db
      .selectFrom("organizations")
      .select("id")
      .where("id", "not in", current)
      .execute())
      await this.#closeFor(id).catch((err: unknown) => failures.push({ orgId: id, err }));
    return failures;
  }

  async #closeFor(orgId: string): Promise<void> {
    const completeMs = await new UsageReader(this.#db).completeThroughMs({ orgId });
    await settleCredits(this.#db, orgId, hourStart(completeMs));
    const [invoicedMs, untilMs] = [await this.#invoicedMs(orgId), monthStart(completeMs)];
    const org = invoicedMs < untilMs && (await new Organizations(this.#db).get(orgId));
    if (!org) return;
    for (
      let monthMs = Math.max(invoicedMs, await this.#firstMonthMs(orgId));
      monthMs < untilMs;
      monthMs = monthStart(monthMs, 1)
    ) {
      const invoice = { ...(await this.#make(org, monthMs)), final: true };
      if (invoice.lines.length > 0) await this.#store(invoice);
    }
    await this.#db
      .updateTable("books")
      .set({ invoiced_ms: untilMs })
      .where("org_id", "=", orgId)
      .where("invoiced_ms", "<", untilMs)
      .execute();
  }

  /** Credits are read first, so that they never pay for more usage than the invoice has. */
  async #make(
    org: Org,
    monthMs: number,
    throughMs = Number.POSITIVE_INFINITY,
    label?: string,
  ): Promise<Omit<Invoice, "final">> {
    const window = { fromMs: monthMs, toMs: Math.min(monthStart(monthMs, 1), throughMs) };
    const adjustments = await new Credits(this.#db).adjustmentsIn(org.id, window);
    return makeInvoice(
      org,
      { monthMs, label },
      new UsageReader(this.#db).slices({ orgId: org.id, ...window }),
      adjustments,
    );
  }

  #store(invoice: Invoice): Promise<void> {
    const { orgId, month, total, currency } = invoice;
    return inLedgerTransaction(this.#db, 1, async (transaction) => {
      await transaction.db
        .insertInto("invoices")
        .values({ org_id: orgId, month, body: JSON.stringify({ format: 1, invoice }) })
        .onConflict((known) => known.doNothing())
        .execute();
      const reason = `The invoice for ${month} is final, at ${total} ${currency}.`;
      const id = derivedId("e", orgId, "invoice", month);
      await appendEvents(transaction, [
        { id, type: "invoice.finalized", atMs: Date.now(), orgId, labels: { month }, reason },
      ]);
    });
  }

  async #invoicedMs(orgId: string): Promise<number> {
    const book = await this.#db
      .selectFrom("books")
      .select("invoiced_ms")
      .where("org_id", "=", orgId)
      .executeTakeFirst();
    return book?.invoiced_ms ?? 0;
  }

  /** Nothing costs anything before the first plan. */
  async #firstMonthMs(orgId: string): Promise<number> {
    const plans = this.#db.selectFrom("price_plans").select("effective_ms").where("org_id", "=", orgId);
    const first = await plans.orderBy("effective_ms").executeTakeFirst();
    return first ? monthStart(first.effective_ms) : Number.POSITIVE_INFINITY;
  }
}
