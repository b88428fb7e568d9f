import { isIPv4, isIPv6 } from "node:net";
import { domainToASCII } from "node:url";
import { ServiceError } from "@kilnbox/errors";

export type EgressRule = { port: number | undefined } & (
  | { kind: "name"; name: string; wildcard: boolean }
  | { kind: "range"; address: string; bits: number }
);

export type AddressRule = EgressRule & { kind: "range" };

const LABEL = "[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9_])?";
const NAME = new RegExp(`^(?=.{1,253}$)${LABEL}(?:\\.${LABEL})*$`);

/** In lower case and ASCII, with no dot at its end. */
export const isHostName = (text: string): boolean => NAME.test(text) && !/(^|\.)\d+$/.test(text);

const toNumber = (address: string): number => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
const blockOf = (address: string, bits: number): number => Math.floor(toNumber(address) / 2 ** (32 - bits));
const toAddress = (value: number): string => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join(".");

/** Takes a rule as people type it. Nothing but a host name, an IPv4 range and a port gets past here. */
export function parseRule(typed: string): EgressRule {
  const fault = (why: string): ServiceError =>
    new ServiceError("invalid_request", `The rule ${JSON.stringify(typed.slice(0, 300))} ${why}.`);
  // \s covers a byte order mark, and the spaces that come along when text is copied from a page.
  let text = typed.replace(/^[\s\u200b]+|[\s\u200b]+$/g, "");
  if (/[\s,;\\]/.test(text)) throw fault("has a space, a comma or the like. Give each host as a rule of its own");
  const url = /^[a-z][a-z0-9+.-]*:\/\/(?:[^/?#]*@)?([^/?#]*)/i.exec(text);
  if (url) text = url[1] ?? "";
  if (text.startsWith("[") || isIPv6(text.split("/")[0] ?? ""))
    throw fault("is IPv6, which sandboxes don't have. Give a name or an IPv4 address");

  const [, host = "", bits, portText, path] = /^([^:/]*)(?:\/(\d+))?(?::([^/]*))?(\/.*)?$/.exec(text) ?? [];
  const port = portText === undefined ? undefined : Number(portText);
  if (port !== undefined && !(/^\d+$/.test(portText ?? "") && port >= 1 && port <= 65_535))
    throw fault("has a port that isn't one number from 1 to 65535");
  if (/^[\d.]+$/.test(host)) {
    if (!isIPv4(host) || Number(bits) > 32 || (path ?? "/") !== "/")
      throw fault("isn't an IPv4 address or range. Write one as 192.0.2.7 or 192.0.2.0/24");
    const length = Number(bits ?? 32);
    const first = toAddress(toNumber(host) - (toNumber(host) % 2 ** (32 - length)));
    if (first !== host)
      throw fault(`doesn't begin its range. Write ${first}/${length} for the range, or ${host} for that address`);
    return { kind: "range", address: host, bits: length, port };
  }
  if (host === "*") throw fault("would allow every name. To open everything, set allow to null");
  const wildcard = host.startsWith("*.");
  const plain = host.slice(wildcard ? 2 : 0);
  if (plain.includes("*")) throw fault("has a * that isn't its whole first label. Write it as *.example.com");
  if (plain.startsWith(".")) throw fault(`begins with a dot. Write *${plain} for its subdomains`);
  const name = /[?#@%]/.test(plain) ? "" : domainToASCII(plain).replace(/\.$/, "");
  if (!isHostName(name)) throw fault("isn't a host name, an IPv4 address or a range");
  return { kind: "name", name, wildcard, port };
}

/** Only an address can be denied, since a name that is denied could still be reached by its address. */
export function parseAddressRule(typed: string): AddressRule {
  const rule = parseRule(typed);
  if (rule.kind === "range") return rule;
  throw new ServiceError(
    "invalid_request",
    `Only addresses and ranges can be denied, and ${JSON.stringify(typed.slice(0, 300))} is a name. Deny its addresses, or list what is allowed.`,
  );
}

/** The addresses of the ranges that aren't in the hole. */
export function withoutRange(ranges: AddressRule[], hole: AddressRule): AddressRule[] {
  return ranges.flatMap((range) => {
    const common = Math.min(range.bits, hole.bits);
    if (blockOf(range.address, common) !== blockOf(hole.address, common)) return range;
    if (hole.bits <= range.bits) return [];
    const [bits, upper] = [range.bits + 1, toAddress(toNumber(range.address) + 2 ** (31 - range.bits))];
    return withoutRange(
      [
        { ...range, bits },
        { ...range, bits, address: upper },
      ],
      hole,
    );
  });
}

export function formatRule(rule: EgressRule): string {
  const host =
    rule.kind === "name"
      ? `${rule.wildcard ? "*." : ""}${rule.name}`
      : `${rule.address}${rule.bits < 32 ? `/${rule.bits}` : ""}`;
  return rule.port === undefined ? host : `${host}:${rule.port}`;
}

export const canonicalRules = (typed: string[]): string[] => [
  ...new Set(typed.map((text) => formatRule(parseRule(text)))),
];

/** With no port, whether it is allowed on any. A wildcard covers subdomains at any depth, and not the name itself. */
export function allowsName(rules: EgressRule[], name: string, port?: number): boolean {
  return rules.some(
    (rule) =>
      rule.kind === "name" &&
      (rule.wildcard ? name.endsWith(`.${rule.name}`) : name === rule.name) &&
      (port === undefined || (rule.port ?? port) === port),
  );
}

/** Whether any of the rules covers it. */
export function allowsAddress(rules: EgressRule[], address: string, port: number): boolean {
  return rules.some(
    (rule) =>
      rule.kind === "range" &&
      (rule.port ?? port) === port &&
      blockOf(address, rule.bits) === blockOf(rule.address, rule.bits),
  );
}
