import type { Database } from "@kilnbox/database";
import { derivedId, HOUR_MS, hourStart, type UsageTick } from "@kilnbox/model";

const PAGE_ROWS = 500;
/** After a long outage, one transaction catches up by no more than this. */
const MAX_STEP_MS = 24 * HOUR_MS;

type Tick = Pick<UsageTick, "entries" | "readings"> & { nodeId: string };

/** What a node would report of the holdings that are furthest behind. Marks them as metered, so call it in the transaction that records that. */
export async function tickOfHoldings(db: Database, nowMs: number): Promise<Tick> {
  const tick: Tick = { nodeId: "store", entries: [], readings: [] };
  const behind = db.selectFrom("holdings").selectAll().where("metered_ms", "<", nowMs);
  const holdings = await behind.orderBy("metered_ms").limit(PAGE_ROWS).execute();
  const throughMs = Math.min(nowMs, (holdings[0]?.metered_ms ?? nowMs) + MAX_STEP_MS);
  const [ended, kept]: [string[], string[]] = [[], []];
  for (const { id, org_id, kind, resource_id, name, bytes, since_ms, until_ms, metered_ms } of holdings) {
    if (metered_ms >= throughMs) continue;
    const endMs = Math.max(metered_ms, Math.min(throughMs, until_ms ?? throughMs));
    const hasEnded = until_ms !== null && until_ms <= throughMs;
    const size = { milliCpu: 0, memoryMb: 0, diskGb: 0, storedBytes: bytes };
    const terms = { kind, resourceId: resource_id, orgId: org_id, name, labels: {}, ...size };
    for (
      let startMs = Math.max(since_ms, hourStart(metered_ms));
      startMs < endMs;
      startMs = hourStart(startMs) + HOUR_MS
    ) {
      const hourEndMs = hourStart(startMs) + HOUR_MS;
      const durationMs = Math.min(endMs, hourEndMs) - startMs;
      const reading = { id: derivedId("u", id, String(startMs)), durationMs, cpuUs: 0, egressBytes: 0 };
      tick.entries.push({ opened: { id: reading.id, startMs, terms } });
      if (hasEnded || hourEndMs <= endMs) tick.entries.push({ closed: reading });
      else tick.readings.push(reading);
    }
    (hasEnded ? ended : kept).push(id);
  }
  if (ended.length > 0) await db.deleteFrom("holdings").where("id", "in", ended).execute();
  if (kept.length > 0)
    await db.updateTable("holdings").set({ metered_ms: throughMs }).where("id", "in", kept).execute();
  return tick;
}
