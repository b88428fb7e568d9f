import { once } from "node:events";
import { createReadStream } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { Http } from "./http.ts";
import { Images } from "./images.ts";

test.each([
  ["is cut", (request) => request.socket.destroy()],
  ["is refused", (_, response) => response.writeHead(403).end()],
])("an upload that %s stops reading its source", async (_, answer) => {
  const server = createServer((request, response) => request.once("data", () => answer(request, response)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  let [pulls, cancelled] = [0, false];
  const body = new ReadableStream({
    pull: (stream) => (++pulls < 20_000 ? stream.enqueue(new Uint8Array(65_536)) : stream.close()),
    cancel: () => {
      cancelled = true;
    },
  });
  const http = Http.withControlUrl(`http://127.0.0.1:${server.address().port}`);
  await expect(http.empty({ method: "PUT", path: "/", body })).rejects.toMatchObject({ code: "connection_failed" });
  await expect.poll(() => cancelled).toBe(true);
  server.closeAllConnections();
  server.close();
});

/** A gateway with one build, whose log never ends. It gives the requests that it has had. */
async function mockBuild(beforeAnswer) {
  const requests = [];
  const server = createServer(({ method }, response) => {
    requests.push(method);
    if (method === "GET") return response.write('event: log\ndata: {"text":"step"}\n\n');
    beforeAnswer?.();
    response.end('{"id":"b1"}');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, images: new Images({ url: `http://127.0.0.1:${server.address().port}`, apiKey: "key" }) };
}

test("an abort ends a stream and cancels its build, also after a garbage collection", { timeout: 10_000 }, async () => {
  setFlagsFromString("--expose-gc");
  const [stop, { requests, images }] = [new AbortController(), await mockBuild()];
  const onLog = async () => {
    for (let round = 0; round < 3; round++) await setImmediate().then(runInNewContext("() => gc()"));
    stop.abort(new Error("Stop."));
  };
  await expect(images.build({ name: "a", dockerfile: "FROM a", onLog, signal: stop.signal })).rejects.toThrow("Stop.");
  expect(requests).toEqual(["POST", "GET", "DELETE"]);
});

test("an abort that comes before a build's id is known still cancels it", async () => {
  const stop = new AbortController();
  const { requests, images } = await mockBuild(() => stop.abort(new Error("Stop.")));
  await expect(images.build({ name: "a", dockerfile: "FROM a", signal: stop.signal })).rejects.toThrow("Stop.");
  expect(requests).toEqual(["POST", "DELETE"]);
});

test("a Node stream is uploaded whole, and one that fails gives its own error", async () => {
  const server = createServer((request, response) =>
    text(request).then(
      (body) => response.end(body),
      () => {},
    ),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const http = Http.withControlUrl(`http://127.0.0.1:${server.address().port}`);
  const send = (body) => http.call({ method: "PUT", path: "/", body }, (response) => response.text());
  expect(await send(Readable.from(["é", Buffer.from("b")]))).toBe("éb");
  await expect(send(createReadStream("/no/such/file"))).rejects.toMatchObject({ code: "ENOENT" });
});
