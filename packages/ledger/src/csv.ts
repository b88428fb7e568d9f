/** RFC 4180. A cell that a spreadsheet would take for a formula gets a quote before it, which makes it text. */
export function csvLine(cells: (string | number | null | undefined)[]): string {
  const texts = cells.map((cell) => {
    if (typeof cell !== "string") return cell ?? "";
    const safe = /^\s*[-=+@]/.test(cell) && !/^-\d+(\.\d+)?$/.test(cell) ? `'${cell}` : cell;
    return /[",;\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  });
  return `${texts.join(",")}\r\n`;
}

/**
 * The same JSON in plain ASCII, which every spreadsheet reads alike. One that splits at semicolons would otherwise start a
 * cell, and so perhaps a formula, in the middle of a label.
 */
export const jsonCell = (json: string): string =>
  json.replace(/[^ -:<-~]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
