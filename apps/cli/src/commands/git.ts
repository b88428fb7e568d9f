import type { Git, GitAuthor, GitOutput } from "@kilnbox/sdk";
import { type Command, InvalidArgumentError, Option } from "commander";
import { jsonOption, wholeNumber } from "../flags.ts";
import { print, printJson, printTable, say } from "../terminal.ts";
import { onSandbox, sandboxFrom, type Where } from "./find.ts";

function author(text: string): GitAuthor {
  const [, name, email] = /^(.+?) *<(.+)>$/.exec(text) ?? [];
  if (name && email) return { name, email };
  throw new InvalidArgumentError('Give it as "Name <address>".');
}

function tokenFrom(name: string): string {
  const token = process.env[name]?.trim();
  if (token) return token;
  // Not commander's kind of error, which would print what was typed, and that may be the token itself.
  throw new Error("--token-env takes the name of a variable that holds the token, and there is none of that name.");
}

function showOutput({ output, omittedBytes }: GitOutput): void {
  process.stdout.write(output);
  if (omittedBytes > 0) say(`${omittedBytes} bytes were left out of the middle.`);
}

export function addGitCommands(program: Command): void {
  const group = program.command("git").description("use git in a sandbox, with a token that isn't stored there");

  /** Flags are named as the SDK's options are, and pass straight through. */
  function add<T>(
    name: string,
    description: string,
    call: (git: Git, path: string, rest: string[], options: object) => Promise<T>,
    show: (result: T) => void,
  ): Command {
    const command = onSandbox(group, name, description)
      .argument("<path>", "the working tree")
      .option("-u, --user <user>", "the user to run as")
      .addOption(jsonOption());
    return command.action(async () => {
      const [sandbox = "", path = "", ...rest] = command.args;
      const { dataDir, json, tokenEnv, ...options } = command.opts<Where & { json?: boolean; tokenEnv?: string }>();
      const token = tokenEnv && tokenFrom(tokenEnv);
      (json ? printJson : show)(
        await call((await sandboxFrom(sandbox, { dataDir })).git, path, rest, { ...options, token }),
      );
    });
  }
  const online = (command: Command): Command =>
    command
      .option("--token-env <name>", "the variable that holds the token")
      .option("--username <name>", "the name that goes with it")
      .option("--branch <name>", "which branch");
  const files = (paths: string[]): { files?: string[] } => (paths.length > 0 ? { files: paths } : {});
  const authorOption = (): Option => new Option("--author <who>", '"Name <address>"').argParser(author);

  online(
    add(
      "clone",
      "clone a repository to path",
      (git, path, [url = ""], options) => git.clone(url, path, options),
      showOutput,
    ),
  )
    .argument("<url>")
    .option("--depth <n>", "how many commits", wholeNumber(1, 1e9));
  add(
    "status",
    "show the branch and the changed files",
    (git, path, _, options) => git.status(path, options),
    (status) => {
      print(`On ${status.branch ?? "no branch"}, ${status.ahead} ahead and ${status.behind} behind`);
      printTable(status.files, {
        STAGED: (file) => file.staged,
        UNSTAGED: (file) => file.unstaged,
        PATH: (file) => file.path,
      });
    },
  );
  add(
    "add",
    "stage files, or all changes",
    (git, path, rest, options) => git.add(path, { ...options, ...files(rest) }),
    showOutput,
  ).argument("[files...]");
  add(
    "commit",
    "commit what is staged, and print the id",
    (git, path, [message = ""], options) => git.commit(path, message, options),
    ({ commit }) => print(commit),
  )
    .argument("<message>")
    .addOption(authorOption());
  add(
    "branch",
    "list branches",
    (git, path, _, options) => git.branch(path, options),
    ({ branches }) =>
      printTable(branches, {
        BRANCH: ({ name, current }) => `${current ? "* " : ""}${name}`,
        COMMIT: (branch) => branch.commit,
      }),
  )
    .option("--create <name>", "make one first")
    .option("--delete <name>", "delete one first");
  add(
    "checkout",
    "switch to a branch or a revision",
    (git, path, [ref = ""], options) => git.checkout(path, ref, options),
    showOutput,
  )
    .argument("<ref>")
    .option("--create", "as a new branch");
  add(
    "log",
    "list commits",
    (git, path, _, options) => git.log(path, options),
    ({ commits }) =>
      printTable(commits, {
        COMMIT: ({ commit }) => commit.slice(0, 12),
        AUTHOR: (each) => each.authorName,
        SUBJECT: ({ message }) => message.split("\n")[0],
      }),
  ).option("--limit <n>", "how many (default: 20)", wholeNumber(1, 1000));
  add(
    "diff",
    "show changes as a patch",
    (git, path, rest, options) => git.diff(path, { ...options, ...files(rest) }),
    showOutput,
  )
    .argument("[files...]")
    .option("--staged", "show what is staged")
    .option("--untracked", "show untracked files as new ones (default, unless --staged)")
    .option("--no-untracked", "leave them out")
    .option("--ref <ref>", "what to compare with");
  online(add("pull", "fetch and fast-forward", (git, path, _, options) => git.pull(path, options), showOutput))
    .option("--remote <name>", "the remote's name")
    .option("--rebase", "rebase local commits on what is fetched")
    .addOption(authorOption());
  online(add("push", "push a branch", (git, path, _, options) => git.push(path, options), showOutput))
    .option("--remote <name>", "the remote's name")
    .option("--force", "with a lease");
}
