import { constants } from "node:os";
import { DEFAULTS, LIMITS } from "@kilnbox/model";
import type * as proto from "@kilnbox/proto";
import { z } from "zod";
import { Env, Path, Time, text, User } from "./common.ts";

export const SIGNALS = new Map<string, number>(Object.entries(constants.signals));

const Encoding = z.enum(["utf8", "base64"]).default("utf8");
export type Encoding = z.infer<typeof Encoding>;

const Argument = text(LIMITS.maxCommandBytes);

const commandFields = {
  cmd: Argument.min(1).optional().meta({ description: "A line for bash. Give this or `argv`." }),
  argv: z
    .array(Argument)
    .min(1)
    .max(LIMITS.maxArgs)
    .refine(
      (argv) => Buffer.byteLength(argv.join(" ")) <= LIMITS.maxArgvBytes,
      `It may have at most ${LIMITS.maxArgvBytes} bytes in all`,
    )
    .optional(),
  cwd: Path.optional(),
  env: Env.default({}),
  user: User.optional(),
  stdin: z.string().default(""),
  encoding: Encoding.meta({ description: "Of `stdin`, and of the output in the answer." }),
};

const hasOneCommand = ({ cmd, argv }: { cmd?: string; argv?: string[] }): boolean =>
  (cmd === undefined) !== (argv === undefined);
const ONE_COMMAND = "Give either cmd, a shell line, or argv, a program and its arguments";

export const ExecRequest = z
  .strictObject({
    ...commandFields,
    timeoutMs: z.int().min(1).max(LIMITS.maxExecTimeoutMs).default(DEFAULTS.execTimeoutMs),
  })
  .refine(hasOneCommand, ONE_COMMAND)
  .meta({ id: "Exec" });

const Cells = z.int().min(1).max(1000);
export const TerminalSize = z.strictObject({ cols: Cells, rows: Cells });

export const StartRequest = z
  .strictObject({
    ...commandFields,
    timeoutMs: z.int().min(1).max(LIMITS.maxTimerMs).optional(),
    pty: TerminalSize.optional().meta({
      description: "Give it a terminal. With no command, it is an interactive shell.",
    }),
    openStdin: z.boolean().optional().meta({ description: "Keep stdin open for later writes." }),
    keepAwake: z.boolean().optional().meta({ description: "The sandbox isn't idle while it runs." }),
    backpressure: z
      .boolean()
      .optional()
      .meta({ description: "Make the process wait for a reader, rather than drop output that none has seen." }),
  })
  .refine((request) => hasOneCommand(request) || (request.pty && !request.cmd), ONE_COMMAND)
  .meta({ id: "StartProcess" });
export type StartRequest = z.infer<typeof StartRequest>;

export const StdinRequest = z.strictObject({
  data: z.string().default(""),
  encoding: Encoding,
  close: z.boolean().default(false),
  offset: z.int().min(0).optional().meta({ description: "How many bytes earlier writes had. It makes a repeat safe." }),
});

export const SignalRequest = z.strictObject({
  signal: z.enum([...SIGNALS.keys()], 'Name a signal, such as "SIGTERM"'),
});

const Exit = z.object({
  exitCode: z.int().meta({ description: "124 on a timeout, and 128 plus the signal's number when killed." }),
  signal: z.string().nullable(),
  timedOut: z.boolean(),
  oomKilled: z.boolean(),
  durationMs: z.int(),
});

export const ExecResult = Exit.extend({
  processId: z.string(),
  stdout: z.string(),
  stderr: z.string(),
  omittedBytes: z.int(),
}).meta({ id: "ExecResult" });

export const Process = z
  .object({
    id: z.string(),
    pid: z.int(),
    command: z.string(),
    startedAt: Time,
    outputBytes: z.int(),
    pty: z.boolean(),
    exit: Exit.nullable(),
  })
  .meta({ id: "Process" });

export function exitView({ signal, ...rest }: proto.Exit): z.infer<typeof Exit> {
  const name = [...SIGNALS].find(([, number]) => number === signal)?.[0] ?? `SIG${signal}`;
  return { ...rest, signal: signal === 0 ? null : name };
}

export function execResultView(
  {
    processId,
    exit,
    stdout,
    stderr,
    omittedBytes,
  }: Omit<proto.ExecResponse, "exit"> & { processId: string; exit: proto.Exit },
  encoding: Encoding,
): z.infer<typeof ExecResult> {
  return {
    processId,
    ...exitView(exit),
    stdout: stdout.toString(encoding),
    stderr: stderr.toString(encoding),
    omittedBytes,
  };
}

export function processView({ startedAtMs, exit, ...rest }: proto.Process): z.infer<typeof Process> {
  return { ...rest, startedAt: new Date(startedAtMs).toISOString(), exit: exit ? exitView(exit) : null };
}
