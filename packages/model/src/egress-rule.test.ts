import fc from "fast-check";
import { expect, test } from "vitest";
import { refusal } from "../../../tests/support/refusal.ts";
import { allowsAddress, allowsName, formatRule, parseRule, withoutRange } from "./egress-rule.ts";

test.each([
  ["API.Example.COM.", "api.example.com"],
  ["\ufeff pypi.test\r\n", "pypi.test"],
  ["https://user:pass@Example.com:8443/v1?x=a@b#c", "example.com:8443"],
  ["example.com/path/to", "example.com"],
  ["postgres://db.test:5432/name", "db.test:5432"],
  ["https://*.example.com/", "*.example.com"],
  ["*.Bücher.example:443", "*.xn--bcher-kva.example:443"],
  ["例え。テスト", "xn--r8jz45g.xn--zckzah"],
  ["192.0.2.7/32", "192.0.2.7"],
  ["http://192.0.2.7/8", "192.0.2.7"],
  ["192.0.2.0/24:22", "192.0.2.0/24:22"],
  ["0.0.0.0/0", "0.0.0.0/0"],
])("%j is %s", (typed, canonical) => {
  expect(formatRule(parseRule(typed))).toBe(canonical);
});

test.each([
  ["", "isn't a host name"],
  ["*", "null"],
  ["a*.example.com", "first label"],
  [".example.com", "*.example.com"],
  ["a.test, b.test", "rule of its own"],
  ["a.test:0", "port"],
  ["a.test:80-90", "port"],
  ["192.0.2.7/24", "192.0.2.0/24"],
  ["192.0.2", "IPv4"],
  ["010.0.0.1", "IPv4"],
  ["0x7f.1", "isn't a host name"],
  ["2001:db8::/32", "IPv6"],
  ["https://[::1]:443", "IPv6"],
  ['a"}accept', "isn't a host name"],
])("%j is refused, and the fault is named", (typed, fault) => {
  expect(() => parseRule(typed)).toThrow(refusal("invalid_request", fault));
});

test("whatever is typed is refused or becomes plain text that reads back as itself", () => {
  const piece = fc.constantFrom(
    "a",
    "Z",
    "ü",
    "1",
    "192.0.2.0",
    ".",
    "*.",
    ":",
    "/",
    "24",
    "https://",
    "@",
    "-",
    "\n",
    '"',
    "}",
    "%41",
    "\0",
    "。",
  );
  let accepted = 0;
  const property = fc.property(fc.array(piece, { maxLength: 7 }), (pieces) => {
    let text;
    try {
      text = formatRule(parseRule(pieces.join("")));
    } catch (error) {
      expect(error.code).toBe("invalid_request");
      return;
    }
    accepted++;
    expect(text).toMatch(/^(\*\.)?[a-z0-9._-]+(\/\d+)?(:\d+)?$/);
    expect(formatRule(parseRule(text))).toBe(text);
  });
  fc.assert(property, { seed: 5, numRuns: 5000 });
  expect(accepted).toBeGreaterThan(200);
});

test("a rule covers what it says and no more", () => {
  const rules = ["*.a.test", "b.test:443", "192.0.2.128/25:22"].map(parseRule);
  const names = [["x.y.a.test", 1], ["b.test", 443], ["b.test"], ["a.test"], ["xa.test"], ["b.test", 80], ["x.b.test"]];
  expect(names.map(([name, port]) => allowsName(rules, name, port))).toEqual([
    true,
    true,
    true,
    false,
    false,
    false,
    false,
  ]);
  const addresses = [
    ["192.0.2.255", 22],
    ["192.0.2.127", 22],
    ["192.0.2.200", 23],
  ];
  expect(addresses.map(([address, port]) => allowsAddress(rules, address, port))).toEqual([true, false, false]);
});

test("a range without another has just the addresses that are in the one and not in the other", () => {
  const range = fc
    .tuple(fc.nat(255), fc.nat(8))
    .map(([last, free]) => parseRule(`192.0.2.${(last >> free) << free}/${32 - free}`));
  fc.assert(
    fc.property(range, range, fc.nat(255), (whole, hole, last) => {
      const has = (rules) => allowsAddress(rules, `192.0.2.${last}`, 80);
      expect(has(withoutRange([whole], hole))).toBe(has([whole]) && !has([hole]));
    }),
    { seed: 4, numRuns: 2000 },
  );
});
