import type { MessageInitShape } from "@bufbuild/protobuf";
import { Code, ConnectError, type ServiceImpl } from "@connectrpc/connect";
import { z } from "@hono/zod-openapi";
import { exitView, StartRequest, TerminalSize } from "@kilnbox/api-schema/process";
import { answered } from "@kilnbox/core/locate";
import {
  type Exit,
  listProcesses,
  type Process,
  signalProcess,
  startProcess,
  streamOutput,
  writeStdin,
} from "@kilnbox/core/session/commands";
import type { Session } from "@kilnbox/core/session/session";
import { resizeTerminal } from "@kilnbox/core/session/terminals";
import { ServiceError } from "@kilnbox/errors";
import { parse } from "../../http/input.ts";
import type { Routes } from "../../http/routes.ts";
import { addConnectService, type ConnectServices, sessionOf, timeoutMsOf } from "./connect.ts";
import * as e2b from "./gen/process_pb.ts";
import LOGIN from "./login.sh?raw";

const MAX_NOTE_LENGTH = 1024;
const SIGNAL_NAMES = new Map([
  [e2b.Signal.SIGKILL, "SIGKILL"],
  [e2b.Signal.SIGTERM, "SIGTERM"],
]);

/** What E2B's list shows of a process. The guest keeps it as the process's note. */
const Note = z.object({
  config: z.object({
    cmd: z.string().min(1),
    args: z.array(z.string()).default([]),
    envs: z.record(z.string(), z.string()).default({}),
    cwd: z.string().optional(),
  }),
  tag: z.string().max(128).optional(),
});
type Note = z.infer<typeof Note>;

type Event = MessageInitShape<typeof e2b.ProcessEventSchema>["event"];

/** A long note loses its variables, and then the ends of its arguments. */
function writeNote({ config, tag }: Note): string | undefined {
  const [brief, args] = [{ ...config, envs: {} }, config.args.slice(0, 4).map((arg) => arg.slice(0, 200))];
  const notes = [config, brief, { ...brief, args }].map((each) => JSON.stringify({ config: each, tag }));
  return notes.find(({ length }) => length <= MAX_NOTE_LENGTH);
}

/** The sandbox's own code could have written the note. */
function readNote({ note = "", command }: Process): Note {
  try {
    return Note.parse(JSON.parse(note));
  } catch {
    return { config: { cmd: command, args: [], envs: {} } };
  }
}

const listRunning = async (session: Session): Promise<Process[]> =>
  (await listProcesses(session)).filter(({ exit }) => !exit);

async function find(session: Session, wanted: e2b.ProcessSelector | undefined): Promise<Process> {
  const { case: by, value } = wanted?.selector ?? {};
  if (!by) throw new ServiceError("invalid_request", 'Name the "process", by its pid or its tag.');
  const found = (await listRunning(session)).find((each) => value === (by === "pid" ? each.pid : readNote(each).tag));
  if (found) return found;
  throw new ServiceError(
    "process_not_found",
    `No running process is ${JSON.stringify({ [by]: value }).slice(0, 200)}. List them to see which there are.`,
  );
}

function endOf(exit: Exit): Event {
  const { exitCode, signal, timedOut } = exitView(exit);
  if (timedOut) throw new ConnectError("The command reached its timeout, and was killed", Code.DeadlineExceeded);
  const status = signal ? `signal: ${signal === "SIGKILL" ? "killed" : signal}` : `exit status ${exitCode}`;
  const value = { exitCode: signal ? -1 : exitCode, exited: !signal, status, error: exitCode ? status : undefined };
  return { case: "end", value };
}

const message = (event: Event): { event: { event: Event } } => ({ event: { event } });

async function* eventsOf(
  session: Session,
  { id, pid, pty }: Process,
  offset: number,
): AsyncGenerator<{ event: { event: Event } }> {
  for await (const each of streamOutput(session, id, { offset })) {
    if (each.type === "attached") yield message({ case: "start", value: { pid } });
    if ("data" in each)
      yield message({ case: "data", value: { output: { case: pty ? "pty" : each.type, value: each.data } } });
    if (each.type === "end") yield message(endOf(answered(each.process.exit)));
  }
}

