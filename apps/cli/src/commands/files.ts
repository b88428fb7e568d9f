import type { FileEntry, Files, Found, SearchOptions } from "@kilnbox/sdk";
import type { Command } from "commander";
import { jsonOption, wholeNumber } from "../flags.ts";
import { print, printable, printJson, printTable, say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";

type Options = SearchOptions & { replaceAll?: boolean; depth?: number; recursive?: boolean; mode?: string };
type Work = (files: Files, path: string, other: string, options: Options, json: boolean) => Promise<void>;

function show(entries: FileEntry[]): void {
  printTable(entries, {
    TYPE: (entry) => entry.type,
    MODE: (entry) => entry.mode,
    OWNER: ({ uid, gid }) => `${uid}:${gid}`,
    BYTES: (entry) => entry.sizeBytes,
    MODIFIED: (entry) => entry.modifiedAt.replace(/\.\d+/, ""),
    PATH: ({ path, target }) => (target ? `${path} -> ${target}` : path),
  });
}

function showFound<Item>(found: Found<Item>, json: boolean, lineOf: (item: Item) => string): void {
  if (json) printJson(found);
  else for (const item of found.items) print(printable(lineOf(item).replaceAll("\t", " ")));
  if (found.truncated) say("There may be more. Raise --limit, or narrow the search.");
}

export function addFileCommands(program: Command): void {
  const group = program.command("files").description("look at and change a sandbox's files; `cp` moves their content");
  const add = (name: string, description: string, work: Work): Command => {
    const command = onSandbox(group, name, description)
      .argument("<path>")
      .option("-u, --user <user>", "the user to act as");
    return command.action(async () => {
      const [sandbox = "", path = "", other = ""] = command.args;
      const { dataDir, json = false, ...options } = command.opts<Where & Options & { json?: boolean }>();
      await work((await sandboxFrom(sandbox, { dataDir })).files, path, other, options, json);
    });
  };

  add("ls", "list a folder", async (files, path, _, options, json) =>
    (json ? printJson : show)(await files.list(path, options)),
  )
    .option("--depth <n>", "how many levels", wholeNumber(1, 128))
    .addOption(jsonOption());
  add("stat", "describe a file", async (files, path, _, options, json) => {
    const entry = await files.stat(path, options);
    if (json) printJson(entry);
    else show([entry]);
  }).addOption(jsonOption());
  const search = add(
    "search",
    "print the lines that match a regular expression",
    async (files, path, pattern, options, json) =>
      showFound(await files.search(pattern, { ...options, path }), json, (at) => `${at.path}:${at.line}:${at.text}`),
  )
    .argument("<pattern>", "in RE2's syntax")
    .option("--glob <glob>", "only in the files that match this")
    .option("-i, --ignore-case", "take capitals and small letters for the same")
    .option("-F, --literal", "the pattern is plain text");
  const glob = add("glob", "print the paths that match a glob", async (files, path, pattern, options, json) =>
    showFound(await files.glob(pattern, { ...options, path }), json, (entry) => entry.path),
  ).argument("<glob>", "such as '*.py' or 'src/**/*.ts'");
  for (const command of [search, glob])
    command.option("--limit <n>", "the most to print (default: 100)", wholeNumber(1, 1000)).addOption(jsonOption());
  const replace: Command = add("replace", "replace exact text in a file", async (files, path, oldText, options) =>
    say(`Replaced ${await files.replace(path, oldText, replace.args[3] ?? "", options)}.`),
  )
    .argument("<old>")
    .argument("<new>")
    .option("--replace-all", "wherever it is; otherwise it must be there only once");
  add("mkdir", "make a folder, and those above it", (files, path, _, options) => files.mkdir(path, options)).option(
    "--mode <mode>",
    "in octal",
  );
  add("mv", "rename a file or a folder", (files, path, to, options) => files.move(path, to, options)).argument("<to>");
  add("symlink", "make a symlink at path", (files, path, to, options) => files.symlink(path, to, options)).argument(
    "<to>",
  );
  add("chmod", "set a file's mode", (files, path, mode, options) => files.chmod(path, mode, options)).argument(
    "<mode>",
    "in octal",
  );
  add("rm", "remove a file or a folder", (files, path, _, options) => files.remove(path, options)).option(
    "-r, --recursive",
    "and all that is in it",
  );
  add("watch", "print a folder's changes as they happen", async (files, path, _, options, json) => {
    for await (const event of await files.watch(path, options)) {
      if (!process.stdout.writable) break;
      print(json ? JSON.stringify(event) : `${event.type} ${printable(event.path)}`);
    }
  })
    .option("-r, --recursive", "and those below it")
    .addOption(jsonOption());
}
