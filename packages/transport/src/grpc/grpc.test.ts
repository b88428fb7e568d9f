import { setTimeout as sleep } from "node:timers/promises";
import * as grpc from "@grpc/grpc-js";
import { issue, newAuthority } from "@kilnbox/certificates";
import { ServiceError } from "@kilnbox/errors";
import { continueTrace, createLogger } from "@kilnbox/telemetry";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { NodeClients } from "./node-clients.ts";
import { serveNode } from "./node-server.ts";
import { Deframer, METHODS, nodeHostName } from "./wire.ts";

const authority = await newAuthority("Test");
const identityOf = async (...args) => ({ ca: authority.cert, ...(await issue(authority, ...args)) });
const [node, service] = [await identityOf([nodeHostName("n1")], 1), await identityOf(["service"], 1, "client")];
const options = { trace: continueTrace() };
const LARGE = Buffer.alloc(3_000_000, "kilnbox");

function clientAt(address) {
  const clients = new NodeClients(service);
  onTestFinished(() => clients.close());
  return clients.get("n1", address);
}

async function serve(handlers) {
  const server = await serveNode(handlers, { host: "127.0.0.1", port: 0 }, node, createLogger("test", "silent"));
  onTestFinished(() => server.close());
  return { ...server, client: clientAt(server.address) };
}

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

/** The service, as the gRPC project's own library wants it described. */
const definition = Object.fromEntries(
  METHODS.map(({ key, name: _, requestType, responseType, ...rest }) => {
    const encoder = (type) => (message) => Buffer.from(type.encode(type.fromPartial(message)).finish());
    const codecs = { requestSerialize: encoder(requestType), responseSerialize: encoder(responseType) };
    return [
      key,
      {
        ...rest,
        ...codecs,
        requestDeserialize: (bytes) => requestType.decode(bytes),
        responseDeserialize: (bytes) => responseType.decode(bytes),
      },
    ];
  }),
);

test("messages come out as they went in, however the bytes are cut", () => {
  const property = fc.property(
    fc.array(fc.uint8Array()),
    fc.infiniteStream(fc.integer({ min: 1, max: 20 })),
    (messages, cuts) => {
      const bytes = Buffer.concat(messages.flatMap((message) => [Buffer.of(0, 0, 0, 0, message.length), message]));
      const [deframer, found] = [new Deframer(), []];
      for (let at = 0, to = 0; at < bytes.length; at = to) {
        to += cuts.next().value;
        found.push(...deframer.push(bytes.subarray(at, to)));
      }
      expect(found).toEqual(messages.map((message) => Buffer.from(message)));
    },
  );
  fc.assert(property, { seed: 7, numRuns: 300 });
  for (const prefix of [
    [1, 0, 0, 0, 0],
    [0, 2, 0, 0, 1],
  ])
    expect(() => new Deframer().push(Buffer.from(prefix))).toThrow("compressed, or is over");
});

test("grpc-js can call a node", async () => {
  const { address } = await serve({
    exec: async ({ command }) => ({ stdout: command.stdin }),
    async *dial(requests) {
      for await (const { data } of requests) yield { data };
      throw new ServiceError("port_closed", "100% shut: ☃");
    },
  });
  const credentials = grpc.credentials.createSsl(
    ...[service.ca, service.key, service.cert].map((pem) => Buffer.from(pem)),
  );
  const settings = { "grpc.ssl_target_name_override": nodeHostName("n1"), "grpc.enable_http_proxy": 0 };
  const client = new (grpc.makeGenericClientConstructor(definition))(address, credentials, settings);
  onTestFinished(() => client.close());
  const ask = (name, request) => new Promise((done) => client[name](request, (error, answer) => done(error ?? answer)));
  expect((await ask("exec", { command: { stdin: LARGE } })).stdout.equals(LARGE)).toBe(true);
  expect((await ask("evict", {})).code).toBe(grpc.status.UNIMPLEMENTED);
  const [call, heard] = [client.dial(), []];
  call.on("data", ({ data }) => heard.push(String(data)));
  for (const text of ["a", "b"]) call.write({ data: Buffer.from(text) });
  const error = await new Promise((failed) => call.on("error", failed).end());
  expect([heard, error.details, error.metadata.get("kilnbox-code")]).toEqual([
    ["a", "b"],
    "100% shut: ☃",
    ["port_closed"],
  ]);
});

