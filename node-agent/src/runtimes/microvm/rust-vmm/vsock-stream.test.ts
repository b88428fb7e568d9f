import { once } from "node:events";
import { connect, createServer } from "node:net";
import { PassThrough } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { VsockStream } from "./vsock-stream.ts";

const NEVER = new AbortController().signal;

/** A VMM whose guest echoes, says "bye" as it hangs up, and listens only from the third try. */
async function open({ deaf } = {}) {
  const guest = { tries: 0, carrying: undefined };
  const server = createServer(async (socket) => {
    const [line] = await once(
      socket.on("error", () => {}),
      "data",
    );
    if (String(line) !== "CONNECT 1\n" || ++guest.tries < 3) return socket.destroy();
    socket.write("OK 1073741824\n");
    const [bytes] = await once(socket, "data");
    if (String(bytes) === "h") return deaf || guest.carrying.end("bye");
    guest.carrying = socket.on("data", (more) => socket.write(more));
    socket.write(bytes.subarray(1));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const lifeline = new PassThrough();
  const stream = new VsockStream(async () => connect(server.address().port, "127.0.0.1"), lifeline);
  onTestFinished(() => void [stream.destroy(), server.close()]);
  let text = "";
  stream.on("error", () => {}).on("data", (chunk) => (text += chunk));
  stream.write("one ");
  await expect.poll(() => text).toBe("one ");
  return { stream, guest, lifeline, received: () => text };
}

test("it waits for the guest to listen, and goes on over a new connection after a hang-up, with nothing lost", async () => {
  const { stream, received } = await open();
  expect([await stream.hangUp(NEVER), received()]).toEqual([true, "one bye"]);
  expect(await stream.hangUp(NEVER)).toBe(true);
  stream.write(" two");
  await expect.poll(received).toBe("one bye two");
});

test("a guest that won't hang up is given up on, and what is written meanwhile waits until it does", async () => {
  const { stream, guest, received } = await open({ deaf: true });
  expect(await stream.hangUp(AbortSignal.timeout(50))).toBe(false);
  stream.write(" two");
  guest.carrying.end("late");
  await expect.poll(received).toBe("one late two");
});

test("it ends with the machine, and with a connection that is lost unasked", async () => {
  const [first, second] = [await open(), await open()];
  first.lifeline.destroy();
  second.guest.carrying.destroy();
  await expect.poll(() => [first.stream.destroyed, second.stream.destroyed]).toEqual([true, true]);
});
