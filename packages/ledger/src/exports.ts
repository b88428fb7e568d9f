import type { Billing } from "./billing.ts";
import type { Adjustments } from "./credits.ts";
import { csvLine, jsonCell } from "./csv.ts";
import { FOCUS_COLUMNS, focusAdjustments, focusLines } from "./focus.ts";
import type { Window } from "./plan-months.ts";
import { labelsOf, type Slice } from "./pricing.ts";
import { type Amounts, amountsOf } from "./totals.ts";

interface Line extends Amounts {
  id: string;
  from: string;
  to: string;
  orgId: string;
  kind: string;
  resourceId: string;
  name: string | null;
  keyId: string | null;
  planId: string | null;
  runtime: string | null;
  image: string | null;
  region: string | null;
  currency: string;
}

/** The labels come between these and the later ones. New ones go at the end. */
const CSV_COLUMNS = [
  "id",
  "from",
  "to",
  "orgId",
  "kind",
  "resourceId",
  "name",
  "keyId",
  "planId",
  "seconds",
  "provisionedCpuSeconds",
  "usedCpuSeconds",
  "memoryMbSeconds",
  "diskGbSeconds",
  "egressBytes",
  "storedByteSeconds",
  "cost",
  "currency",
] as const satisfies (keyof Line)[];
const LATER_COLUMNS = ["runtime", "image", "region", "volumeByteSeconds", "imageByteSeconds"] as const;

function lineOf(slice: Slice, { org }: Billing): Line {
  const { row, fromMs, toMs, card } = slice;
  return {
    id: `${row.id}-${fromMs - row.start_ms}-${toMs - row.start_ms}`,
    from: new Date(fromMs).toISOString(),
    to: new Date(toMs).toISOString(),
    orgId: org.id,
    kind: row.kind,
    resourceId: row.resource_id,
    name: row.name,
    keyId: row.key_id,
    planId: card.planId ?? null,
    runtime: row.runtime,
    image: row.image,
    region: row.region,
    ...amountsOf(slice),
    currency: org.currency,
  };
}

function cloudEvent(slice: Slice, billing: Billing): string {
  const { id, ...line } = lineOf(slice, billing);
  return JSON.stringify({
    specversion: "1.0",
    id,
    source: "kilnbox",
    type: `kilnbox.usage.${line.kind}`,
    subject: line.orgId,
    time: line.from,
    datacontenttype: "application/json",
    data: { ...line, metadata: labelsOf(slice.row) },
  });
}

interface Format {
  mediaType: string;
  head: string;
  write(slice: Slice, billing: Billing): string;
  /** For a format that has fees and credits. */
  adjust?(month: Adjustments & Window, billing: Billing): string;
  between?: string;
  tail?: string;
}

export const EXPORT_FORMATS = {
  csv: {
    mediaType: "text/csv; charset=utf-8",
    head: csvLine([...CSV_COLUMNS, "metadata", ...LATER_COLUMNS]),
    write(slice, billing) {
      const line = lineOf(slice, billing);
      const cell = (column: keyof Line): Line[keyof Line] => line[column];
      return csvLine([...CSV_COLUMNS.map(cell), jsonCell(slice.row.labels), ...LATER_COLUMNS.map(cell)]);
    },
  },
  jsonl: {
    mediaType: "application/x-ndjson",
    head: "",
    write: (slice, billing) => `${JSON.stringify({ ...lineOf(slice, billing), metadata: labelsOf(slice.row) })}\n`,
  },
  focus: {
    mediaType: "text/csv; charset=utf-8",
    head: csvLine([...FOCUS_COLUMNS]),
    write: focusLines,
    adjust: focusAdjustments,
  },
  cloudevents: {
    mediaType: "application/cloudevents-batch+json",
    head: "[\n",
    write: cloudEvent,
    between: ",\n",
    tail: "\n]\n",
  },
} satisfies Record<string, Format>;
export type ExportFormat = keyof typeof EXPORT_FORMATS;

/** Nothing comes before the first page has been read, so that a failure to read it is still an ordinary error. */
export async function* exportUsage(
  pages: AsyncIterable<Slice[]>,
  name: ExportFormat,
  billing: Billing,
  months?: AsyncIterable<Adjustments & Window>,
): AsyncGenerator<string> {
  const { head, write, adjust, between = "", tail = "" }: Format = EXPORT_FORMATS[name];
  let begun = false;
  for await (const page of pages) {
    if (page.length === 0) continue;
    yield (begun ? between : head) + page.map((slice) => write(slice, billing)).join(between);
    begun = true;
  }
  yield (begun ? "" : head) + tail;
  if (adjust && months) for await (const month of months) yield adjust(month, billing);
}
