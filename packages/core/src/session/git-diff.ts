import { isUtf8 } from "node:buffer";
import { ServiceError } from "@kilnbox/errors";
import type { Git } from "./git-command.ts";
import WITH_UNTRACKED from "./git-diff.sh?raw";

/** So that the patch applies, whatever the repository's settings are. */
const FOR_APPLYING = ["--binary", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];

/** A part for each file. No line of a file's content can begin so, since each has a mark before it. */
const partsOf = (patch: Buffer): Buffer[] =>
  patch
    .toString("latin1")
    .split(/(?<=\n)(?=diff --git )/)
    .map((part) => Buffer.from(part, "latin1"));

const headerOf = (part: Buffer): string => part.toString("latin1", 0, part.indexOf("\n"));

/** A patch that is text and still applies. A file whose changes aren't UTF-8 is in it as a binary file would be. */
export async function makePatch(git: Git, args: string[], { untracked }: { untracked: boolean }): Promise<string> {
  const run = (...settings: string[]): Promise<Buffer> =>
    git.readLarge("diff", [
      ...(untracked ? ["sh", "-c", WITH_UNTRACKED, "git"] : ["git"]),
      ...["core.quotePath=true", ...settings].flatMap((setting) => ["-c", setting]),
      ...["diff", ...FOR_APPLYING, ...args],
    ]);
  const patch = await run();
  if (isUtf8(patch)) return patch.toString();
  // With this setting, git takes every file for binary. A file whose type has changed has two parts under one header.
  const binary = partsOf(await run("diff.default.binary=true"));
  const parts = partsOf(patch).map((part, at) => {
    const other = binary[at];
    return isUtf8(part) || !other || headerOf(other) !== headerOf(part) ? part : other;
  });
  const bad = parts.find((part) => !isUtf8(part));
  if (!bad) return Buffer.concat(parts).toString();
  throw new ServiceError(
    "git_failed",
    `The changes in "${headerOf(bad).slice(0, 300)}" aren't UTF-8, and git can't give them as binary. Run git diff as a command, with its output in a file.`,
  );
}
