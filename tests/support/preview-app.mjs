// An app to preview, for a sandbox to run. Its arguments are the port and the address.
import { createHash } from "node:crypto";
import { createServer } from "node:http";

const [port, address] = process.argv.slice(2);
const seen = [];

const server = createServer({ requestTimeout: 0, maxHeaderSize: 65_536 }, (request, response) => {
  const { method, url, headers } = request;
  if (url === "/seen") return response.end(JSON.stringify(seen));
  seen.push(`${method} ${url}`);
  if (url === "/") return response.writeHead(302, { location: "/signin" }).end();
  if (url === "/signin") return response.setHeader("content-type", "text/html").end('<script src="/app.js"></script>');
  if (url === "/app.js") return response.end(`document.title = "${process.env.KILNBOX_SANDBOX_ID} ${port}"`);
  if (url === "/echo") return request.pipe(response);
  if (url === "/headers")
    return response.writeHead(200, "Fine", { "X-mIxed": headers["x-large"] }).end(JSON.stringify(request.rawHeaders));
  if (url === "/cut") return response.write("part", () => request.socket.destroy());
  if (url === "/events") {
    // Each event is sent only when /next asks, so one that arrives wasn't held back.
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    return server.on("next", () => response.write("data: tick\n\n"));
  }
  if (url === "/next") server.emit("next");
  response
    .setHeader("set-cookie", ["mine=1", "kilnbox_preview=planted", "also=2"])
    .end(JSON.stringify({ url, headers }));
});

// Echoes short WebSocket messages.
server.on("upgrade", (request, socket) => {
  seen.push(`UPGRADE ${request.url}`);
  const accept = createHash("sha1")
    .update(`${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`)
    .digest("base64");
  socket
    .on("error", () => {})
    .write(`HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`);
  socket.on("data", (frame) => {
    const payload = frame.subarray(6).map((byte, at) => byte ^ frame[2 + (at % 4)]);
    socket.write(Buffer.concat([Buffer.from([frame[0], payload.length]), payload]));
  });
});
server.listen(Number(port), address);
