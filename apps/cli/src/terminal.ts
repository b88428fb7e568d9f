/** As with `docker run`: any other exit code is the command's own. */
export const KILNBOX_FAILED = 125;

/** A program that we ran has already told the user what went wrong. */
export class AlreadyReported extends Error {}

export const EMULATION_NOTICE =
  "KVM doesn't work on this host, so microVMs are emulated: slow, and not a security boundary. gVisor needs no KVM, and is both fast and a boundary. To use it, stop a local cluster with `kilnbox down`, and run: kilnbox run --runtime gvisor python3 -c 'print(6 * 7)'";

/** A sandbox or another user may have chosen the text, and must not be able to drive the terminal with it. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** Our own words go to stderr, which leaves stdout for results. */
export function say(message: string): void {
  process.stderr.write(`kilnbox: ${message.split("\n").map(printable).join("\n")}\n`);
}

export function print(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

export function printTable<Row>(rows: Row[], columns: Record<string, (row: Row) => unknown>): void {
  const cells = [
    Object.keys(columns),
    ...rows.map((row) => Object.values(columns).map((cell) => printable(String(cell(row) ?? "-")))),
  ];
  const widths = Object.keys(columns).map((_, column) =>
    cells.reduce((most, line) => Math.max(most, line[column]?.length ?? 0), 0),
  );
  for (const line of cells)
    print(
      line
        .map((text, column) => text.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}

export function shellQuote(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
