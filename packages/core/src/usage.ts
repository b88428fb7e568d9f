import type { UsageQuery } from "@kilnbox/api-schema/usage";
import { ServiceError } from "@kilnbox/errors";
import type { Ledger, Selection } from "@kilnbox/ledger";
import type { z } from "zod";
import type { Caller } from "./caller.ts";
import type { Services } from "./services.ts";

/** The usage that a query selects, to be added up or exported, and the time through which every node has reported it. */
export async function readUsage(
  { ledger: { usage, credits } }: Pick<Services, "ledger">,
  { org, signal }: Caller,
  query: z.infer<typeof UsageQuery>,
): Promise<{
  slices: ReturnType<Ledger["usage"]["slices"]>;
  /** Fees and credits belong to the whole organization, so a query with a filter has none. */
  months?: ReturnType<Ledger["credits"]["adjustmentsByMonth"]>;
  completeThrough: string;
}> {
  const { from = 0, to, sandboxId: resourceId, keyId, metadata: labels, complete } = query;
  if (to !== undefined && to < from)
    throw new ServiceError("invalid_request", 'The window ends before it starts. Swap "from" and "to".');
  const filter = { orgId: org.id, resourceId, keyId, labels };
  const completeMs = await usage.completeThroughMs(filter);
  const completeThrough = new Date(completeMs).toISOString();
  if (complete && to !== undefined && to > completeMs)
    throw new ServiceError(
      "not_ready",
      `Usage is complete only through ${completeThrough}. Retry later, or end the window there.`,
    );
  const selection: Selection = {
    ...filter,
    fromMs: from,
    toMs: to ?? (complete ? completeMs : Number.MAX_SAFE_INTEGER),
  };
  const window = { fromMs: from, toMs: Math.min(selection.toMs, Math.max(Date.now(), completeMs)) };
  const months = resourceId || keyId || labels ? undefined : credits.adjustmentsByMonth(org.id, window);
  return { slices: usage.slices(selection, signal), months, completeThrough };
}
