// The harness runs inside a sandbox, so its sessions pause, move and fork with the sandbox, and no gateway holds any of them.
// Each connection brings one call as a line of JSON, and gets one line back. Events follow that line.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { messageOf, ServiceError } from "@kilnbox/errors";
import { type HarnessCall, RUN_DIR } from "./calls.ts";
import { installedAgents } from "./definitions.ts";
import { Sessions } from "./sessions.ts";

const MAX_MESSAGE_LENGTH = 2000;
const sessions = new Sessions();

async function answer(request: HarnessCall): Promise<object | undefined> {
  switch (request.call) {
    case "agents":
      return { items: installedAgents() };
    case "sessions":
      return { items: sessions.list().map(({ view }) => view) };
    case "start":
      return (await sessions.start(request)).view;
    case "get":
    case "events":
      return sessions.get(request.id).view;
    case "delete":
      return void sessions.delete(request.id);
    case "cancel":
      return void sessions.get(request.id).cancel();
    case "prompt":
      return sessions.get(request.id).prompt(request.identity, request.text);
    case "answer":
      return void sessions.get(request.id).permissions.answer(request.permissionId, request.allow);
    default:
      throw new ServiceError("unsupported", "This sandbox's harness is too old for that. Use a new sandbox.");
  }
}

async function* linesFor(request: HarnessCall, signal: AbortSignal): AsyncGenerator<string> {
  try {
    yield `${JSON.stringify((await answer(request)) ?? {})}\n`;
  } catch (error) {
    const code = error instanceof ServiceError ? error.code : "agent_failed";
    return yield `${JSON.stringify({ error: { code, message: messageOf(error).slice(0, MAX_MESSAGE_LENGTH) } })}\n`;
  }
  if (request.call !== "events") return;
  yield* sessions.get(request.id).events.read(request.offset, request.follow, signal);
  yield "null\n";
}

async function serve(socket: Socket): Promise<void> {
  const left = new AbortController();
  socket.on("error", () => {}).on("close", () => left.abort());
  const lines = createInterface({ input: socket }).on("error", () => {});
  const [line] = await once(lines, "line", { signal: left.signal });
  const request: HarnessCall = JSON.parse(line);
  // An agent can take longer to start than the sandbox takes to go idle. Traffic keeps it awake, and JSON may begin with spaces.
  const ticks = request.call === "start" ? setInterval(() => socket.writable && socket.write(" "), 500) : undefined;
  await pipeline(linesFor(request, left.signal), socket).finally(() => clearInterval(ticks));
}

// A connection to this one stays open while any agent works.
const busy = createServer((socket) => {
  socket.on("error", () => {});
  void sessions.untilNoneIsWorking().then(() => socket.destroy());
});
await once(busy.listen(`${RUN_DIR}/busy`), "listening");
createServer((socket) => serve(socket).catch(() => socket.destroy())).listen(`${RUN_DIR}/control`);