test("a service can call grpc-js", async () => {
  const server = new grpc.Server();
  server.addService(definition, {
    exec: ({ request }, answer) => answer(null, { stdout: request.command.stdin }),
    dial: (call) => call.on("data", ({ data }) => call.write({ data })).on("end", () => call.end()),
  });
  const credentials = grpc.ServerCredentials.createSsl(
    Buffer.from(node.ca),
    [{ private_key: Buffer.from(node.key), cert_chain: Buffer.from(node.cert) }],
    true,
  );
  const client = clientAt(
    `127.0.0.1:${await new Promise((bound) => server.bindAsync("127.0.0.1:0", credentials, (_, port) => bound(port)))}`,
  );
  onTestFinished(() => server.forceShutdown());
  expect((await client.exec({ command: { stdin: LARGE } }, options)).stdout.equals(LARGE)).toBe(true);
  const heard = await all(client.dial([{ data: LARGE }, { data: Buffer.from("b") }], options));
  expect(heard.map(({ data }) => data.length)).toEqual([LARGE.length, 1]);
  await expect(client.evict({}, options)).rejects.toMatchObject({ code: "unavailable" });
});

test("a reader that stops holds up its own call alone, and leaving it ends the handler", async () => {
  let [sent, ended] = [0, false];
  const { client } = await serve({
    evict: async () => ({}),
    async *readFile() {
      try {
        for (; sent < 1000; sent++) yield { data: LARGE.subarray(0, 2 ** 17) };
      } finally {
        ended = true;
      }
    },
  });
  const items = client.readFile({}, options)[Symbol.asyncIterator]();
  await items.next();
  for (let count = 0; count < 200; count++) await client.evict({}, options);
  expect([sent < 30, ended]).toEqual([true, false]);
  await items.return();
  await expect.poll(() => ended).toBe(true);
});

test("an abort reaches the handler, thousands of them harm no other call, and a refusal stops an upload", async () => {
  let [begun, aborted] = [0, 0];
  const { client } = await serve({
    exec: (_, { signal }) =>
      new Promise(() => {
        begun++;
        signal.addEventListener("abort", () => aborted++);
      }),
    writeFile: () => Promise.reject(new ServiceError("ENOSPC", "Full.")),
  });
  let bystander = "waiting";
  client.exec({}, options).catch(() => (bystander = "cut"));
  for (let count = 1; count <= 2500; count += 50) {
    const stop = new AbortController();
    const calls = Array.from({ length: 50 }, () =>
      client.exec({}, { ...options, signal: AbortSignal.any([stop.signal]) }).catch((error) => error),
    );
    while (begun < count + 50 && bystander === "waiting") await sleep(1);
    stop.abort("enough");
    expect(new Set(await Promise.all(calls))).toEqual(new Set(["enough"]));
  }
  await expect.poll(() => aborted).toBe(2500);
  function* endless() {
    for (;;) yield { data: LARGE };
  }
  await expect(client.writeFile(endless(), options)).rejects.toMatchObject({ code: "ENOSPC", message: "Full." });
  expect(bystander).toBe("waiting");
});

test("a stream that is cut is never taken for one that ended", async () => {
  const server = await serve({
    async *readFile(_, { signal }) {
      yield {};
      await sleep(60_000, undefined, { signal });
    },
  });
  const items = server.client.readFile({}, options)[Symbol.asyncIterator]();
  await items.next();
  server.close();
  await expect(items.next()).rejects.toMatchObject({ code: "unavailable" });
  await expect(server.client.evict({}, options)).rejects.toMatchObject({ code: "unavailable" });
});
