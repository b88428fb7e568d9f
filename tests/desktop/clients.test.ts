import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { anthropicComputer, openAiComputer } from "@kilnbox/sdk/computer-use";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { IN_TEXT, ON_GREEN, openVisitor, openWitness, sizeOf } from "../support/desktop.ts";
import { env, runExample, runPythonExample } from "../support/example.ts";
import { KILNBOX, quote, run, SCRATCH, TOP } from "../support/host.ts";
import { cluster } from "../support/shared-cluster.ts";

const work = mkdtempSync(`${SCRATCH}/kilnbox-desktop-`);
afterAll(() => rmSync(work, { recursive: true }));

describe("on one sandbox", () => {
  let box;
  let page;
  beforeAll(async () => {
    box = await cluster.create({ isolation: "shared", image: "browser" });
    page = await openWitness(box);
  });
  afterAll(() => box?.kill());

  test("a page gets the actions of OpenAI's tool, and of Anthropic's single tool", async () => {
    const [[x, y], openAi, anthropic] = [ON_GREEN, await openAiComputer(box), await anthropicComputer(box)];
    expect([openAi.previewTool.display_width, anthropic.tool.display_height_px]).toEqual([1280, 800]);
    const path = [0, 20, 40].map((step) => ({ x: x + step, y }));
    const actions = [
      { type: "click", button: "wheel", x, y, keys: ["SHIFT"] },
      { type: "drag", path },
      { type: "scroll", x, y, scroll_x: 0, scroll_y: -200 },
      { type: "click", button: "left", x: IN_TEXT[0], y },
      { type: "type", text: "gone" },
      { type: "keypress", keys: ["CTRL", "A"] },
      { type: "keypress", keys: ["K"] },
      { type: "keypress", keys: ["ARROWLEFT"] },
    ];
    const { call_id, output } = await openAi.run({ call_id: "c1", actions });
    expect([call_id, sizeOf(output.image_url.replace("data:image/png;base64,", ""))]).toEqual(["c1", [1280, 800]]);
    const use = (input) => anthropic.run({ id: "t1", name: "computer", input });
    expect(sizeOf((await use({ action: "type", text: "o" })).content[0].source.data)).toEqual([1280, 800]);
    expect((await use({ action: "cursor_position" })).content).toEqual([
      { type: "text", text: `[${IN_TEXT[0]}, ${y}]` },
    ]);
    await expect.poll(page.text).toBe("ok");
    expect((await page.seen("mouseup")).slice(-3, -1)).toMatchObject([{ button: 1, shiftKey: true }, { x: x + 40 }]);
    expect((await page.seen("wheel")).reduce((sum, { deltaY }) => sum + deltaY, 0)).toBe(-240);
  });

  test("a page gets the actions of both tools from Python too", async () => {
    await page.reset();
    await runPythonExample(`
from kilnbox import AnthropicComputer, OpenAIComputer, Sandbox

box = Sandbox.connect("${box.id}")
actions = [{"type": "click", "button": "left", "x": ${IN_TEXT[0]}, "y": ${IN_TEXT[1]}}, {"type": "type", "text": "py"}]
print(OpenAIComputer(box.desktop).run({"call_id": "c1", "actions": actions})["output"]["type"])  # => computer_screenshot
anthropic = AnthropicComputer(box.desktop)
print(anthropic.run({"id": "t", "input": {"action": "type", "text": "thon"}})["content"][0]["type"])  # => image
print(anthropic.run({"id": "t", "input": {"action": "key", "text": "Nope"}})["is_error"])  # => True
print(box.browser.url().cdp_url[:2], box.desktop.url(view_only=True).url[:4])  # => ws http`);
    await expect.poll(page.text).toBe("python");
  });

  test("MCP's tools return images", async () => {
    const client = new Client({ name: "test", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${cluster.apiKey}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${cluster.url}/v1/mcp`), { requestInit }));
    onTestFinished(() => client.close());
    const call = (name, input) => client.callTool({ name, arguments: { sandboxId: box.id, ...input } });
    await page.reset();
    for (const { content } of [
      await call("take_screenshot"),
      await call("use_computer", { action: "type", text: "mcp" }),
    ])
      expect([content[1].mimeType, sizeOf(content[1].data)]).toEqual(["image/png", [1280, 800]]);
    await expect.poll(page.text).toBe("mcp");
    expect(await call("use_computer", { action: "scroll" })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("scroll_direction") }],
    });
    const [{ text: url }] = (await call("view_desktop", { viewOnly: true })).content;
    expect(await (await fetch(`${url}/state`)).json()).toMatchObject({ sandboxId: box.id, viewOnly: true });
  });

  test("the CLI opens, takes a screenshot, records, and gives the browser's URL", async () => {
    const cli = async (...args) => {
      const { code, stdout, stderr } = await run(["kilnbox", ...args], { env, cwd: work });
      expect(code, stderr).toBe(0);
      return stdout.trim();
    };
    expect((await fetch(`${await cli("desktop", box.id)}/state`)).status).toBe(200);
    await cli("desktop", "screenshot", box.id, "--scale", "0.5");
    expect(sizeOf(readFileSync(`${work}/screenshot.png`))).toEqual([640, 400]);
    await cli("desktop", "record", box.id, "timed.mp4", "--duration", "1s");
    const recorder = spawn("kilnbox", ["desktop", "record", box.id], { env, cwd: work });
    await once(recorder.stderr, "data");
    recorder.kill("SIGINT");
    expect(await once(recorder, "exit")).toEqual([0, null]);
    for (const name of ["timed", "recording"]) {
      await box.files.write("/tmp/video.mp4", readFileSync(`${work}/${name}.mp4`));
      const probe = "ffprobe -v error -show_entries stream=codec_name,width -of csv=p=0 /tmp/video.mp4";
      expect((await box.commands.run(probe)).stdout).toBe("h264,1280\n");
    }
    expect(await box.desktop.recordings.list()).toEqual([]);
    await using browser = await chromium.connectOverCDP(await cli("browser", box.id));
    expect(browser.contexts()[0].pages()).toHaveLength(1);
  });
});

test("the example does its task", () => runExample(`${TOP}examples/desktop/computer-use.ts`));

const [recipe] = /## A browser agent.*?\n## /s.exec(readFileSync(`${TOP}docs/recipes.md`, "utf8"));
const page = readFileSync(`${TOP}docs/desktop.md`, "utf8") + recipe;
test.each([...page.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code))("docs/desktop.md, example %#", (code) => {
  writeFileSync(`${work}/example.mts`, code);
  return runExample(`${work}/example.mts`, work);
});

test.each([...page.matchAll(/^```python\n(.*?)^```/gms)].map(([, code]) => code))("the same in Python, %#", (code) =>
  runPythonExample(code),
);

describe("E2B's desktop clients", () => {
  let secure;
  // They write https:// before a stream's host.
  beforeAll(async () => {
    secure = await Cluster.start("--tls --e2b-isolation shared --pool shared=0,dedicated=0,hardened=0");
  });
  afterAll(() => secure?.purge());

  test.each([
    ["JavaScript", "shared", "node e2b-desktop.mjs"],
    ["Python", "dedicated", "python3 e2b_desktop_client.py"],
  ])(
    "%s works unchanged on the %s tier, and a browser shows its stream",
    { timeout: 600_000 },
    async (_, tier, line) => {
      const variables = {
        ...process.env,
        CLIENTS: process.env.KILNBOX_TEST_DESKTOP_CLIENTS,
        PYTHONPATH: process.env.KILNBOX_TEST_E2B_DESKTOP,
        SSL_CERT_FILE: `${secure.dir}/tls/ca.pem`,
        PYTHONDONTWRITEBYTECODE: "1",
      };
      const script = `eval "$(${KILNBOX} env --data-dir ${quote(secure.dir)})"; exec ${line} '{"kilnbox.isolation": "${tier}"}'`;
      const client = spawn("bash", ["-c", script], {
        env: variables,
        cwd: `${TOP}tests/desktop`,
        stdio: ["pipe", "pipe", "inherit"],
      });
      onTestFinished(() => client.kill());
      const exited = once(client, "exit");
      const [url] = await Promise.race([once(createInterface(client.stdout), "line"), exited]);
      expect(url).toMatch(/^https:/);

      await using visitor = await openVisitor();
      const view = await visitor.newPage();
      await view.goto(url);
      const pixel = `[...document.querySelector("#noVNC_container canvas").getContext("2d").getImageData(500, 450, 1, 1).data]`;
      await expect.poll(() => view.evaluate(pixel)).toEqual([0, 128, 0, 255]);
      client.stdin.write("\n");
      expect(await exited).toEqual([0, null]);
    },
  );
});
