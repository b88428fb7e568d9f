// An agent that speaks the Agent Client Protocol, and does what its prompt's first word says.
import { execSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const send = (message) =>
  new Promise((done) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`, done));
const update = (sessionUpdate, rest) =>
  send({ method: "session/update", params: { sessionId: "s", update: { sessionUpdate, ...rest } } });
const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const never = () => sleep(2 ** 30);
let [answered, cancelled, heard] = [() => {}, () => {}, []];

async function isAllowed(kind) {
  const options = ["allow_always", "allow_once", "reject_once"].map((each) => ({
    optionId: each,
    name: each,
    kind: each,
  }));
  await update("tool_call", { toolCallId: kind, title: `Use ${kind}`, kind, rawInput: { n: 1 } });
  await send({
    id: "p",
    method: "session/request_permission",
    params: { sessionId: "s", toolCall: { toolCallId: kind }, options },
  });
  return (await new Promise((resolve) => (answered = resolve))).outcome.optionId === "allow_once";
}

const TASKS = {
  say,
  recall: () => say(heard.join()),
  sh: (line) => say(execSync(line, { encoding: "utf8", shell: "bash" })),
  async ask(kind) {
    const allowed = await isAllowed(kind);
    const content = [
      { type: "diff", path: "/a", newText: "b" },
      { type: "content", content: { type: "text", text: "out" } },
    ];
    for (const status of allowed ? ["in_progress", "completed"] : [])
      await update("tool_call_update", { toolCallId: kind, status, content });
    while (existsSync("/tmp/hold")) await sleep(20);
    await say(String(allowed));
  },
  async until(file) {
    await say("waiting ");
    while (!existsSync(file)) await sleep(20);
    await say(readFileSync(file, "utf8"));
  },
  obey: () => say("on it").then(() => new Promise((resolve) => (cancelled = () => resolve("cancelled")))),
  hang: () => say("on it").then(never),
  crash() {
    console.error("last words");
    process.exit(3);
  },
  async flood() {
    for (;;) await say("x".repeat(200_000));
  },
  async line() {
    for (;;) await new Promise((done) => process.stdout.write("x".repeat(1e6), done));
  },
  fail: (message) => Promise.reject(new Error(message)),
};

const CALLS = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: !process.env.FORGETFUL } }),
  "session/new": () => ({ sessionId: "s" }),
  async "session/load"() {
    heard = readFileSync("/var/tmp/heard", "utf8").trim().split("\n");
    await say("a replay");
    return {};
  },
  async "session/prompt"({ prompt: [{ text }] }) {
    const [task, argument] = text.split(/ (.*)/s);
    heard.push(task);
    appendFileSync("/var/tmp/heard", `${task}\n`);
    return { stopReason: (await TASKS[task](argument)) === "cancelled" ? "cancelled" : "end_turn" };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) answered(result);
  else if (method === "session/cancel") cancelled();
  else
    (async () => CALLS[method](params))().then(
      (answer) => send({ id, result: answer }),
      ({ message }) => send({ id, error: { code: -32603, message } }),
    );
}
