import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { CommandOptions, Sandbox } from "@kilnbox/sdk";

const [BASELINE, PATCH] = ["refs/kilnbox/baseline", ".git/kilnbox.patch"];

// No attribute may convert a file, so that the patch fits the bytes that were copied. A file that git tracks counts, even if it is ignored.
const COMMIT_ALL = `
git init -q --initial-branch main
echo '* -text -filter -ident -working-tree-encoding' >.git/info/attributes
git config user.name Kilnbox && git config user.email kilnbox@localhost
git ls-files -z --others | grep -zFxf "$0" | git update-index --add -z --stdin
git add -A
git commit -q --allow-empty --no-verify -m 'The working tree'
git update-ref ${BASELINE} HEAD`;

const DIFF = `
git add -A
git diff --cached --binary --no-color --no-ext-diff --no-textconv --src-prefix="a/$0" --dst-prefix="b/$0" ${BASELINE} >${PATCH}
git diff --cached --shortstat ${BASELINE}`;

async function git(box: Sandbox, script: string, argument: string, options: CommandOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await box.commands.run(["bash", "-ec", script, argument], options);
  if (exitCode !== 0) throw new Error(`git failed in the sandbox, so there can be no patch: ${stderr.trim()}`);
  return stdout.trim();
}

/** Makes the folder a repository, whose one commit is what later changes are measured from. */
export async function commitBaseline(box: Sandbox, copied: string[], options: CommandOptions): Promise<void> {
  const list = "/tmp/kilnbox-baseline";
  await box.files.write(list, copied.map((path) => path.replace(/^\.\//, "")).join("\n"), {
    signal: options.signal,
    user: options.user,
  });
  await git(box, COMMIT_ALL, list, options);
}

/** Gives a line that sums the changes up, or nothing if there are none. `prefix` goes before each path. */
export async function savePatch(box: Sandbox, file: string, prefix: string, options: CommandOptions): Promise<string> {
  const { cwd, user, signal } = options;
  const summary = await git(box, DIFF, prefix, options);
  if (summary)
    await pipeline(
      await box.files.readStream(`${cwd}/${PATCH}`, { user, signal }),
      createWriteStream(file, { flags: "wx" }),
    );
  return summary;
}
