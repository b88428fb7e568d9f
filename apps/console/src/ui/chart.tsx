import { type ReactNode, useEffect, useRef } from "react";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";

const COLOURS = ["#ea580c", "#0d9488"];
const [HEIGHT, AXIS, GRID] = [150, "#85807a", "#85807a30"];
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);
const DAY_S = 86_400;

interface Props {
  title: string;
  /** In seconds. */
  times: number[];
  series: Record<string, number[]>;
  format(value: number): string;
  /** The least that the scale reaches. */
  top?: number;
  /** Its scale has round marks in KiB, MiB and so on. */
  binary?: boolean;
  /** A bar for each day, by UTC. */
  daily?: boolean;
}

export function Chart({ title, times, series, format, top = 0, binary, daily }: Props): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = host.current;
    if (!element) return undefined;
    const lines = Object.keys(series).map(
      (label, index): uPlot.Series => ({
        label,
        stroke: COLOURS[index],
        fill: `${COLOURS[index]}${daily ? "" : "22"}`,
        width: daily ? 0 : 2,
        value: (_, value) => (value === null ? "–" : format(value)),
        ...(daily && { paths: uPlot.paths.bars?.({ size: [0.7, 48] }), points: { show: false } }),
      }),
    );
    const axis = { stroke: AXIS, grid: { stroke: GRID, width: 1 }, ticks: { show: false } };
    const options: uPlot.Options = {
      width: element.clientWidth,
      height: HEIGHT,
      cursor: { y: false, drag: { x: false } },
      series: [daily ? { label: "Day", value: "{MMM} {D}" } : {}, ...lines],
      scales: {
        x: daily ? { range: (_, first, last) => [first - DAY_S / 2, last + DAY_S / 2] } : {},
        y: { range: (_, __, most) => [0, Math.max(top, 1.1 * most) || 1] },
      },
      axes: [
        {
          ...axis,
          space: 80,
          size: 30,
          values: daily ? "{MMM} {D}" : "{HH}:{mm}:{ss}",
          ...(daily && { incrs: [1, 2, 7, 14, 30].map((days) => days * DAY_S) }),
        },
        { ...axis, size: 84, ...(binary && { incrs: POWERS_OF_TWO }), values: (_, ticks) => ticks.map(format) },
      ],
      ...(daily && { tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC") }),
    };
    const plot = new uPlot(options, [times, ...Object.values(series)], element);
    const resizing = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      plot.destroy();
    };
  }, [times, series, format, top, binary, daily]);
  const latest = Object.entries(series).map(
    ([name, values], _, all) =>
      `${format(values.at(-1) ?? 0)} ${all.length > 1 ? name.toLowerCase() : daily ? "today" : "now"}`,
  );
  return (
    <figure className="card chart">
      <figcaption>
        <strong>{title}</strong> <span className="muted">{latest.join(", ")}</span>
      </figcaption>
      <div ref={host} />
    </figure>
  );
}
