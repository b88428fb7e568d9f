import type { Process, TerminalSize } from "@kilnbox/sdk";
import { WebSocket } from "ws";
import { z } from "zod";
import { withoutQueries } from "./terminal-queries.ts";

const MAX_CELLS = 1000;
const MAX_SILENT_RECONNECTS = 5;

const Notice = z.object({ type: z.string(), omittedBytes: z.int().default(0), exitCode: z.int().optional() });

export function windowSize(): TerminalSize {
  return {
    cols: Math.min(process.stdout.columns || 80, MAX_CELLS),
    rows: Math.min(process.stdout.rows || 24, MAX_CELLS),
  };
}

/** Watches keystrokes for ssh's escape: `~.` at the start of a line. It gives nothing once that was typed. */
function escapeFilter(): (typed: Buffer) => Buffer | undefined {
  let [atLineStart, held] = [true, false];
  return (typed) => {
    let passed = "";
    for (const key of typed.toString("latin1")) {
      if (held && key === ".") return undefined;
      if (held) passed += "~";
      held = !held && atLineStart && key === "~";
      if (!held) passed += key;
      atLineStart = key === "\r";
    }
    return Buffer.from(passed, "latin1");
  };
}

/**
 * Joins this terminal to one in a sandbox, across cut connections. Gives its exit code, or nothing if the user detached.
 * `replayedBytes` is how much output a terminal that was already open has written so far.
 */
export async function interact(terminal: Process, replayedBytes = 0): Promise<number | undefined> {
  const filter = escapeFilter();
  // Held until it is whole, since a query may be split between two messages.
  const replay: Buffer[] = [];
  const session: { offset: number; over: boolean; exitCode?: number } = { offset: 0, over: false };
  let socket: WebSocket | undefined;
  const resize = (): void => {
    if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type: "resize", ...windowSize() }));
  };
  const type = (typed: Buffer): void => {
    const passed = filter(typed);
    session.over ||= !passed;
    if (passed) socket?.send(passed);
    else socket?.terminate();
  };
  const show = (data: Buffer, isBinary: boolean): void => {
    const notice = isBinary ? undefined : Notice.parse(JSON.parse(data.toString()));
    const oldBytes = Math.max(0, replayedBytes - session.offset);
    session.offset += notice?.omittedBytes ?? data.length;
    if (isBinary && oldBytes > 0) replay.push(data.subarray(0, oldBytes));
    if (replay.length > 0 && session.offset >= replayedBytes)
      process.stdout.write(withoutQueries(Buffer.concat(replay.splice(0))));
    if (isBinary) process.stdout.write(data.subarray(oldBytes));
    if (notice?.type === "exit") Object.assign(session, { over: true, exitCode: notice.exitCode });
  };

  process.stdin.setRawMode(true).on("data", type).pause();
  process.stdout.on("resize", resize);
  try {
    for (let failures = 0; !session.over; failures++) {
      // The SDK's call waits out a restart, and puts a real refusal into words.
      if (!(await terminal.info()).pty)
        throw new Error(`Process ${terminal.id} has no terminal. See its output with \`kilnbox logs\`.`);
      if (failures > MAX_SILENT_RECONNECTS)
        throw new Error("The WebSocket keeps failing. Check that any proxy in between passes WebSockets on.");
      const { url, headers } = terminal.socket({ offset: session.offset });
      const opened = new WebSocket(url, { headers }).on("error", () => {}).on("message", show);
      socket = opened.on("open", () => {
        failures = 0;
        resize();
        process.stdin.resume();
      });
      await new Promise((closed) => opened.on("close", closed));
      process.stdin.pause();
    }
    return session.exitCode;
  } finally {
    process.stdout.off("resize", resize);
    process.stdin.setRawMode(false).off("data", type);
  }
}
