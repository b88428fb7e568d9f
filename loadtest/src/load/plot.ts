const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 220, 56, 24, 10, 24];

export const escaped = (text: unknown): string =>
  String(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

export interface Plot {
  title: string;
  /** From the least x to the greatest. */
  ticks: [x: number, label: string][];
  logarithmic?: true;
  lines: Record<string, [x: number, y: number][]>;
}

/** A figure in SVG, which needs no script. */
export function plot({ title, ticks, logarithmic, lines }: Plot): string {
  const values = Object.values(lines).flatMap((points) => points.map(([, y]) => y));
  const scale = (y: number): number => (logarithmic ? Math.log10(Math.max(y, 0.1)) : y);
  const [least, most] = [Math.min(...values.map(scale)), Math.max(...values.map(scale))];
  const step = logarithmic
    ? 1
    : 10 ** Math.floor(Math.log10(most || 1)) * (String(Math.floor(most))[0] === "1" ? 0.5 : 2);
  const low = logarithmic ? Math.floor(least) : 0;
  const levels = Array.from(
    { length: Math.max(1, Math.ceil((most - low) / step)) + 1 },
    (_, index) => low + index * step,
  );
  const [from, to, high] = [ticks[0]?.[0] ?? 0, ticks.at(-1)?.[0] ?? 1, levels.at(-1) ?? 1];
  const across = (x: number): number => Math.round(LEFT + ((WIDTH - LEFT - RIGHT) * (x - from)) / (to - from || 1));
  const up = (level: number): number =>
    Math.round(HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * (level - low)) / (high - low));
  const label = (level: number): string =>
    Number((logarithmic ? 10 ** level : level).toPrecision(3)).toLocaleString("en");
  const marks = [
    ...levels.map(
      (level) =>
        `<path class="grid" d="M${LEFT} ${up(level)}H${WIDTH - RIGHT}"/><text x="${LEFT - 6}" y="${up(level) + 4}" text-anchor="end">${label(level)}</text>`,
    ),
    ...ticks.map(
      ([x, text]) => `<text x="${across(x)}" y="${HEIGHT - 6}" text-anchor="middle">${escaped(text)}</text>`,
    ),
    // The last step makes a dot of a line that has one point.
    ...Object.values(lines).map(
      (points, index) =>
        `<path class="line c${index}" d="M${points.map(([x, y]) => `${across(x)} ${up(scale(y))}`).join("L")}h0"/>`,
    ),
  ];
  const key = Object.keys(lines).map((name, index) => `<span class="c${index}">${escaped(name)}</span>`);
  return `<figure><figcaption>${escaped(title)} ${key.join(" ")}</figcaption><svg role="img" aria-label="${escaped(title)}" viewBox="0 0 ${WIDTH} ${HEIGHT}">${marks.join("")}</svg></figure>`;
}
