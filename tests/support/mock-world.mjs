// The whole internet, as the tests' sandboxes see it. It runs in a network namespace that has all the mock addresses.
import { createSocket } from "node:dgram";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";

const [address, nameserver] = process.argv.slice(2);

/** Every name has one A record. */
function answer(query) {
  const question = query.subarray(12, query.indexOf(0, 12) + 5);
  const wantsA = question.readUInt16BE(question.length - 4) === 1;
  const header = Buffer.from([query[0], query[1], 0x81, 0x80, 0, 1, 0, wantsA ? 1 : 0, 0, 0, 0, 0]);
  const record = Buffer.from([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, ...address.split(".").map(Number)]);
  return Buffer.concat(wantsA ? [header, question, record] : [header, question]);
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

createHttpServer((request, response) => response.end(`hello ${request.socket.remoteAddress}`)).listen(80, "0.0.0.0");
