import type { Database } from "@kilnbox/database";
import { derivedId, HOUR_MS, hourStart, monthName, monthStart } from "@kilnbox/model";
import { sql } from "kysely";
import { planMonths, prorate, type Window } from "./plan-months.ts";
import { Plans } from "./plans.ts";
import { batches } from "./transaction.ts";
import { UsageReader } from "./usage-reader.ts";

// Which credit paid for what follows from the ledger alone: usage takes the credits that are valid at its time, soonest to expire
// first. So any window gives the same answer whenever it is asked, and `credit_uses` only saves reading all earlier usage.

/** Amounts are in billionths. */
export interface Credit {
  id: string;
  /** Set if a plan includes it. */
  planId?: string;
  note: string;
  amount: bigint;
  used: bigint;
  grantedMs: number;
  /** Infinite if it has no expiry. */
  expiresMs: number;
  /** Before its expiry if it was withdrawn, or its plan was replaced. */
  endsMs: number;
}

export const remainingAt = ({ amount, used, grantedMs, endsMs }: Credit, atMs: number): bigint =>
  grantedMs <= atMs && atMs < endsMs ? amount - used : 0n;

export const balanceAt = (credits: Credit[], atMs: number): bigint =>
  credits.reduce((sum, credit) => sum + remainingAt(credit, atMs), 0n);

const inOrderOfUse = (a: Credit, b: Credit): number =>
  Math.sign(a.expiresMs - b.expiresMs || a.grantedMs - b.grantedMs) || (a.id < b.id ? -1 : 1);

/** Those that were granted by then, in the order of their use, with nothing used yet. */
async function grantedBy(db: Database, orgId: string, atMs: number): Promise<Credit[]> {
  const rows = await db.selectFrom("credits").selectAll().where("org_id", "=", orgId).execute();
  const granted = rows.map(({ id, note, amount, granted_ms, expires_ms, withdrawn_ms }): Credit => {
    const expiresMs = expires_ms ?? Number.POSITIVE_INFINITY;
    const endsMs = Math.min(expiresMs, withdrawn_ms ?? expiresMs);
    return { id, note, amount: BigInt(amount), used: 0n, grantedMs: granted_ms, expiresMs, endsMs };
  });
  const months = planMonths(await new Plans(db).list(orgId), { fromMs: 0, toMs: monthStart(atMs, 1) });
  const included = months.flatMap(({ plan, fromMs, toMs }): Credit[] => {
    if (!plan.includedCredit) return [];
    const expiresMs = monthStart(fromMs, 1);
    const amount = prorate(plan.includedCredit, { fromMs, toMs: expiresMs });
    const about = { id: derivedId("c", plan.id, monthName(fromMs)), planId: plan.id, note: `Included in ${plan.name}` };
    return [{ ...about, amount, used: 0n, grantedMs: fromMs, expiresMs, endsMs: toMs }];
  });
  return [...granted, ...included].filter(({ grantedMs }) => grantedMs <= atMs).sort(inOrderOfUse);
}

/** Pays for a window's usage out of these credits. */
async function spend(db: Database, orgId: string, credits: Credit[], window: Window): Promise<void> {
  const changes = credits.flatMap(({ grantedMs, endsMs }) => [grantedMs, endsMs]);
  const cuts = new Set([...changes.filter((atMs) => atMs > window.fromMs && atMs < window.toMs), window.toMs]);
  let { fromMs } = window;
  for (const toMs of [...cuts].sort((a, b) => a - b)) {
    let cost = 0n;
    if (balanceAt(credits, fromMs) > 0n)
      for await (const page of new UsageReader(db).slices({ orgId, fromMs, toMs }))
        for (const slice of page) cost += slice.cost;
    for (const credit of credits) {
      const remaining = remainingAt(credit, fromMs);
      const taken = remaining < cost ? remaining : cost;
      credit.used += taken;
      cost -= taken;
    }
    fromMs = toMs;
  }
}

/** The credits that were granted by then, as they stood at the last whole hour that has been settled. */
async function lastSettled(db: Database, orgId: string, atMs: number): Promise<{ credits: Credit[]; sinceMs: number }> {
  const credits = await grantedBy(db, orgId, atMs);
  if (credits.length === 0) return { credits, sinceMs: atMs };
  const book = await db.selectFrom("books").select("settled_ms").where("org_id", "=", orgId).executeTakeFirst();
  const sinceMs = Math.min(hourStart(atMs), book?.settled_ms ?? 0);
  const { rows } = await sql<{ credit_id: string; used: string }>`select credit_id, used from credit_uses
    where org_id = ${orgId} and (credit_id, at_ms) in
      (select credit_id, max(at_ms) from credit_uses where org_id = ${orgId} and at_ms <= ${sinceMs} group by credit_id)`.execute(
    db,
  );
  const used = new Map(rows.map((row) => [row.credit_id, BigInt(row.used)]));
  return { credits: credits.map((credit) => ({ ...credit, used: used.get(credit.id) ?? 0n })), sinceMs };
}

/** An organization's credits as they stood at a time, in the order of their use. */
export async function creditsAt(db: Database, orgId: string, atMs: number): Promise<Credit[]> {
  const { credits, sinceMs } = await lastSettled(db, orgId, atMs);
  await spend(db, orgId, credits, { fromMs: sinceMs, toMs: atMs });
  return credits;
}

/** The credits that paid for some of a window's usage, with `used` for that window alone. */
export async function creditsUsedIn(db: Database, orgId: string, window: Window): Promise<Credit[]> {
  const before = new Map((await creditsAt(db, orgId, window.fromMs)).map(({ id, used }) => [id, used]));
  return (await creditsAt(db, orgId, window.toMs))
    .map((credit) => ({ ...credit, used: credit.used - (before.get(credit.id) ?? 0n) }))
    .filter(({ used }) => used > 0n);
}

/** Records the use of credit through a whole hour, before which the organization's usage must be complete. Safe to repeat. */
export async function settleCredits(db: Database, orgId: string, throughMs: number): Promise<void> {
  const { credits, sinceMs } = await lastSettled(db, orgId, throughMs);
  const rows: { org_id: string; credit_id: string; at_ms: number; used: string }[] = [];
  for (let fromMs = sinceMs; ; fromMs += HOUR_MS) {
    const usable = credits.filter(({ amount, used, endsMs }) => used < amount && endsMs > fromMs);
    fromMs = Math.max(fromMs, hourStart(Math.min(throughMs, ...usable.map(({ grantedMs }) => grantedMs))));
    if (fromMs >= throughMs) break;
    const [before, toMs] = [usable.map(({ used }) => used), fromMs + HOUR_MS];
    await spend(db, orgId, usable, { fromMs, toMs });
    for (const [index, { id, used }] of usable.entries())
      if (used !== before[index]) rows.push({ org_id: orgId, credit_id: id, at_ms: toMs, used: used.toString() });
  }
  for (const batch of batches(rows))
    await db
      .insertInto("credit_uses")
      .values(batch)
      .onConflict((known) => known.doNothing())
      .execute();
  await db
    .insertInto("books")
    .values({ org_id: orgId, settled_ms: throughMs, invoiced_ms: 0 })
    .onConflict((known) =>
      known.column("org_id").doUpdateSet({ settled_ms: throughMs }).where("books.settled_ms", "<", throughMs),
    )
    .execute();
}
