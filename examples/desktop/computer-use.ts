// A model orders fruit in a browser, by sight, mouse and keyboard.
import { Sandbox } from "@kilnbox/sdk";
import { anthropicComputer } from "@kilnbox/sdk/computer-use";
import { type Message, scriptedMessages } from "../support/scripted-messages.ts";

await using box = await Sandbox.create({ image: "browser", isolation: "shared", egress: { allow: [] } });
await box.files.write("/srv/index.html", '<form><input name="order" style="width: 90vw; height: 60vh"></form>');
await box.commands.start("python3 -m http.server -d /srv 8000 2>/tmp/requests");
await box.ports.waitFor(8000);

// In your own code: const { messages: model } = new Anthropic().beta
const model = scriptedMessages([
  { name: "screenshot", input: {} },
  { name: "key", input: { text: "ctrl+l" } },
  { name: "type", input: { text: "localhost:8000\n" } },
  { name: "wait", input: { duration: 3 } },
  { name: "left_click", input: { coordinate: [4000, 300] } },
  { name: "left_click", input: { coordinate: [400, 300] } },
  { name: "type", input: { text: "3 pears\n" } },
  { name: "wait", input: { duration: 1 } },
]);

const computer = await anthropicComputer(box);
const messages: Message[] = [{ role: "user", content: [{ type: "text", text: "Order 3 pears at localhost:8000." }] }];
for (;;) {
  const { content } = await model.create({ tools: [computer.toolset], messages });
  messages.push({ role: "assistant", content });
  const results = [];
  for (const block of content) {
    if (block.type === "tool_use") results.push(await computer.run(block));
    else console.log(block.text); // => I saw 7 screenshots, and mended 1 mistake.
  }
  if (results.length === 0) break;
  messages.push({ role: "user", content: results });
}
console.log(/order=\S+/.exec(await box.files.read("/tmp/requests"))?.[0]); // => order=3+pears