async function write(session: Session, { id }: Process, given: e2b.ProcessInput | undefined): Promise<void> {
  if (!given) throw new ServiceError("invalid_request", 'Give the "input" to send.');
  if (given.input.value?.length) await writeStdin(session, id, Buffer.from(given.input.value));
}

const sizeOf = (pty: e2b.PTY | undefined): z.infer<typeof TerminalSize> =>
  parse(TerminalSize, { cols: pty?.size?.cols, rows: pty?.size?.rows }, "field");

/** Clients run each command as `/bin/bash -l -c COMMAND`, whose profile would replace the PATH that the sandbox or the call has. */
function keepingPath(argv: string[], env: Record<string, string>): { argv: string[]; env: Record<string, string> } {
  if (argv.length !== 4 || argv.slice(0, 3).join(" ") !== "/bin/bash -l -c") return { argv, env };
  return {
    argv: ["/bin/bash", "--noprofile", "-l", "-c", `eval "$KILNBOX_LOGIN"; ${argv[3]}`],
    env: { ...env, KILNBOX_LOGIN: LOGIN },
  };
}

const PROCESS: ServiceImpl<typeof e2b.Process> = {
  async *start({ process: config, tag, pty, stdin = true }, context) {
    const [session, note] = [sessionOf(context), parse(Note, { config, tag }, "field")];
    const { cmd, args, envs: env, cwd } = note.config;
    const asked = {
      ...keepingPath([cmd, ...args], env),
      cwd: cwd || undefined,
      user: session.user,
      pty: pty && sizeOf(pty),
      timeoutMs: timeoutMsOf(context),
      openStdin: stdin,
    };
    const request = parse(StartRequest, asked, "field");
    yield* eventsOf(session, await startProcess(session, request, { lossless: true, note: writeNote(note) }), 0);
  },

  async *connect(request, context) {
    const process = await find(sessionOf(context), request.process);
    yield* eventsOf(sessionOf(context), process, process.outputBytes);
  },

  list: async (_, context) => ({
    processes: (await listRunning(sessionOf(context))).map((process) => ({ pid: process.pid, ...readNote(process) })),
  }),

  async sendInput({ process, input }, context) {
    await write(sessionOf(context), await find(sessionOf(context), process), input);
    return {};
  },

  async streamInput(requests, context) {
    let process: Process | undefined;
    for await (const { event } of requests) {
      if (event.case === "start") process = await find(sessionOf(context), event.value.process);
      if (!process)
        throw new ServiceError("invalid_request", "The first message must be `start`, which names the process.");
      if (event.case === "data") await write(sessionOf(context), process, event.value.input);
    }
    return {};
  },

  async closeStdin({ process }, context) {
    const session = sessionOf(context);
    await writeStdin(session, (await find(session, process)).id, Buffer.alloc(0), { close: true });
    return {};
  },

  async sendSignal({ process, signal }, context) {
    const [session, name] = [sessionOf(context), SIGNAL_NAMES.get(signal)];
    if (!name) throw new ServiceError("invalid_request", 'Give SIGNAL_SIGKILL or SIGNAL_SIGTERM as the "signal".');
    await signalProcess(session, (await find(session, process)).id, name);
    return {};
  },

  async update({ process, pty }, context) {
    const [session, size] = [sessionOf(context), sizeOf(pty)];
    await resizeTerminal(session, (await find(session, process)).id, size);
    return {};
  },
};

export function processRoutes(routes: Routes, services: ConnectServices): void {
  const keepAlive = { event: { keepalive: {} } };
  addConnectService(routes, services, e2b.Process, PROCESS, {
    start: { id: "startProcess", keepAlive },
    connect: { id: "streamOutput", keepAlive },
    list: { id: "listProcesses", audited: false },
    sendInput: { id: "writeStdin" },
    streamInput: { id: "writeStdin" },
    closeStdin: { id: "writeStdin" },
    sendSignal: { id: "signalProcess" },
    update: { id: "resizeTerminal" },
  });
}
