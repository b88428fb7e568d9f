import { messageOf } from "@kilnbox/errors";
import { CommanderError } from "commander";
import { program } from "./program.ts";
import { AlreadyReported, KILNBOX_FAILED, say } from "./terminal.ts";

// A reader that has had enough, like `head`, is no error. Commands that must know of it look at their own writes.
process.stdout.on("error", () => {});
process.stderr.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError || error instanceof AlreadyReported)) say(messageOf(error));
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : KILNBOX_FAILED;
}
// Open stdin and idle connections must not keep a finished command alive, but its output must get out first.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit();
