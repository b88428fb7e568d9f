import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP relay on loopback, standing for a proxy that drops connections. */
export async function startRelay(url, { dropAfterMs } = {}) {
  const sockets = new Set();
  const relay = { connections: 0, cut: () => sockets.forEach((socket) => void socket.destroy()) };
  const server = createServer((client) => {
    relay.connections++;
    const upstream = connect(new URL(url).port, "127.0.0.1");
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from.on("error", () => {}).on("close", () => sockets.delete(from) && to.destroy()));
      from.pipe(to);
    }
    if (dropAfterMs) setTimeout(() => client.destroy(), dropAfterMs).unref();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    relay.cut();
  };
  return Object.assign(relay, { url: `http://127.0.0.1:${server.address().port}`, close, [Symbol.dispose]: close });
}
