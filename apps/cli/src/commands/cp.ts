import type { Command } from "commander";
import { dataDirOption } from "../flags.ts";
import { sandboxFrom, type Where } from "./find.ts";

function inSandbox(text: string): { sandbox: string; path: string } | undefined {
  const [, sandbox, path] = /^([A-Za-z0-9][\w.-]*):(.*)$/s.exec(text) ?? [];
  return sandbox ? { sandbox, path: path || "./" } : undefined;
}

export function addCopyCommand(program: Command): void {
  program
    .command("cp")
    .description("copy a file or a folder into or out of a sandbox")
    .argument("<source>", "a path, SANDBOX:PATH, or - for stdin")
    .argument("<target>", "a path, SANDBOX:PATH, or - for stdout, where a folder comes as tar")
    .option("-u, --user <user>", "the sandbox's user to act as")
    .option("--gitignore", "for a folder of a checkout here: leave out what git ignores")
    .addOption(dataDirOption())
    .action(async (source: string, target: string, flags: Where & { user?: string; gitignore?: boolean }) => {
      const [from, to] = [inSandbox(source), inSandbox(target)];
      const remote = from ?? to;
      if (!remote || (from && to))
        throw new Error("Exactly one side must be SANDBOX:PATH. Write ./ before a local name that has a colon.");
      if (flags.gitignore && (from || source === "-"))
        throw new Error("--gitignore is for copying a folder into a sandbox. Leave it out.");
      const filter = flags.gitignore ? await (await import("../copy/git-ignored.ts")).unlessIgnored(source) : undefined;
      const [{ files }, { download, upload }] = await Promise.all([
        sandboxFrom(remote.sandbox, flags),
        import("../copy/copy.ts"),
      ]);
      const options = { user: flags.user };
      await (from ? download(files, from.path, target, options) : upload(files, source, remote.path, options, filter));
    });
}
