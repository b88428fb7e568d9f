import { constants } from "node:os";
import type { Writable } from "node:stream";
import { hasCode } from "@kilnbox/errors";
import type { Process } from "@kilnbox/sdk";
import { say } from "./terminal.ts";

const FORWARDED = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"] as const;
type Forwarded = (typeof FORWARDED)[number];

/** Catches signals from the start, so that one which comes before there is a process still gets the sandbox cleaned up. */
export class SignalRelay {
  #target: Process | undefined;
  #early: Forwarded | undefined;
  readonly #interrupted = new AbortController();
  /** For the work that comes before there is a process. */
  readonly signal: AbortSignal = this.#interrupted.signal;

  listen(): this {
    for (const name of FORWARDED) process.on(name, () => this.#forward(name));
    return this;
  }

  /** The exit code to give, if a signal came before there was a process. */
  get interruption(): number | undefined {
    return this.#early && 128 + constants.signals[this.#early];
  }

  connect(target: Process): void {
    this.#target = target;
    if (this.#early) this.#forward(this.#early);
  }

  /** From now on a signal aborts `signal` again. */
  disconnect(): void {
    this.#target = undefined;
  }

  #forward(name: Forwarded): void {
    // With the cluster out of reach, or on a second signal while it starts, the user must still be able to get out.
    const giveUp = (): never => process.exit(128 + constants.signals[name]);
    if (this.#target) this.#target.kill(name).catch(giveUp);
    else if (this.#early) giveUp();
    else {
      this.#early = name;
      this.#interrupted.abort();
    }
  }
}

export const write = (stream: Writable, data: Uint8Array): Promise<Error | null | undefined> =>
  new Promise((done) => stream.write(data, done));

/** With offsets, a write whose connection is cut is simply made again. */
async function pumpStdin(target: Process, signal: AbortSignal): Promise<void> {
  let offset: number | undefined = 0;
  const send = (call: (where: { signal: AbortSignal; offset?: number }) => Promise<void>): Promise<void> =>
    call({ signal, offset }).catch((error: unknown) => {
      // A sandbox that an older release started takes no offsets.
      if (offset !== 0 || !hasCode(error, "unsupported")) throw error;
      offset = undefined;
      return send(call);
    });
  try {
    for await (const chunk of process.stdin) {
      await send((where) => target.write(chunk, where));
      if (offset !== undefined) offset += chunk.length;
    }
    await send((where) => target.closeStdin(where));
  } catch (error) {
    if (!hasCode(error, "stdin_closed")) throw error;
  }
}

/** Joins our standard streams to a process in a sandbox, and gives its exit code. */
export async function attach(target: Process): Promise<number> {
  const stop = new AbortController();
  // Not awaited, since a command may end while our stdin stays open. If it fails, the process's input is incomplete.
  pumpStdin(target, stop.signal).catch((error: unknown) => stop.abort(error));
  try {
    for await (const event of target.output({ signal: stop.signal })) {
      if (event.type === "gap")
        throw new Error(
          `${event.omittedBytes} bytes of the output were lost while the connection was down. Run it again.`,
        );
      if (event.type === "exit") {
        if (event.exit.timedOut) say("the command timed out.");
        if (event.exit.oomKilled) say("the sandbox ran out of memory, and a process was killed. Raise --memory-mb.");
        return event.exit.exitCode;
      }
      const failure = await write(process[event.type], event.data);
      if (!failure) continue;
      await target.kill();
      if (hasCode(failure, "EPIPE")) return 128 + constants.signals.SIGPIPE;
      throw failure;
    }
    throw new Error("The command's output ended without an exit code.");
  } finally {
    stop.abort();
  }
}
