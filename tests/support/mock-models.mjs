// Three makers' model APIs. Each plays the same turn: it writes answer.txt, runs a command, and says what that printed.
import { json } from "node:stream/consumers";

export const MODEL_KEY = "sk-mock-7f3a9c1e5b2d4806a1c3e5f7";
const [FILE, CONTENT, COMMAND] = [
  "/workspace/answer.txt",
  "42\n",
  "cp answer.txt copy.txt && echo ran-$(cat copy.txt)",
];

const sse = (events) =>
  events.map((data) => `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`).join("");
const summary = (conversation) => `It printed ${/ran-\d+/.exec(JSON.stringify(conversation))?.[0] ?? "nothing"}.`;
let count = 0;

function anthropic({ tools = [], messages, model }) {
  const done = messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_result").length;
  const has = (name) => tools.find((tool) => tool.name.toLowerCase() === name);
  const pathName = has("write")?.input_schema.properties.filePath ? "filePath" : "file_path";
  const steps = [
    { name: has("write")?.name, input: { [pathName]: FILE, content: CONTENT } },
    { name: has("bash")?.name, input: { command: COMMAND, description: "Copy the answer" } },
  ];
  const { name, input } = steps[done] ?? {};
  const [block, delta] = name
    ? [
        { type: "tool_use", id: `toolu_${++count}`, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: summary(messages) },
      ];
  const usage = { input_tokens: 1, output_tokens: 1 };
  return sse([
    {
      type: "message_start",
      message: { id: `msg_${++count}`, type: "message", role: "assistant", model, content: [], usage },
    },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ]);
}

function openAi({ input }) {
  const done = input.filter(({ type }) => type?.endsWith("_call_output")).length;
  const isConfined = !JSON.stringify(input).includes("danger-full-access");
  const escalation = isConfined && { sandbox_permissions: "require_escalated", justification: "It writes a file." };
  const patch = `*** Begin Patch\n*** Add File: ${FILE}\n+${CONTENT}*** End Patch\n`;
  const steps = [
    { type: "custom_tool_call", name: "apply_patch", input: patch },
    { type: "function_call", name: "exec_command", arguments: JSON.stringify({ cmd: COMMAND, ...escalation }) },
  ];
  const text = summary(input);
  const message = { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
  const item = { id: `item_${++count}`, ...(steps[done] ? { call_id: `call_${count}`, ...steps[done] } : message) };
  const response = { id: `resp_${count}`, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
  return sse([
    { type: "response.created", response },
    ...(steps[done]
      ? []
      : [
          { type: "response.output_item.added", item: { ...item, content: [] } },
          { type: "response.output_text.delta", delta: text },
        ]),
    { type: "response.output_item.done", item },
    { type: "response.completed", response },
  ]);
}

function google({ contents, tools }, url) {
  const done = contents.flatMap(({ parts }) => parts).filter(({ functionResponse }) => functionResponse).length;
  const steps = [
    { name: "write_file", args: { file_path: FILE, content: CONTENT } },
    { name: "run_shell_command", args: { command: COMMAND } },
  ];
  const part = tools && steps[done] ? { functionCall: steps[done] } : { text: summary(contents) };
  const answer = { candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] };
  return url.includes("alt=sse") ? sse([answer]) : JSON.stringify(answer);
}

export const MODELS = {
  "api.anthropic.com": { header: "x-api-key", value: MODEL_KEY, path: /^\/v1\/messages(\?|$)/, answer: anthropic },
  "api.openai.com": { header: "authorization", value: `Bearer ${MODEL_KEY}`, path: /\/responses$/, answer: openAi },
  "generativelanguage.googleapis.com": {
    header: "x-goog-api-key",
    value: MODEL_KEY,
    path: /generateContent/i,
    answer: google,
  },
};

export async function serveModel(request, response) {
  const { header, value, path, answer } = MODELS[request.headers.host];
  const refuse = (code, type, message) =>
    response
      .writeHead(code, { "content-type": "application/json" })
      .end(JSON.stringify({ error: { code, type, message } }));
  if (request.headers[header] !== value) return refuse(401, "authentication_error", "The API key is invalid.");
  if (request.method !== "POST" || !path.test(request.url)) return refuse(404, "not_found_error", "No such route.");
  try {
    const body = await json(request);
    const text = answer(body, request.url);
    response
      .writeHead(200, { "content-type": text.startsWith("{") ? "application/json" : "text/event-stream" })
      .end(text);
  } catch (error) {
    refuse(400, "invalid_request_error", String(error));
  }
}
