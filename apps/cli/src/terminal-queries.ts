const ESC = "\u001b";
const BEL = "\u0007";
const CSI = `${ESC}\\[`;
const STRING_END = `(?:${BEL}|${ESC}\\\\)`;

/** The control sequences that a terminal answers, as if its user had typed the answer. */
const QUERIES = new RegExp(
  [
    `${CSI}[>=]?0?c`, // Device attributes
    `${CSI}\\??\\d[\\d;]*n`, // Status, such as the cursor's position
    `${CSI}>0?q`, // Name and version
    `${CSI}\\??\\d+\\$p`, // Whether a mode is set
    `${CSI}\\?\\d*[mu]`, // How keys are encoded
    `${CSI}\\?[\\d;]+S`, // Limits on graphics
    `${CSI}(?:1[1345689]|2[01])(?:;\\d+)?t`, // The window's state, size and title
    `${ESC}\\][^${ESC}${BEL}]*;\\?${STRING_END}`, // Colors and the clipboard
    `${ESC}P[$+]q[^${ESC}${BEL}]*${STRING_END}`, // Settings and capabilities
  ].join("|"),
  "g",
);

/** Old output that can be shown again. Nothing waits for the answers to its queries now, so a shell would take them for typing. */
export const withoutQueries = (output: Buffer): Buffer =>
  Buffer.from(output.toString("latin1").replace(QUERIES, ""), "latin1");
