import { messageOf } from "@kilnbox/errors";
import { Sandbox } from "@kilnbox/sdk";
import type { Command } from "commander";
import { attach, SignalRelay } from "../attach.ts";
import { connection } from "../connection.ts";
import { dataDirOption, durationMs } from "../flags.ts";
import { EMULATION_NOTICE, say } from "../terminal.ts";
import { findSandbox } from "./find.ts";
import { envOption, type SandboxFlags, settingsFrom, withSandboxFlags } from "./sandbox-flags.ts";

/** Reading output counts as activity, so this runs out only once `run` has died. It is longer than the SDK keeps retrying. */
const ABANDONED_AFTER_MS = 15_000;

interface CommandFlags {
  dataDir: string;
  workdir?: string;
  user?: string;
  timeout?: number;
  env?: Record<string, string>;
}

function withCommandFlags(command: Command): Command {
  return command
    .argument("<command...>", "a program and its arguments")
    .option("-w, --workdir <dir>", "the folder to run in")
    .option("-u, --user <user>", "the user to run as")
    .option("--timeout <duration>", "kill the command after this long, and exit with 124", durationMs)
    .addOption(dataDirOption())
    .passThroughOptions();
}

async function runIn(box: Sandbox, argv: string[], flags: CommandFlags, signals: SignalRelay): Promise<number> {
  if (signals.interruption) return signals.interruption;
  const { workdir: cwd, user, timeout: timeoutMs, env } = flags;
  const started = await box.commands.start(argv, { cwd, user, timeoutMs, env, openStdin: true, backpressure: true });
  signals.connect(started);
  return attach(started);
}

export function addRunCommands(program: Command): void {
  const run = program
    .command("run")
    .description("run a command in a new sandbox, starting a local cluster if none is set");
  withCommandFlags(withSandboxFlags(run)).action(async (argv: string[], flags: CommandFlags & SandboxFlags) => {
    const startedCluster =
      !process.env.KILNBOX_URL && (await (await import("../cluster/up.ts")).startIfDown(flags.dataDir));
    const options = await connection(flags.dataDir);
    const signals = new SignalRelay();
    const lifecycle = { idleTimeoutMs: ABANDONED_AFTER_MS, onTimeout: "kill" };
    const box = await Sandbox.create({ ...options, ...settingsFrom(flags), lifecycle });
    try {
      if (box.info.authority.acceleration === "emulated" && !startedCluster) say(EMULATION_NOTICE);
      process.exitCode = await runIn(box, argv, flags, signals);
    } finally {
      await box
        .kill()
        .catch((error: unknown) => say(`sandbox ${box.id} will be killed once it is idle. ${messageOf(error)}`));
    }
  });

  const exec = program
    .command("exec")
    .description("run a command in a sandbox")
    .argument("<sandbox>", "its id or name")
    .addOption(envOption());
  withCommandFlags(exec).action(async (sandbox: string, words: string[], flags: CommandFlags) => {
    const argv = words[0] === "--" ? words.slice(1) : words;
    if (words[0] !== "--" && words[0]?.startsWith("-"))
      throw new Error(`Put ${words[0]} before the sandbox: kilnbox exec [options] SANDBOX COMMAND`);
    const box = await findSandbox(sandbox, await connection(flags.dataDir));
    process.exitCode = await runIn(box, argv, flags, new SignalRelay());
  });
}
