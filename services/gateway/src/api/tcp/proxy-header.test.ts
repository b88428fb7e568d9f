import fc from "fast-check";
import { expect, test } from "vitest";
import { parseProxyHeader } from "./proxy-header.ts";

const v2 = (command, family, body) =>
  Buffer.concat([Buffer.from("0d0a0d0a000d0a515549540a", "hex"), Buffer.of(command, family, 0, body.length), body]);
const tlvs = fc.uint8Array({ maxLength: 40 });
const headers = fc.oneof(
  fc.ipV4().map((client) => [Buffer.from(`PROXY TCP4 ${client} 192.0.2.1 40000 22\r\n`), client]),
  fc.ipV6().map((client) => [Buffer.from(`PROXY TCP6 ${client} ::1 40000 22\r\n`), client]),
  fc.constant([Buffer.from("PROXY UNKNOWN\r\n"), undefined]),
  fc
    .tuple(fc.ipV4(), tlvs)
    .map(([client, more]) => [v2(0x21, 0x11, Buffer.of(...client.split("."), ...Buffer.alloc(8), ...more)), client]),
  tlvs.map((more) => [
    v2(0x21, 0x21, Buffer.of(0x20, 1, 0xd, 0xb8, ...Buffer.alloc(11), 7, ...Buffer.alloc(20), ...more)),
    "2001:db8::7",
  ]),
  fc.constant([v2(0x20, 0, Buffer.alloc(0)), undefined]),
);

test("a header gives its client and its length, whatever follows it, and no part of one gives anything", () =>
  fc.assert(
    fc.property(headers, fc.uint8Array(), fc.nat(), ([header, client], rest, cut) => {
      expect(parseProxyHeader(Buffer.concat([header, rest]))).toEqual({ client, length: header.length });
      expect(parseProxyHeader(header.subarray(0, cut % header.length))).toBe(undefined);
    }),
    { seed: 1, numRuns: 300 },
  ));

test.each([
  Buffer.from("SSH-2.0-OpenSSH\r\n"),
  Buffer.from("PROXY TCP4 example.com 192.0.2.1 1 2\r\n"),
  Buffer.from("PROXY TCP0 x y 1 2\r\n"),
  Buffer.from(`PROXY ${"x".repeat(200)}`),
  v2(0x21, 0x11, Buffer.alloc(4)),
  v2(0x31, 0x11, Buffer.alloc(12)),
])("%s is refused", (bytes) => expect(() => parseProxyHeader(bytes)).toThrow("PROXY header"));
