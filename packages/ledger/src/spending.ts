import { setImmediate } from "node:timers/promises";
import type { Database } from "@kilnbox/database";
import { MAX_INTERVAL_MS, monthStart, sharesOf, WHOLE_ORGANIZATION } from "@kilnbox/model";
import { Plans } from "./plans.ts";
import { labelsOf, priceRow, type Row } from "./pricing.ts";
import { UsageReader } from "./usage-reader.ts";

/** An organization's spend in one month, kept up to date without reading a closed row twice. */
export class Spending {
  readonly #db: Database;
  readonly #orgId: string;
  #basis = "";
  #closed = new Map<string, bigint>();
  #countedThrough = 0;

  constructor(db: Database, orgId: string) {
    this.#db = db;
    this.#orgId = orgId;
  }

  /** In billionths, for the whole organization and each value of these labels. Also gives the sandboxes that run. */
  async look(labels: string[], nowMs: number): Promise<{ spent: Map<string, bigint>; running: Row[] }> {
    const window = { orgId: this.#orgId, fromMs: monthStart(nowMs), toMs: monthStart(nowMs, 1) };
    const add = (sums: Map<string, bigint>, row: Row, cost: bigint): void => {
      const shares = labels.length > 0 ? sharesOf(labelsOf(row)) : [WHOLE_ORGANIZATION];
      for (const share of shares)
        if (share === WHOLE_ORGANIZATION || labels.some((label) => share.startsWith(`${label}=`)))
          sums.set(share, (sums.get(share) ?? 0n) + cost);
    };

    const { counter } = await this.#db.selectFrom("ledger").selectAll().executeTakeFirstOrThrow();
    const basis = JSON.stringify([window.fromMs, labels]);
    if (basis !== this.#basis) {
      const closed = new Map<string, bigint>();
      for await (const page of new UsageReader(this.#db).slices(window))
        for (const { row, cost } of page) if (row.closed_in > 0 && row.closed_in <= counter) add(closed, row, cost);
      [this.#basis, this.#closed, this.#countedThrough] = [basis, closed, counter];
    }

    const tariffs = await new Plans(this.#db).tariffs(this.#orgId);
    const own = this.#db.selectFrom("usage").selectAll().where("org_id", "=", this.#orgId);
    // One statement, so that a row which closes meanwhile is seen once.
    const rows = await own
      .where("closed_in", "=", 0)
      .unionAll(own.where("closed_in", ">", this.#countedThrough))
      .execute();
    const open = new Map<string, bigint>();
    for (const [index, row] of rows.entries()) {
      if (index % 1000 === 999) await setImmediate();
      if (row.start_ms < window.fromMs - MAX_INTERVAL_MS) continue;
      for (const { cost } of priceRow(row, tariffs, window).slices)
        add(row.closed_in > 0 ? this.#closed : open, row, cost);
    }
    this.#countedThrough = rows.reduce((most, row) => Math.max(most, row.closed_in), this.#countedThrough);
    const spent = new Map(this.#closed);
    for (const [share, cost] of open) spent.set(share, (spent.get(share) ?? 0n) + cost);
    return { spent, running: rows.filter((row) => row.closed_in === 0 && row.kind === "sandbox") };
  }
}
