import { hasCode, messageOf } from "@kilnbox/errors";
import { type ConnectionOptions, Sandbox } from "@kilnbox/sdk";
import { Command, type CommandOptions } from "commander";
import { connection } from "../connection.ts";
import { dataDirOption, keyValue } from "../flags.ts";
import { KILNBOX_FAILED, printJson, say } from "../terminal.ts";
import { metadataOption } from "./sandbox-flags.ts";

export interface Where {
  dataDir: string;
}

/** By id, or else by name. */
export async function findSandbox(idOrName: string, options: ConnectionOptions): Promise<Sandbox> {
  try {
    return await Sandbox.connect(idOrName, options);
  } catch (error) {
    if (!hasCode(error, "sandbox_not_found")) throw error;
    const [named] = await Sandbox.list({ ...options, name: idOrName }).catch(() => []);
    if (!named) throw error;
    return Sandbox.connect(named.id, options);
  }
}

export async function sandboxFrom(idOrName: string, { dataDir }: Where): Promise<Sandbox> {
  return findSandbox(idOrName, await connection(dataDir));
}

/** No id or name has a comma or an equals sign. */
async function idsFor(choice: string, { dataDir }: Where): Promise<string[]> {
  if (!choice.includes("=")) return choice.split(",").filter(Boolean);
  const found = await Sandbox.list({ ...(await connection(dataDir)), metadata: keyValue(choice) });
  if (found.length === 0) say("No sandbox has that label.");
  return found.map(({ id }) => id);
}

/** Runs its action for each sandbox that its first argument stands for, in turn. One that fails stops no other. */
class SandboxCommand extends Command {
  override action(run: Parameters<Command["action"]>[0]): this {
    return super.action(async (choice: string, ...rest: unknown[]) => {
      if (!/[,=]/.test(choice)) return run.call(this, choice, ...rest);
      let firstFailure: typeof process.exitCode;
      for (const sandbox of await idsFor(choice, this.opts<Where>())) {
        say(`${sandbox}:`);
        try {
          await run.call(this, sandbox, ...rest);
        } catch (error) {
          say(messageOf(error));
          process.exitCode = KILNBOX_FAILED;
        }
        firstFailure ||= process.exitCode;
      }
      process.exitCode = firstFailure;
    });
  }
}

/** A command whose first argument is a sandbox. */
export function onSandbox(parent: Command, name: string, description: string, options?: CommandOptions): Command {
  const command = new SandboxCommand(name).copyInheritedSettings(parent);
  parent.addCommand(command, options);
  return command
    .description(description)
    .argument("<sandbox>", "its id or name, several with commas between them, or a label as KEY=VALUE")
    .addOption(dataDirOption());
}

export interface Several extends Where {
  metadata?: Record<string, string>;
}

/** A command that takes several sandboxes, or a label. */
export function onSandboxes(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .argument("[sandboxes...]", "ids or names")
    .addOption(metadataOption("instead, all with this label"))
    .addOption(dataDirOption());
}

/** Gives what `work` gave for each sandbox, in order. One that fails is told of, sets the exit code, and stops no other. */
export async function eachSandbox<Result>(
  named: string[],
  { dataDir, metadata, state }: Several & { state?: string },
  work: (box: Sandbox) => Promise<Result>,
): Promise<Result[]> {
  if (named.length > 0 === Boolean(metadata)) throw new Error("Name the sandboxes, or give --metadata, but not both.");
  const options = await connection(dataDir);
  const chosen = metadata ? (await Sandbox.list({ ...options, metadata, state })).map(({ id }) => id) : named;
  if (chosen.length === 0) say("No sandbox has that label.");
  const results: Result[] = [];
  for (const sandbox of chosen) {
    try {
      results.push(await work(await findSandbox(sandbox, options)));
    } catch (error) {
      say(chosen.length > 1 ? `${sandbox}: ${messageOf(error)}` : messageOf(error));
      process.exitCode = KILNBOX_FAILED;
    }
  }
  return results;
}

/** Prints an object if one sandbox was named, and otherwise an array. */
export function printEach(named: string[], results: unknown[]): void {
  if (named.length !== 1) printJson(results);
  else if (results.length > 0) printJson(results[0]);
}
