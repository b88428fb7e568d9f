import type { Sandbox, StartOptions } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { attach, SignalRelay } from "../attach.ts";
import { dataDirOption, durationMs } from "../flags.ts";
import { type JobFlags, withJob, withJobFlags } from "../job/job.ts";
import { copyOut, resultPath } from "../job/working-tree.ts";
import { runtimeOptions } from "../runtime-flags.ts";
import { print, say } from "../terminal.ts";
import { onSandbox, sandboxFrom } from "./find.ts";
import { envFileOption, envOption, type SandboxFlags, withSandboxFlags } from "./sandbox-flags.ts";

interface CommandFlags extends Pick<SandboxFlags, "env" | "envFile"> {
  dataDir: string;
  workdir?: string;
  user?: string;
  timeout?: number;
}

function withCommandFlags(command: Command): Command {
  return command
    .argument("<command...>", "a program and its arguments")
    .option("-w, --workdir <dir>", "the folder to run in")
    .option("-u, --user <user>", "the user to run as")
    .option("--timeout <duration>", "kill the command after this long, and exit with 124", durationMs)
    .passThroughOptions();
}

function startOptions({ workdir, user, timeout, env, envFile }: CommandFlags): StartOptions {
  return { cwd: workdir, user, timeoutMs: timeout, env: { ...envFile, ...env } };
}

async function runIn(box: Sandbox, argv: string[], flags: CommandFlags, signals: SignalRelay): Promise<void> {
  process.exitCode = signals.interruption;
  if (signals.interruption) return;
  const started = await box.commands.start(argv, { ...startOptions(flags), openStdin: true, backpressure: true });
  signals.connect(started);
  process.exitCode = await attach(started);
}

async function runInTerminal(box: Sandbox, command: string[], flags: CommandFlags): Promise<void> {
  const { interact, windowSize } = await import("../interact.ts");
  const terminal = await box.pty.create({ ...startOptions(flags), ...windowSize(), command });
  process.exitCode = await interact(terminal);
  if (process.exitCode === undefined) say(`Detached. Return with: kilnbox shell --attach ${terminal.id} ${box.id}`);
}

export function addRunCommands(program: Command): void {
  const run = program
    .command("run")
    .description("run a command in a new sandbox, starting a local cluster if none is set")
    .addOption(dataDirOption());
  for (const option of runtimeOptions()) run.addOption(option);
  withCommandFlags(withJobFlags(withSandboxFlags(run)))
    .option("--out <path>", "a file or folder to bring back afterwards, even if the command fails", resultPath)
    .action((argv: string[], flags: CommandFlags & JobFlags & { out?: string[] }) => {
      const signals = new SignalRelay();
      return withJob(flags, signals, async ({ box, tree, cwd }) => {
        await runIn(box, argv, { ...flags, workdir: cwd }, signals);
        signals.disconnect();
        await copyOut(box, cwd ?? ".", flags.out ?? [], tree?.dir ?? ".", { user: flags.user, signal: signals.signal });
      });
    });

  const exec = onSandbox(program, "exec", "run a command in a sandbox");
  withCommandFlags(exec.addOption(envOption()).addOption(envFileOption()))
    .addOption(new Option("-i, --interactive", "pass stdin on, as it does anyway").conflicts("detach"))
    .addOption(new Option("-t, --tty", "give it a terminal").conflicts("detach"))
    .option("-d, --detach", "leave it running, and print its process id")
    .option("--keep-awake", "with --detach, keep the sandbox from going idle while it runs")
    .action(
      async (
        sandbox: string,
        words: string[],
        flags: CommandFlags & { detach?: boolean; keepAwake?: boolean; tty?: boolean },
      ) => {
        const argv = words[0] === "--" ? words.slice(1) : words;
        if (words[0] !== "--" && words[0]?.startsWith("-"))
          throw new Error(`Put ${words[0]} before the sandbox: kilnbox exec [options] SANDBOX COMMAND`);
        if (flags.keepAwake && !flags.detach)
          throw new Error(
            "A command that you wait for keeps its sandbox awake already. Add --detach, or leave --keep-awake out.",
          );
        if (flags.tty && !process.stdin.isTTY) throw new Error("-t needs a terminal. To pipe input in, leave it out.");
        const box = await sandboxFrom(sandbox, flags);
        if (flags.detach)
          print((await box.commands.start(argv, { ...startOptions(flags), keepAwake: flags.keepAwake })).id);
        else if (flags.tty) await runInTerminal(box, argv, flags);
        else await runIn(box, argv, flags, new SignalRelay().listen());
      },
    );
}
