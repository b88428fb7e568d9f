import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { Http } from "./http.ts";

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
