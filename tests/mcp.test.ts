import { Sandbox } from "@kilnbox/sdk";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { TOP } from "./support/host.ts";
import { visit } from "./support/preview.ts";
import { cluster } from "./support/shared-cluster.ts";

const overHttp = (apiKey = cluster.apiKey) =>
  new StreamableHTTPClientTransport(new URL(`${cluster.url}/v1/mcp`), {
    requestInit: { headers: { authorization: `Bearer ${apiKey}` } },
  });
const overStdio = () =>
  new StdioClientTransport({ command: `${TOP}kilnbox`, args: ["mcp", "--data-dir", cluster.dir] });

async function connect(transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return client;
}

test.each([
  ["stdio", overStdio],
  ["HTTP", overHttp],
])("the official client does a task by %s", async (_, transport) => {
  const client = await connect(transport());
  expect((await client.listTools()).tools.map(({ name }) => name).join(" ")).toBe(
    "create_sandbox run_command run_code read_file write_file edit_file preview_port search_files find_files take_screenshot use_computer view_desktop fork_sandbox delete_sandbox",
  );
  const call = (name, input) => client.callTool({ name, arguments: input });
  const sandboxId = (await call("create_sandbox", { image: "code-interpreter", isolation: "shared" })).content[0].text;
  const say = async (name, input) => {
    const { content, isError } = await call(name, { sandboxId, ...input });
    return `${isError ? "Error: " : ""}${content[0].text}`;
  };

  await say("write_file", { path: "sum.py", content: "a = 1\r\nprint(a - 1)\r\n" });
  expect(await say("edit_file", { path: "sum.py", oldText: "1", newText: "2" })).toContain(
    "Error: oldText is in the file 2 times",
  );
  await say("edit_file", { path: "sum.py", oldText: "1\nprint(a -", newText: "41 # $&\nprint(a +" });
  expect(await say("read_file", { path: "sum.py" })).toBe("a = 41 # $&\r\nprint(a + 1)\r\n");
  expect(await say("search_files", { pattern: "PRINT", ignoreCase: true })).toBe("/root/sum.py:2:print(a + 1)");
  expect(await say("find_files", { glob: "s*.py" })).toBe("/root/sum.py");
  const child = await say("fork_sandbox");
  expect(await say("run_command", { sandboxId: child, command: "python3 sum.py; exit 2" })).toBe(
    "Exit code 2\nstdout:\n42",
  );

  const plot = await call("run_code", {
    sandboxId,
    code: "import matplotlib.pyplot as plt\nplt.plot([1, 4, 9]); plt.savefig('a.png')",
  });
  expect(plot.content[1]).toMatchObject({
    type: "image",
    mimeType: "image/png",
    data: expect.stringMatching(/^iVBOR/),
  });
  expect((await call("read_file", { sandboxId, path: "a.png" })).content[1].type).toBe("image");

  const long = await say("run_command", { command: 'seq 1000000; python3 -c \'print("a" + "é" * 9000)\' >long' });
  expect([long.length < 16_200, long]).toEqual([
    true,
    expect.stringMatching(/^Exit code 0\nstdout:\n1\n.*characters are cut here.*\n1000000$/s),
  ]);
  const [, first, offset] = /^(.*)\n\[The file is cut here. Read on with offset (\d+).\]$/.exec(
    await say("read_file", { path: "long" }),
  );
  expect(first + (await say("read_file", { path: "long", offset: Number(offset) }))).toBe(`a${"é".repeat(9000)}\n`);

  await say("run_command", { command: "python3 -m http.server 8000", background: true });
  const url = await say("preview_port", { port: 8000 });
  expect((await visit(url)).body).toContain("sum.py");
  for (const id of [sandboxId, child]) await say("delete_sandbox", { sandboxId: id });
  expect(await Sandbox.list(cluster.connection)).toEqual([]);
});

test("by HTTP, it needs a key, and that key's scopes and organization hold", async () => {
  const expectRefused = async (key, code) => {
    // The client puts the answer's body in its error's message.
    await expect(connect(overHttp(key))).rejects.toThrow(`"code":"${code}"`);
    expect((await cluster.api("POST", "/v1/mcp", { key, body: {} })).json.code).toBe(code);
  };
  await expectRefused("none", "unauthenticated");
  await using box = await cluster.create({ isolation: "shared" });
  const { secret } = await cluster.admin.createKey("default", { scopes: ["sandboxes:read"] });
  await expectRefused(secret, "forbidden");
  const stranger = await connect(overHttp((await cluster.newTenant()).apiKey));
  const result = await stranger.callTool({ name: "run_command", arguments: { sandboxId: box.id, command: "true" } });
  expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("There is no sandbox") }] });
});
