// The whole internet, as the tests' sandboxes see it. It runs in a network namespace that has all the mock addresses.
import { createHash } from "node:crypto";
import { createSocket } from "node:dgram";
import { readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { MODELS, serveModel } from "./mock-models.mjs";

const [address, nameserver, second, host, tlsDir] = process.argv.slice(2);

/** All that it has been asked since the last look, which is a request to port 8099. */
const seen = [];
createHttpServer((_, response) => response.end(JSON.stringify(seen.splice(0)))).listen(8099, address);

let turn = 0;
const ADDRESSES = {
  "b.test": () => second,
  "inside.test": () => nameserver,
  "host.test": () => host,
  "pkg.test": () => [address, second][++turn % 2],
};

/** Every name but missing.test has one A record, which pkg.test has by way of a CNAME. */
function answer(query) {
  const question = query.subarray(12, query.indexOf(0, 12) + 5);
  const labels = [];
  for (let at = 0; question[at]; at += question[at] + 1)
    labels.push(question.toString("latin1", at + 1, at + 1 + question[at]));
  const name = labels.join(".").toLowerCase();
  seen.push({ dns: name });
  const record = (owner, type, data) => Buffer.from([...owner, 0, type, 0, 1, 0, 0, 0, 0, 0, data.length, ...data]);
  const [asked, alias] = [[0xc0, 12], Buffer.from("\x03cdn\x04test\0")];
  const records = [];
  if (question.readUInt16BE(question.length - 4) === 1 && name !== "missing.test") {
    if (name === "pkg.test") records.push(record(asked, 5, alias));
    records.push(
      record(name === "pkg.test" ? alias : asked, 1, (ADDRESSES[name]?.() ?? address).split(".").map(Number)),
    );
  }
  const header = Buffer.from([
    query[0],
    query[1],
    0x81,
    name === "missing.test" ? 0x83 : 0x80,
    0,
    1,
    0,
    records.length,
    0,
    0,
    0,
    0,
  ]);
  return Buffer.concat([header, question, ...records]);
}

const udp = createSocket("udp4", (query, peer) => udp.send(answer(query), peer.port, peer.address)).bind(
  53,
  nameserver,
);

createServer((socket) => {
  socket.on("error", () => {});
  socket.on("data", (bytes) => {
    for (let at = 0; at + 2 < bytes.length; at += 2 + bytes.readUInt16BE(at)) {
      const reply = answer(bytes.subarray(at + 2));
      socket.write(Buffer.concat([Buffer.from([0, reply.length]), reply]));
    }
  });
}).listen(53, nameserver);

const echo = createSocket("udp4", (bytes, peer) => echo.send(bytes, peer.port, peer.address)).bind(7, address);

// A protocol in which the server speaks first.
createServer(
  { allowHalfOpen: true },
  (socket) => socket.on("error", () => {}).write("ready\n") && socket.pipe(socket),
).listen(2222);

async function serve(request, response) {
  const { host, authorization, "x-api-key": apiKey } = request.headers;
  const plain = (text) => text.replace("::ffff:", "");
  seen.push({ http: host, at: plain(request.socket.localAddress), path: request.url, authorization, apiKey });
  if (host in MODELS) await serveModel(request, response);
  else if (request.url === "/headers")
    response.setHeader("X-mIxed", "x".repeat(60_000)).end(JSON.stringify(request.rawHeaders));
  else if (request.url === "/endless") {
    while (!response.destroyed) await sleep(50, response.write("more\n"));
  } else if (request.method === "POST") {
    const hash = createHash("md5");
    try {
      for await (const chunk of request) await sleep(1, hash.update(chunk));
    } catch {
      return;
    }
    response.end(hash.digest("hex"));
  } else response.end(`hello ${plain(request.socket.remoteAddress)}`);
}

/** As gRPC does: it echoes each message as it comes, and has its status in the trailers. */
function serveStream(stream, { authorization }) {
  stream
    .on("error", () => {})
    .respond({ ":status": 200, "content-type": "application/grpc" }, { waitForTrailers: true });
  stream.on("wantTrailers", () =>
    stream.sendTrailers({ "grpc-status": "0", "secret-bytes": authorization?.length ?? 0 }),
  );
  stream.pipe(stream);
}

if (tlsDir) {
  const credentials = { cert: readFileSync(`${tlsDir}/cert.pem`), key: readFileSync(`${tlsDir}/key.pem`) };
  createHttpsServer(credentials, serve).listen(443);
  createSecureServer(credentials).on("stream", serveStream).listen(8443);
}
createHttpServer(serve).listen(8081);
createHttpServer(serve).listen(80);
