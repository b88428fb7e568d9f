import type { Sandbox } from "@kilnbox/sdk";
import type { Command } from "commander";
import { dataDirOption } from "../flags.ts";
import { throwaways } from "../job/throwaways.ts";
import { onStopSignal } from "../stop-signals.ts";
import { say } from "../terminal.ts";
import { sandboxFrom, type Where } from "./find.ts";
import { type SandboxFlags, withSandboxFlags } from "./sandbox-flags.ts";

interface ShellFlags extends Where, SandboxFlags {
  attach?: string;
  user?: string;
  workdir?: string;
}

async function shellIn(
  box: Sandbox,
  { attach, user, workdir: cwd, env, envFile }: ShellFlags,
  lasts: boolean,
): Promise<void> {
  if (!lasts) onStopSignal((exitCode) => box.kill().finally(() => process.exit(exitCode)));
  const { interact, windowSize } = await import("../interact.ts");
  const terminal = attach
    ? box.pty.attach(attach)
    : await box.pty.create({ ...windowSize(), user, cwd, env: { ...envFile, ...env } });
  // A quiet terminal keeps nothing awake, and a sandbox that was made for it would be taken for abandoned.
  if (!lasts) terminal.wait().catch(() => {});
  process.exitCode = await interact(terminal, attach ? (await terminal.info()).outputBytes : 0);
  if (process.exitCode === undefined && lasts)
    say(`Detached. Return with: kilnbox shell --attach ${terminal.id} ${box.id}`);
}

export function addShellCommand(program: Command): void {
  withSandboxFlags(
    program.command("shell").description("open a terminal in a sandbox, or in a new one; Enter, ~ and . detach"),
  )
    .argument("[sandbox]", "its id or name")
    .option("--attach <process>", "return to a terminal that is open")
    .option("-w, --workdir <dir>", "the folder to start in")
    .option("-u, --user <user>", "the user to run as")
    .addOption(dataDirOption())
    .action(async (sandbox: string | undefined, flags: ShellFlags) => {
      if (!process.stdin.isTTY)
        throw new Error("`shell` needs a terminal. To pipe commands in, use `kilnbox exec SANDBOX bash`.");
      const usable = flags.attach ? ["attach"] : ["user", "workdir", "env", "envFile"];
      const stray = Object.keys(flags).find((name) => name !== "dataDir" && !usable.includes(name));
      if (sandbox && stray)
        throw new Error(
          `--${stray.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} can't change what already exists. Leave it out.`,
        );
      if (!sandbox && flags.attach) throw new Error("Name the sandbox that the terminal is in.");
      await (sandbox
        ? shellIn(await sandboxFrom(sandbox, flags), flags, true)
        : (await throwaways(flags)).use(flags, (box) => shellIn(box, flags, false)));
    });
}
