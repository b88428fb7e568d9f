import { escaped, plot } from "./plot.ts";
import { addSeconds, caveats, histogramOf, type LoadReport, type Measure, type Second, summarize } from "./report.ts";

const MAX_POINTS = 300;
const STYLE = `:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 1280px; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse } td, th { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #8884 }
td:first-child, th:first-child { text-align: left; padding-left: 0 }
section { display: grid; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); gap: 1rem } figure { margin: 0 }
.warning { border-left: 4px solid #d95f02; padding-left: .6rem } text { fill: currentColor; font-size: 13px }
.grid { stroke: #8884 } .line { fill: none; stroke: currentColor; stroke-width: 2.5; stroke-linecap: round; stroke-linejoin: round }
.c0 { color: #2b7bba } .c1 { color: #d95f02 }`;

function plots(measure: Measure): string[] {
  const histogram = histogramOf(measure);
  const nines = Math.min(5, Math.max(1, Math.ceil(Math.log10(histogram.totalCount))));
  const tail = Array.from({ length: 20 * nines + 1 }, (_, index): [number, number] => [
    index / 20,
    histogram.getValueAtPercentile(index === 20 * nines ? 100 : 100 - 100 / 10 ** (index / 20)) / 1000,
  ]);
  const percentiles = Array.from({ length: nines + 1 }, (_, x): [number, string] => [
    x,
    x === nines ? "max" : `${Number((100 - 100 / 10 ** x).toFixed(3))}%`,
  ]);

  const seconds = Object.entries(measure.seconds);
  const first = seconds.reduce((least, [at]) => Math.min(least, Number(at)), Number.POSITIVE_INFINITY);
  const length = seconds.reduce((most, [at]) => Math.max(most, Number(at) - first), 1);
  const width = Math.ceil(length / MAX_POINTS);
  const spans = new Map<number, Second>();
  for (const [at, second] of seconds) {
    const x = width * Math.floor((Number(at) - first) / width);
    const known = spans.get(x);
    spans.set(x, known ? addSeconds(known, second) : second);
  }
  const line = (y: (span: Second) => number): [number, number][] => [...spans].map(([x, span]) => [x, y(span)]);
  const ticks = [0, length / 2, length].map((x): [number, string] => [x, `${x} s`]);
  return [
    plot({ title: "Milliseconds, by percentile", ticks: percentiles, logarithmic: true, lines: { "": tail } }),
    plot({
      title: "Milliseconds, over the run:",
      ticks,
      logarithmic: true,
      lines: { mean: line(({ sumMs, count }) => sumMs / count), slowest: line(({ maxMs }) => maxMs) },
    }),
    plot({
      title: "Calls a second:",
      ticks,
      lines: { all: line(({ count }) => count / width), failed: line(({ failures }) => failures / width) },
    }),
  ];
}

const tag = (name: string, text: unknown, attributes = ""): string =>
  `<${name}${attributes}>${escaped(text)}</${name}>`;
const row = (cell: string, texts: unknown[]): string => `<tr>${texts.map((text) => tag(cell, text)).join("")}</tr>`;

/** One file, which fetches nothing and runs nothing. */
export function reportPage(report: LoadReport, breaches: string[]): string {
  const { plan, simulated, sandboxes, measures } = report;
  const title = `Kilnbox load test: ${plan.scenario}${simulated ? " (simulated)" : ""}`;
  const summaries = summarize(report).filter(({ count }) => count > 0);
  const made = Object.entries(sandboxes).map(([kind, count]) => `${count} ${kind}`);
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
    `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`,
    `${tag("title", title)}<style>${STYLE}</style>${tag("h1", title)}`,
    tag(
      "p",
      `Run ${plan.run}: ${plan.rate} arrivals a second for ${plan.durationMs / 1000} s, of size ${plan.size}. Sandboxes: ${made.join("; ") || "none"}.`,
    ),
    ...[...caveats(report), ...breaches].map((text) => tag("p", text, ' class="warning"')),
    `<table>${row("th", ["Milliseconds", "Calls", "Failed", "p50", "p90", "p99", "p99.9", "Max"])}`,
    ...summaries.map(({ name, count, failures, p50, p90, p99, p999, max }) =>
      row("td", [name, count, failures, ...[p50, p90, p99, p999, max].map((ms) => ms.toFixed(1))]),
    ),
    `</table>${tag("p", `Each is timed from when it was due. A failure counts as ${plan.timeoutMs} ms.`)}`,
    ...Object.entries(measures).flatMap(([name, measure]) =>
      summaries.some((each) => each.name === name)
        ? [
            tag("h2", name),
            ...Object.entries(measure.failures).map(([code, { count, example }]) =>
              tag("p", `${count} × ${code}: ${example}`, ' class="warning"'),
            ),
            `<section>${plots(measure).join("")}</section>`,
          ]
        : [],
    ),
    "</html>\n",
  ].join("\n");
}
