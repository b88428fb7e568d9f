import { on, once } from "node:events";
import { Duplex } from "node:stream";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import WebSocket, { WebSocketServer } from "ws";
import { joinMessages } from "./messages.ts";

/** A client whose messages come back from the connection in pieces of this size. */
async function echoing(pieceBytes, count = () => {}) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => server.close());
  const connection = new Duplex({
    read() {},
    write(chunk, _, done) {
      for (let at = 0; at < chunk.length; at += pieceBytes) this.push(chunk.subarray(at, at + pieceBytes));
      done();
    },
  });
  const joined = once(server, "connection").then(([socket, { socket: wire }]) =>
    joinMessages(socket, wire, connection, count),
  );
  await once(server, "listening");
  const client = new WebSocket(`ws://127.0.0.1:${server.address().port}`).on("error", () => {});
  await once(client, "open");
  return { client, joined };
}

test("messages arrive whole and in order, however the connection cuts them", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.string({ unit: "grapheme" }), { minLength: 1 }),
      fc.integer({ min: 1, max: 40 }),
      async (sent, pieceBytes) => {
        const [{ client }, received] = [await echoing(pieceBytes), []];
        for (const text of sent) client.send(text);
        for await (const [data] of on(client, "message")) if (received.push(String(data)) === sent.length) break;
        client.close();
        expect(received).toEqual(sent);
      },
    ),
    { seed: 20, numRuns: 25 },
  ));

test("a message with a NUL, which would be two, ends the connection", async () => {
  const { client } = await echoing(1);
  client.send("{}\0{}");
  expect((await once(client, "close"))[0]).toBe(1007);
});

test("a client is cut off once there is no room for its unfinished message, and the room is given back", async () => {
  let held;
  const { client, joined } = await echoing(1, (bytes) => {
    if (bytes > 100_000) throw new Error("There is no room");
    held = bytes;
  });
  client.send("x".repeat(200_000), { fin: false });
  await joined;
  expect(held).toBe(0);
});
