import { encodeEnvelope, transformSplitEnvelope } from "@connectrpc/connect/protocol";
import { ServiceError } from "@kilnbox/errors";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { gatewaysInProcess } from "../../../../../tests/support/gateway.ts";
import { collect } from "../../../../../tests/support/session.ts";
import { limitMessages } from "./limit-messages.ts";

const startGateway = gatewaysInProcess();
const envelope = (message, flags = 0) => Buffer.from(encodeEnvelope(flags, Buffer.from(JSON.stringify(message))));
const START = envelope({ process: { cmd: "true" } });

async function e2bSandbox() {
  const gateway = await startGateway();
  const withKey = { headers: { "x-api-key": gateway.config.bootstrapKey } };
  const { sandboxID, envdAccessToken } = (await gateway.api("POST", "/sandboxes", { templateID: "base" }, withKey))
    .json;
  const headers = { "e2b-sandbox-id": sandboxID, "x-access-token": envdAccessToken };
  const post = (method, body, more) =>
    fetch(`${gateway.url}/${method}`, { method: "POST", body, headers: { ...headers, ...more } });
  async function stream(method, body, more) {
    const envelopes = await collect(transformSplitEnvelope(2 ** 20)((await post(method, body, more)).body));
    return envelopes.map(({ data }) => JSON.parse(Buffer.from(data)));
  }
  return { ...gateway, sandboxID, post, stream };
}

test("a command streams its start, its output and its end, and has the client's timeout", async () => {
  const { node, stream } = await e2bSandbox();
  const start = vi.spyOn(node.client, "startProcess");
  node.client.streamOutput = () => [
    { process: {} },
    { output: { offset: 0, data: Buffer.from("hi") } },
    { process: { outputBytes: 2, exit: { exitCode: 3, signal: 0 } } },
  ];
  expect(await stream("process.Process/Start", START, { "connect-timeout-ms": "1500" })).toEqual([
    { event: { start: { pid: 2 } } },
    { event: { data: { stdout: "aGk=" } } },
    { event: { end: { exitCode: 3, exited: true, status: "exit status 3", error: "exit status 3" } } },
    {},
  ]);
  expect(start.mock.calls[0][0].command).toMatchObject({ argv: ["true"], timeoutMs: 1500, openStdin: true });
});

test("a stream's failure is its last message, unless the sandbox has gone, which drops the connection", async () => {
  const { node, stream, post } = await e2bSandbox();
  const failWith = (code) => {
    node.client.streamOutput = function* () {
      yield { process: {} };
      throw new ServiceError(code, "No.");
    };
    return stream("process.Process/Start", START);
  };
  expect((await failWith("process_expired")).at(-1)).toEqual({ error: { code: "not_found", message: "No." } });
  await expect(failWith("paused")).rejects.toMatchObject({ cause: { code: "UND_ERR_SOCKET" } });
  node.client.startProcess = () => Promise.reject(new ServiceError("not_running", "No."));
  const gone = await post("process.Process/Start", START);
  expect([gone.status, await gone.json()]).toEqual([502, { code: 502, message: "The sandbox was not found. No." }]);
});

test("a stream with a wrong message is refused, and starts nothing", async () => {
  const { node, stream } = await e2bSandbox();
  const start = vi.spyOn(node.client, "startProcess");
  const codeFor = async (body, more) => (await stream("process.Process/Start", body, more)).at(-1).error.code;
  expect([
    await codeFor(envelope({ process: { cmd: "true" }, unknown: 1 })),
    await codeFor(envelope({ process: { cmd: "" } })),
    await codeFor(START.subarray(0, -1)),
    await codeFor(Buffer.from([0, 255, 255, 255, 255])),
    await codeFor(Buffer.concat([START, START])),
    await codeFor(envelope({}, 1), { "connect-content-encoding": "gzip" }),
  ]).toEqual([...Array(3).fill("invalid_argument"), "resource_exhausted", "unimplemented", "unimplemented"]);
  expect(start).not.toHaveBeenCalled();
});

test("a unary call that fails has its error's own status, and that is its outcome in the audit log", async () => {
  const { api, node, post, sandboxID } = await e2bSandbox();
  node.client.changeFile = () => Promise.reject(new ServiceError("ENOTEMPTY", "No."));
  const remove = async (request) => {
    const response = await post("filesystem.Filesystem/Remove", JSON.stringify(request));
    return [response.status, (await response.json()).code];
  };
  expect([await remove({ path: "a" }), await remove({ path: "a", unknown: 1 }), await remove({})]).toEqual([
    [409, "failed_precondition"],
    [400, "invalid_argument"],
    [400, "invalid_argument"],
  ]);
  const outcomes = async () =>
    (await api("GET", `/v1/audit?action=removeFile&target=${sandboxID}`)).json.items
      .map(({ outcome }) => outcome)
      .sort();
  await expect.poll(outcomes, { timeout: 20_000 }).toEqual(["ENOTEMPTY", "invalid_request", "invalid_request"]);
});

test("wherever a stream's bytes are cut, its messages pass unchanged, and only those not yet taken count as held", () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.string(), { minLength: 1 }), fc.integer({ min: 1, max: 40 }), async (texts, size) => {
      const envelopes = texts.map((text) => envelope({ text }));
      const bytes = Buffer.concat(envelopes);
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      const held = [];
      expect(Buffer.concat(await collect(limitMessages(chunks, (count) => held.push(count))))).toEqual(bytes);
      const longest = Math.max(...envelopes.map(({ length }) => length));
      expect([Math.max(...held) >= longest, Math.max(...held) < longest + size, held.at(-1)]).toEqual([true, true, 0]);
    }),
    { seed: 10 },
  ));
