import { expect } from "vitest";
import { NESTED } from "./host.ts";
import { sh } from "./shared-cluster.ts";

const SERVER = `python3 -S -c '
import _socket
x = 6 * 7
server = _socket.socket(); server.bind(("127.0.0.1", 8000)); server.listen(9); print("up", flush=True)
while True:
    client = _socket.socket(fileno=server._accept()[0]); client.send(b"%d" % x); client.close()
'`;

/** The nested host has only `base`, on which a Jupyter kernel would take it many minutes to start. */
export const WORKLOAD_IMAGE = NESTED ? "base" : "code-interpreter";

/** Gives a sandbox a Python variable, a server, a terminal and a file that isn't synced. */
export async function startWorkload(box) {
  const server = await box.commands.start(SERVER);
  for await (const _ of server.output()) break;
  const terminal = await box.pty.create({ command: ["bash", "--norc"] });
  await terminal.write("kept=$((6 * 7))\r");
  if (!NESTED) await box.runCode("x = 6 * 7");
  await box.files.write("unsynced", "");
  await sh(box, "printf 42 >>unsynced");
  return terminal.id;
}

let asked = 0;
export async function expectWorkload(box, screen) {
  expect(await sh(box, "read -r x </dev/tcp/127.0.0.1/8000; echo $x $(<unsynced)")).toBe("42 42");
  if (!NESTED) expect(await box.runCode("x")).toMatchObject({ results: [{ text: "42" }], stateLost: false });
  screen.type(`echo answer-${++asked}-$kept\r`);
  await screen.shows(`answer-${asked}-42`);
}
