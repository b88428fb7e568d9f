import { Server } from "node:net";
import { ServiceError } from "@kilnbox/errors";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { gatewaysInProcess } from "../../../../../tests/support/gateway.ts";

const startGateway = gatewaysInProcess();
const EXITED = {
  exit: { exitCode: 0, signal: 0 },
  stdout: Buffer.from("hi"),
  stderr: Buffer.alloc(0),
  omittedBytes: 0,
};

/** A gateway, and an MCP client that has a key of its own and has made a sandbox. */
async function connect(settings, headers) {
  const gateway = await startGateway(settings);
  Object.assign(gateway.node.client, {
    exec: vi.fn(async () => EXITED),
    getProcess: async () => ({ process: { pid: 2 } }),
    listPorts: async () => ({ ports: [{ port: 80 }] }),
    runCode: () => [{ outcome: { results: [], outputBytes: 0, omittedResultBytes: 0 } }],
  });
  const key = (await gateway.api("POST", "/v1/keys", { scopes: ["sandboxes:write"] })).json;
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${key.secret}`, ...headers } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${gateway.url}/v1/mcp`), { requestInit }));
  onTestFinished(() => client.close());
  async function call(name, input) {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return `${isError ? "Error: " : ""}${content[0].text}`;
  }
  const sandboxId = await call("create_sandbox", {});
  return { ...gateway, key, sandboxId, use: (name, input) => call(name, { sandboxId, ...input }) };
}

test("each tool is in the audit log as the REST calls that it stands for, and the gateway opens no port for it", async () => {
  const listen = vi.spyOn(Server.prototype, "listen");
  onTestFinished(() => listen.mockRestore());
  const forwarded = { "x-forwarded-for": "192.0.2.7", "x-forwarded-proto": "https", "x-forwarded-host": "a.test" };
  const { api, config, key, sandboxId, use } = await connect({ trustedProxies: ["127.0.0.1"] }, forwarded);
  expect(listen.mock.lastCall[0]).toBe(config.listen.port);

  expect(await use("run_command", { command: "true" })).toBe("Exit code 0\nstdout:\nhi");
  expect(await use("run_command", { command: "true", background: true })).toBe("It runs with pid 2.");
  expect(await use("run_code", { code: "" })).toBe("It ran, and showed nothing.");
  expect(await use("edit_file", { path: "a", oldText: "{", newText: "[" })).toBe("Replaced 1 in a.");
  expect(await use("write_file", { path: "a\0", content: "" })).toMatch(/^Error: .*no NUL/);
  expect(await use("preview_port", { port: 80 })).toContain(`https://80-${sandboxId}.localhost/?kilnbox_token=p1.`);
  const child = await use("fork_sandbox");
  await use("delete_sandbox");

  const entries = async () => (await api("GET", `/v1/audit?actorId=${key.id}`)).json.items;
  const named = (target) =>
    ({ [sandboxId]: "box", [child]: "child" })[target] ?? target.replace(/^([pu])\w{19,38}$/, "$1");
  const story = async () =>
    (await entries()).map(({ action, outcome, targets }) => [action, outcome, ...targets.map(named)].join(" ")).sort();
  await expect
    .poll(story, { timeout: 20_000 })
    .toEqual([
      "createPreviewUrl ok box 80 u",
      "createSandbox ok box",
      "deleteSandbox ok box",
      "exec ok box",
      "forkSandbox ok box child",
      "readFile ok box",
      "runCode ok box",
      "startProcess ok box p",
      "writeFile invalid_request box",
      "writeFile ok box",
    ]);
  expect(new Set((await entries()).map(({ actor }) => actor.address))).toEqual(new Set(["192.0.2.7"]));
});

test("a tool's calls each count against the rate limit, and one that is limited is made again", async () => {
  const { admin, services, node, use } = await connect();
  await admin("PATCH", "/orgs/default", { maxRequestsPerMinute: 1000 });
  // The MCP request, finding the sandbox, and the command twice.
  const waitsMs = [0, 0, 1, 0];
  const take = vi.spyOn(services.directory.quotas, "take").mockImplementation(async () => waitsMs.shift());
  expect(await use("run_command", { command: "true" })).toContain("Exit code 0");
  expect([take.mock.calls.length, node.client.exec.mock.calls.length]).toEqual([4, 1]);
});

test("a command whose answer was lost is joined and not run twice, and an unforeseen failure isn't described", async () => {
  const { node, use } = await connect();
  const { exec } = node.client;
  exec.mockRejectedValueOnce(new ServiceError("unavailable", "Its answer was lost."));
  expect(await use("run_command", { command: "true" })).toContain("Exit code 0");
  const [first, second] = exec.mock.calls.map(([{ command }]) => command);
  expect(second).toEqual(first);
  exec.mockRejectedValueOnce(new Error("/a/path/on/the/host"));
  expect(await use("run_command", { command: "true" })).toMatch(/^Error: The gateway failed\. [^/]*$/);
});

test("revoking the key ends a tool's call that is under way", async () => {
  const { api, node, key, use } = await connect();
  node.client.exec.mockImplementation(
    (_, { signal }) => new Promise((_, fail) => signal.addEventListener("abort", () => fail(signal.reason))),
  );
  const answer = use("run_command", { command: "sleep 99" }).catch(() => "cut");
  await vi.waitUntil(() => node.client.exec.mock.calls.length > 0, 20_000);
  await api("DELETE", `/v1/keys/${key.id}`);
  expect(await answer).toMatch(/^(cut|Error: This key was revoked)/);
  await vi.waitUntil(() => node.client.exec.mock.calls[0][1].signal.aborted, 20_000);
});

test("another organization's sandbox isn't found, and its node isn't called", async () => {
  const { api, admin, node, use } = await connect();
  const org = (await admin("POST", "/orgs", { name: "other" })).json;
  const { secret } = (await admin("POST", `/orgs/${org.id}/keys`)).json;
  const { id: sandboxId } = (await api("POST", "/v1/sandboxes", {}, { key: secret })).json;
  expect(await use("run_command", { sandboxId, command: "true" })).toContain("Error: There is no sandbox");
  expect(node.client.exec).not.toHaveBeenCalled();
});
