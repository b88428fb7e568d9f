import type { AgentEvent } from "@kilnbox/sdk";
import { printable } from "../terminal.ts";

/** Shows a turn on stderr, in whole lines, so that several turns can share it. */
export function turnProgress(label: string): (event: AgentEvent) => void {
  const shown = new Set<string>();
  let unfinished = "";
  const show = (text: string): void => {
    for (const line of text.split("\n").filter((each) => each.trim()))
      process.stderr.write(`${label}${printable(line.replaceAll("\t", "  "))}\n`);
  };
  return ({ type, text = "", toolCall, failure }) => {
    if (type === "thought") return;
    const said = type === "message" ? unfinished + text : `${unfinished}\n`;
    unfinished = said.slice(said.lastIndexOf("\n") + 1);
    show(said.slice(0, said.length - unfinished.length));
    if (type === "plan" || type === "notice" || failure) show(failure?.message ?? text);
    // A call's title is often vague until it has been allowed.
    if (!toolCall || (type === "tool_call" && toolCall.status === "pending")) return;
    if (shown.size < shown.add(toolCall.id).size) show(`> ${toolCall.title}`);
    if (type === "tool_call" && toolCall.status === "failed") show(`> Failed: ${toolCall.title}`);
  };
}
