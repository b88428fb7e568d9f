// Loaded into a node agent, to kill it just before the Nth step that changes something: a rename, a link, a removal, a
// write to a cgroup's freezer, a command to a VMM, or a program that it has started. SIGWINCH makes it read N from a file.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";

if (process.env.KILNBOX_SERVICE === "node-1") {
  const file = `${process.argv.find((word) => word.startsWith("--data-dir=")).slice("--data-dir=".length)}/crash-at`;
  let left = 0;
  process.on("SIGWINCH", () => {
    if (!fs.existsSync(file)) return;
    left = Number(fs.readFileSync(file, "utf8"));
    fs.rmSync(file);
  });
  const step = (what) => {
    if (--left !== 0) return;
    fs.writeSync(2, `killed before: ${what.slice(0, 300)}\n`);
    process.kill(process.pid, "SIGKILL");
  };
  const watch = (owner, name, counts) => {
    const original = owner[name];
    owner[name] = function (first, ...rest) {
      if (left > 0 && typeof first === "string" && counts.test(first)) step(`${name} ${first}`);
      return original.call(this, first, ...rest);
    };
  };
  for (const name of ["rename", "link", "rm"]) watch(fs.promises, name, /./);
  watch(fs, "renameSync", /./);
  watch(fs.promises, "writeFile", /\/freezer\/|cgroup\.freeze/);
  watch(
    Socket.prototype,
    "write",
    /"execute":"(?!qmp_|query-|x-debug)|^(PUT|PATCH) \/(vm|snapshot|api)|^\{"id":\d+,"(launch|run)"(?!.*list chain)/,
  );
  syncBuiltinESMExports();
}
