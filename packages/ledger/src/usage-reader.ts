import { setImmediate } from "node:timers/promises";
import type { Database, Tables } from "@kilnbox/database";
import { looksLikeId, MAX_INTERVAL_MS } from "@kilnbox/model";
import { type RawBuilder, type SelectQueryBuilder, sql } from "kysely";
import { Plans } from "./plans.ts";
import { labelOf, priceRow, type Row, type Slice } from "./pricing.ts";

const PAGE_ROWS = 500;

export interface Selection {
  orgId: string;
  fromMs: number;
  toMs: number;
  resourceId?: string;
  keyId?: string;
  labels?: Record<string, string>;
}

/** True if the column has this text. SQLite's LIKE ignores case, so there it is true of some others too. */
export const mayContain = (column: string, text: string): RawBuilder<boolean> =>
  sql`${sql.ref(column)} like ${`%${text.replace(/[!%_]/g, "!$&")}%`} escape '!'`;

export class UsageReader {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** The time through which every node's usage is in. */
  async reportedThroughMs(): Promise<number> {
    return (await this.#db.selectFrom("ledger").selectAll().executeTakeFirstOrThrow()).complete_through_ms;
  }

  /**
   * The selection's totals before this will never change. Ask before reading them. A running sandbox holds it at the start
   * of its row, since what is measured is prorated over the whole of that.
   */
  async completeThroughMs(selection: Omit<Selection, "fromMs" | "toMs">): Promise<number> {
    const reportedMs = await this.reportedThroughMs();
    const { startMs } = await this.#rows(selection)
      // The sum keeps both planners from walking the organization's whole history in order of time.
      .select(sql<number | null>`min(start_ms + 0)`.as("startMs"))
      .where("closed_in", "=", 0)
      .where("kind", "=", "sandbox")
      .executeTakeFirstOrThrow();
    return Math.min(reportedMs, startMs ?? reportedMs);
  }

  /** A page at a time, oldest first, and with no transaction held open for a slow reader. */
  async *slices(selection: Selection, signal?: AbortSignal): AsyncGenerator<Slice[]> {
    const tariffs = await new Plans(this.#db).tariffs(selection.orgId);
    const labels = Object.entries(selection.labels ?? {});
    for (let after = { start_ms: selection.fromMs - MAX_INTERVAL_MS, id: "" }; ; await setImmediate()) {
      signal?.throwIfAborted();
      const rows: Row[] = await this.#rows(selection)
        .selectAll()
        .where(sql<boolean>`(start_ms, id) > (${after.start_ms}, ${after.id})`)
        .where("start_ms", "<", selection.toMs)
        .orderBy("start_ms")
        .orderBy("id")
        .limit(PAGE_ROWS)
        .execute();
      yield rows
        .filter((row) => labels.every(([label, value]) => labelOf(row, label) === value))
        .flatMap((row) => priceRow(row, tariffs, selection).slices);
      const last = rows[PAGE_ROWS - 1];
      if (!last) return;
      after = last;
    }
  }

  #rows({
    orgId,
    resourceId,
    keyId,
    labels = {},
  }: Omit<Selection, "fromMs" | "toMs">): SelectQueryBuilder<Tables, "usage", object> {
    let query = this.#db.selectFrom("usage");
    // The expression has no index, which leaves the resource's.
    const byId = resourceId && looksLikeId(resourceId);
    if (byId) query = query.where("resource_id", "=", resourceId).where(sql`org_id || ''`, "=", orgId);
    else query = query.where("org_id", "=", orgId);
    if (resourceId && !byId)
      query = query.where((is) =>
        is.or([is("resource_id", "=", resourceId), is.and({ kind: "sandbox", name: resourceId })]),
      );
    if (keyId) query = query.where("key_id", "=", keyId);
    for (const [label, value] of Object.entries(labels))
      query = query.where(mayContain("labels", `${JSON.stringify(label)}:${JSON.stringify(value)}`));
    return query;
  }
}
