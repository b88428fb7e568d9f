import { z } from "zod";

const Axis = z.object({
  label: z.unknown(),
  unit: z.unknown(),
  scale: z.unknown(),
  ticks: z.unknown(),
  tickLabels: z.unknown(),
});
/** A cell's own code could have written it. */
const Chart = z.object({
  type: z.enum(["line", "scatter", "bar", "pie", "box", "multiple", "unknown"]),
  title: z.unknown(),
  x: Axis.optional(),
  y: Axis.optional(),
  elements: z.array(z.looseObject({})),
});

const TYPE_NAMES: Record<string, string> = { box: "box_and_whisker", multiple: "superchart" };

const inSnakeCase = (fields: object = {}, prefix = ""): object =>
  Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [prefix + name.replace(/[A-Z]/g, "_$&").toLowerCase(), value]),
  );

/** Our chart, as E2B's clients read one. */
export function chartView(ours: unknown): object | undefined {
  const chart = Chart.safeParse(ours).data;
  if (!chart) return undefined;
  const { type, title, x, y, elements } = chart;
  return {
    type: TYPE_NAMES[type] ?? type,
    title,
    ...inSnakeCase(x, "x_"),
    ...inSnakeCase(y, "y_"),
    elements: elements.flatMap((each) => (type === "multiple" ? (chartView(each) ?? []) : inSnakeCase(each))),
  };
}
