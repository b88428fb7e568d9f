import { isIP, SocketAddress } from "node:net";

// The header of HAProxy's PROXY protocol, with which a TCP load balancer says who its client is.

const V1 = Buffer.from("PROXY ");
const V2 = Buffer.from("\r\n\r\n\0\r\nQUIT\n");
const MAX_V1_BYTES = 107;
const V2_FIXED_BYTES = 16;
const [LOCAL, PROXIED] = [0x20, 0x21];
const [TCP_OVER_IPV4, TCP_OVER_IPV6] = [0x11, 0x21];

export interface ProxyHeader {
  length: number;
  /** Absent if the proxy calls for itself, as for a health check. */
  client: string | undefined;
}

const malformed = (): Error => new Error("The connection doesn't start with a PROXY header");
const couldStart = (bytes: Buffer, signature: Buffer): boolean =>
  bytes.subarray(0, signature.length).equals(signature.subarray(0, bytes.length));

function parseV1(bytes: Buffer): ProxyHeader | undefined {
  const end = bytes.subarray(0, MAX_V1_BYTES).indexOf("\r\n");
  if (end < 0 && bytes.length < MAX_V1_BYTES) return undefined;
  const [, protocol, client = ""] = bytes.toString("latin1", 0, Math.max(end, 0)).split(" ");
  if (protocol === "UNKNOWN") return { length: end + 2, client: undefined };
  if (protocol !== `TCP${isIP(client)}` || !isIP(client)) throw malformed();
  return { length: end + 2, client };
}

function parseV2(bytes: Buffer): ProxyHeader | undefined {
  if (bytes.length < V2_FIXED_BYTES) return undefined;
  const [command, family, length] = [bytes[12], bytes[13], V2_FIXED_BYTES + bytes.readUInt16BE(14)];
  if (bytes.length < length) return undefined;
  const addresses = bytes.subarray(V2_FIXED_BYTES, length);
  if (command === LOCAL) return { length, client: undefined };
  if (command === PROXIED && family === TCP_OVER_IPV4 && addresses.length >= 12)
    return { length, client: addresses.subarray(0, 4).join(".") };
  if (command !== PROXIED || family !== TCP_OVER_IPV6 || addresses.length < 36) throw malformed();
  const address = addresses.toString("hex", 0, 16).replace(/.{4}(?!$)/g, "$&:");
  return { length, client: new SocketAddress({ address, family: "ipv6" }).address };
}

/** Of version 1 or 2. Gives nothing while more bytes are needed, and throws if these can't start one. */
export function parseProxyHeader(bytes: Buffer): ProxyHeader | undefined {
  if (couldStart(bytes, V2)) return parseV2(bytes);
  if (couldStart(bytes, V1)) return parseV1(bytes);
  throw malformed();
}
