import type { ExportFormat, UsageDimension, UsageItem } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { download } from "../download.ts";
import { amount, bytes, money } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Chart } from "../ui/chart.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Choice, Facts, Filter, Meter, Page, Section, useParameter } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";

const DAY_MS = 86_400_000;
const SPANS = { 7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days" };
const FORMATS: Record<string, [ExportFormat, string]> = {
  CSV: ["csv", "csv"],
  "JSON Lines": ["jsonl", "jsonl"],
  FOCUS: ["focus", "csv"],
  CloudEvents: ["cloudevents", "json"],
};

const hours = (seconds: number): string =>
  seconds < 3600 ? `${amount(seconds / 60, 1)} min` : `${amount(seconds / 3600, 1)} h`;
const total = (items: UsageItem[], of: (item: UsageItem) => number | string): number =>
  items.reduce((sum, item) => sum + Number(of(item)), 0);

function ByLabel({ from }: { from: Date }): ReactNode {
  const [{ id, account }, state] = [useOrg(), useParameter("label")];
  const [label] = state;
  const dimension: UsageDimension = label ? `metadata.${label}` : "key";
  const usage = useLoad(
    ["usage", id, from, dimension],
    (signal) => account.usage({ from, groupBy: [dimension], signal }),
    30_000,
  );
  return (
    <Section
      title={label ? `By ${label}` : "By key or label"}
      actions={<Filter label="A label, such as team" state={state} />}
    >
      <Loaded query={usage}>
        {({ items, currency }) => {
          const [cost, seconds] = [total(items, (each) => each.cost), total(items, (each) => each.seconds)];
          const shareOf = (each: UsageItem): number =>
            cost > 0 ? Number(each.cost) / cost : each.seconds / (seconds || 1);
          return (
            <Table
              label="Usage"
              rows={items.toSorted((a, b) => shareOf(b) - shareOf(a))}
              empty="Nothing was used in this time."
              columns={{
                [label ? "Value" : "Key"]: (each) =>
                  (label ? each.metadata?.[label] : each.keyId) ?? <span className="muted">None</span>,
                Share: (each) => (
                  <Meter label="Share" used={shareOf(each)} limit={1}>{`${amount(100 * shareOf(each), 0)}%`}</Meter>
                ),
                "Running time": (each) => hours(each.seconds),
                "CPU used": (each) => hours(each.usedCpuSeconds),
                Cost: (each) => money(each.cost, currency),
              }}
            />
          );
        }}
      </Loaded>
    </Section>
  );
}

export function UsagePage(): ReactNode {
  const [{ id, account, can }, span] = [useOrg(), useParameter("days", "30")];
  const [count, today] = [span[0] in SPANS ? Number(span[0]) : 30, Math.floor(Date.now() / DAY_MS)];
  const days = Array.from({ length: count }, (_, n) => (today - count + 1 + n) * DAY_MS);
  const from = new Date(days[0] ?? 0);
  const usage = useLoad(
    ["usage", id, from, "day"],
    (signal) => account.usage({ from, groupBy: ["day"], signal }),
    30_000,
  );
  async function save(name: string): Promise<void> {
    const [format, ending] = FORMATS[name] ?? [];
    await download(`usage.${ending}`, await account.exportUsage({ from, format }));
  }
  const actions = can("usage:read") && (
    <>
      <Choice label="Time" options={SPANS} state={span} />
      <Action
        title="Export this usage"
        fields={{ format: { label: "Format", options: Object.keys(FORMATS) } }}
        run={({ format }) => save(format)}
      >
        Export
      </Action>
    </>
  );
  return (
    <Page title="Usage" about="Days go by UTC. Costs are before credit and fees." actions={actions}>
      <Loaded query={usage}>
        {({ items, currency }) => {
          const times = days.map((dayMs) => dayMs / 1000);
          const daily = (of: (item: UsageItem) => number | string): number[] =>
            days.map((dayMs) =>
              total(
                items.filter((item) => Date.parse(item.from ?? "") === dayMs),
                of,
              ),
            );
          return (
            <>
              <Facts
                tiles
                of={{
                  Cost: money(
                    total(items, (each) => each.cost),
                    currency,
                  ),
                  "Running time": hours(total(items, (each) => each.seconds)),
                  "CPU used": hours(total(items, (each) => each.usedCpuSeconds)),
                  Egress: bytes(total(items, (each) => each.egressBytes)),
                }}
              />
              <div className="columns">
                <Chart
                  daily
                  title="Cost by day"
                  times={times}
                  series={{ Cost: daily((each) => each.cost) }}
                  format={(value) => money(value, currency)}
                />
                <Chart
                  daily
                  title="Running time by day"
                  times={times}
                  series={{ Running: daily((each) => each.seconds) }}
                  format={hours}
                  top={60}
                />
              </div>
              <ByLabel from={from} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
