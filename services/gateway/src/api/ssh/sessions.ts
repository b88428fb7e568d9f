import { SIGNALS, StartRequest, TerminalSize } from "@kilnbox/api-schema/process";
import { signalProcess, startProcess, streamOutput, writeStdin } from "@kilnbox/core/session/commands";
import type { Session } from "@kilnbox/core/session/session";
import { resizeTerminal } from "@kilnbox/core/session/terminals";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import type { ServerChannel, Session as SshSession } from "ssh2";
import { parse } from "../../http/input.ts";
import { inputOf, type Link } from "./link.ts";
import { perform, type Visit } from "./visit.ts";

/** What `ssh` itself exits with when it fails. */
const SSH_FAILED = 255;
const HANG_UP_TIMEOUT_MS = 10_000;
/** The guest agent, which has an SFTP server in it. */
const SFTP = { argv: ["/proc/self/exe", "sftp"] };
const SHELL = { cmd: 'exec "$SHELL"' };

/** A client with no terminal of its own says 0. */
const sizeOf = ({ cols, rows }: { cols: number; rows: number }): { cols: number; rows: number } => ({
  cols: Math.min(cols || 80, TerminalSize.shape.cols.maxValue ?? 0),
  rows: Math.min(rows || 24, TerminalSize.shape.rows.maxValue ?? 0),
});

async function pumpInput(session: Session, processId: string, channel: ServerChannel): Promise<void> {
  try {
    for await (const data of inputOf(channel)) await writeStdin(session, processId, data);
    await writeStdin(session, processId, Buffer.alloc(0), { close: true });
  } catch (error) {
    if (!hasCode(error, "stdin_closed")) throw error;
    channel.resume();
  }
}

/** One session channel: what the client sets up, and then the one process that it runs. */
export class SessionChannel {
  hasRun = false;
  readonly #visit: Visit;
  readonly #link: Link;
  readonly #closed = new AbortController();
  readonly #env = new Map<string, string>();
  #pty: { cols: number; rows: number } | undefined;
  #running: { session: Session; processId: string } | undefined;
  /** What the process is yet to be told. Only the last of each kind is kept, so a flood of them costs nothing. */
  readonly #pending = new Map<string, (session: Session, processId: string) => Promise<void>>();
  #telling = false;

  constructor(visit: Visit, link: Link, ssh: SshSession) {
    this.#visit = visit;
    this.#link = link;
    ssh.on("close", () => this.close());
    ssh.on("env", (accept, reject, { key, val }) => {
      if (this.#env.size >= LIMITS.maxEnvEntries) return reject?.();
      this.#env.set(key, val);
      accept?.();
    });
    ssh.on("pty", (accept, _reject, size) => {
      this.#pty = sizeOf(size);
      const term: unknown = Reflect.get(size, "term");
      if (typeof term === "string" && term) this.#env.set("TERM", term);
      accept?.();
    });
    ssh.on("window-change", (_accept, _reject, given) => {
      const size = sizeOf(given);
      if (this.#pty) this.#tell("size", (session, processId) => resizeTerminal(session, processId, size));
    });
    ssh.on("signal", (_accept, _reject, { name }) => {
      const signal = `SIG${name}`;
      if (SIGNALS.has(signal)) this.#tell(signal, (session, processId) => signalProcess(session, processId, signal));
    });
    // Each is accepted at once, since ssh2 drops input that comes before that.
    ssh.on("shell", (accept) => this.#serve(accept(), this.#pty ? {} : SHELL));
    ssh.on("exec", (accept, _reject, { command }) => this.#serve(accept(), { cmd: command || "true" }));
    ssh.on("subsystem", (accept, reject, { name }) => (name === "sftp" ? this.#serve(accept(), SFTP) : reject?.()));
  }

  close(): void {
    this.#closed.abort();
  }

  #tell(kind: string, tell: (session: Session, processId: string) => Promise<void>): void {
    this.#pending.set(kind, tell);
    void this.#tellPending();
  }

  async #tellPending(): Promise<void> {
    if (this.#telling || !this.#running) return;
    const { session, processId } = this.#running;
    this.#telling = true;
    for (const [kind, tell] of this.#pending) {
      this.#pending.delete(kind);
      // Why it failed is also in the process's output.
      await tell(session, processId).catch(() => {});
    }
    this.#telling = false;
  }

  /** There is no channel if the session has run something already. */
  #serve(channel: ServerChannel | undefined, command: object): void {
    this.hasRun ||= channel !== undefined;
    if (channel) this.#run(channel, command).catch(() => {});
  }

  async #run(channel: ServerChannel, command: object): Promise<void> {
    using _held = this.#link.hold(channel);
    const { signal } = this.#closed;
    const action = command === SFTP ? "sshFiles" : this.#pty ? "sshTerminal" : "sshCommand";
    try {
      channel.exit(
        await perform(this.#visit, action, { signal }, (session) => this.#attend(session, channel, command)),
      );
    } catch (error) {
      signal.throwIfAborted();
      await this.#link.send(channel, channel.stderr, `kilnbox: ${this.#visit.explain(error)}\r\n`, signal);
      channel.exit(SSH_FAILED);
    }
  }

  /** Gives the exit code. */
  async #attend(visiting: Session, channel: ServerChannel, command: object): Promise<number> {
    const until = (signal: AbortSignal): Session => ({ ...visiting, caller: { ...visiting.caller, signal } });
    const [env, { user }] = [Object.fromEntries(this.#env), this.#visit];
    const request = parse(StartRequest, { ...command, env, user, pty: this.#pty, openStdin: true }, "field");
    // A start isn't given up half way, or the process would be left with no one to hang up on it.
    const { id: processId } = await startProcess(until(new AbortController().signal), request, { lossless: true });
    const inputFailed = new AbortController();
    const session = until(AbortSignal.any([visiting.caller.signal, inputFailed.signal]));
    this.#running = { session, processId };
    void this.#tellPending();
    pumpInput(session, processId, channel).catch((error: unknown) => inputFailed.abort(error));
    try {
      for await (const event of streamOutput(session, processId)) {
        if ("data" in event) {
          const stream = event.type === "stdout" ? channel : channel.stderr;
          await this.#link.send(channel, stream, event.data, visiting.caller.signal);
        } else if (event.type === "gap" && !this.#pty) break;
        else if (event.type === "end" && event.process.exit) return event.process.exit.exitCode;
      }
      throw new ServiceError(
        "interrupted",
        "Some output was lost while the sandbox was paused. Run the command again.",
      );
    } catch (error) {
      signalProcess(until(AbortSignal.timeout(HANG_UP_TIMEOUT_MS)), processId, "SIGHUP").catch(() => {});
      throw inputFailed.signal.reason ?? error;
    } finally {
      inputFailed.abort();
    }
  }
}
