import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { CodeOptions, CodeResult, Language } from "@kilnbox/sdk";
import { type Command, Option } from "commander";
import { durationMs, jsonOption } from "../flags.ts";
import { onStopSignal } from "../stop-signals.ts";
import { print, printJson, printTable, say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";

interface CodeFlags extends Where {
  language?: Language;
  context?: string;
  timeout?: number;
  images?: string;
  json?: boolean;
}

const languageOption = (): Option =>
  new Option("-l, --language <language>", "(default: python)").choices([
    "python",
    "javascript",
    "typescript",
    "bash",
    "r",
  ]);

async function show({ results, error, timedOut, stateLost }: CodeResult, images: string | undefined): Promise<void> {
  for (const [index, { text, png }] of results.entries()) {
    if (text !== undefined) print(text);
    const file = images && join(images, `result-${index + 1}.png`);
    if (png && file) await writeFile(file, Buffer.from(png, "base64"));
    if (png) say(file ? `saved ${file}` : "that result is an image. --images DIR saves it.");
  }
  if (error) process.stderr.write(`${error.traceback || `${error.name}: ${error.value}`}\n`);
  if (timedOut) say("the cell timed out.");
  if (stateLost) say("the interpreter ended, and its variables are gone.");
}

export function addCodeCommands(program: Command): void {
  onSandbox(program, "code", "run a cell in a context that keeps its state; exits with 1 on an error in the code")
    .argument("[code]", "the code (default: stdin)")
    .addOption(languageOption())
    .option("--context <id>", "a context of its own, from `kilnbox context create`")
    .option("--timeout <duration>", "interrupt it after this long, and exit with 124 (default: 10m)", durationMs)
    .option("--images <dir>", "save plots there")
    .addOption(jsonOption())
    .action(async (sandbox: string, code: string | undefined, flags: CodeFlags) => {
      const box = await sandboxFrom(sandbox, flags);
      const source = code ?? (await text(process.stdin));
      const live: CodeOptions = {
        onStdout: (part) => process.stdout.write(part),
        onStderr: (part) => process.stderr.write(part),
      };
      onStopSignal((exitCode) =>
        box.contexts.interrupt(flags.context ?? flags.language ?? "python").catch(() => process.exit(exitCode)),
      );
      const result = await box.runCode(source, {
        language: flags.language,
        contextId: flags.context,
        timeoutMs: flags.timeout,
        ...(!flags.json && live),
      });
      if (flags.json) printJson(result);
      else await show(result, flags.images);
      process.exitCode = result.timedOut ? 124 : Number(result.error !== null);
    });

  const group = program.command("context").description("manage a sandbox's code contexts");
  onSandbox(group, "create", "start a context, and print its id")
    .addOption(languageOption())
    .option("--cwd <dir>", "the folder to run in")
    .option("-u, --user <user>", "the user to run as")
    .action(
      async (
        sandbox: string,
        { dataDir, ...options }: Where & { language?: Language; cwd?: string; user?: string },
      ) => {
        print((await (await sandboxFrom(sandbox, { dataDir })).contexts.create(options)).id);
      },
    );
  onSandbox(group, "ls", "list contexts")
    .addOption(jsonOption())
    .action(async (sandbox: string, flags: Where & { json?: boolean }) => {
      const contexts = await (await sandboxFrom(sandbox, flags)).contexts.list();
      if (flags.json) printJson(contexts);
      else
        printTable(contexts, {
          ID: (each) => each.id,
          LANGUAGE: (each) => each.language,
          STATE: ({ busy }) => (busy ? "busy" : "idle"),
        });
    });
  for (const [name, method] of [
    ["interrupt", "interrupt"],
    ["restart", "restart"],
    ["rm", "delete"],
  ] as const) {
    onSandbox(group, name, `${method} a context`)
      .argument("<context>", "its id, or a language for that one's default context")
      .action(async (sandbox: string, id: string, flags: Where) =>
        (await sandboxFrom(sandbox, flags)).contexts[method](id),
      );
  }
}
