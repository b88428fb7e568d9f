import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { SignedUrls } from "./signed-urls.ts";
import { readToken, writeToken } from "./tokens.ts";

const SIGNING_KEY = { id: "k0", secret: "5e".repeat(32), createdAt: "2030-01-01T00:00:00Z" };
const SECRET_KEY = "s".repeat(32);
const grant = { keyId: "k0", orgId: "default", sandboxId: "s1234", urlId: "first", expiresAtMs: 4_102_444_800_000 };

/** Each token was written by the code of the released commit, ab85303, for these claims and secrets. */
const RELEASED = [
  ["control", grant, "c1.k0.default.s1234.first.4102444800000.DpB8cjZq2ydHTLTFSbY93k8WxVa5gvh4gwii-JgxfUQ"],
  [
    "preview",
    { ...grant, port: 3000, wake: true },
    "p1.k0.default.s1234.first.4102444800000.3000.w..UT4zjpuJsxnWmUn6qw1Mn4WaODebGYfcqPZIf-pX2go",
  ],
  [
    "preview",
    { ...grant, port: 80, wake: false, hostHeader: "localhost:3000" },
    "p1.k0.default.s1234.first.4102444800000.80.q.bG9jYWxob3N0OjMwMDA.sA9J-PDbUdyXapqMRLcg0ypIqHBbWSd_81KmM-TxhJM",
  ],
  ["access", { sandboxId: "s1234", version: 0 }, "cf3c0aa0b8664965c2c1b3b751f5802b566b81118d544e0c31b64be0d6da4557"],
  ["traffic", { sandboxId: "s1234", version: 0 }, "65fe8a7a379d0bc8c9b958f8a21ddffa936718e8fdb816e2e0977297d83580c9"],
  ["upload", { subject: "b1/0123456789abcdef" }, "ec9e7b5c50be30d5612f85c3a6443ffac84ab7dc6a4f82f7801c9d89a58e164d"],
];

const subjectOf = (claims) => claims.subject ?? claims.sandboxId;

test.each(RELEASED)("a released %s token is read, and is what this version writes too", (kind, claims, token) => {
  const secret = claims.keyId ? SIGNING_KEY.secret : SECRET_KEY;
  expect([readToken(kind, token, secret, subjectOf(claims)), writeToken(kind, claims, secret)]).toEqual([
    claims,
    token,
  ]);
});

const id = fc.stringMatching(/^[a-z0-9]{1,20}$/);
const allowFrom = fc.option(fc.array(fc.oneof(fc.ipV4(), fc.ipV6()), { minLength: 1, maxLength: 3 }), {
  nil: undefined,
});
const url = { keyId: id, orgId: id, sandboxId: id, urlId: id, expiresAtMs: fc.maxSafeNat(), allowFrom };
const e2b = fc.record({ sandboxId: id, version: fc.nat(3) });
const CLAIMS = {
  control: fc.record(url),
  preview: fc.record({
    ...url,
    port: fc.integer({ min: 1, max: 65_535 }),
    wake: fc.boolean(),
    hostHeader: fc.option(fc.domain(), { nil: undefined }),
  }),
  desktop: fc.record({ ...url, viewOnly: fc.boolean() }),
  browser: fc.record(url),
  ssh: fc.record(url),
  access: e2b,
  traffic: e2b,
  upload: fc.record({ subject: id }),
};
const anyToken = fc.oneof(...Object.entries(CLAIMS).map(([kind, claims]) => fc.tuple(fc.constant(kind), claims)));

test("a token gives its claims back, but not as another kind, under another secret or for another subject", () =>
  fc.assert(
    fc.property(anyToken, ([kind, claims]) => {
      const [token, subject] = [writeToken(kind, claims, "a"), subjectOf(claims)];
      expect(readToken(kind, token, "a", subject)).toEqual(claims);
      expect(Object.keys(CLAIMS).filter((each) => readToken(each, token, "a", subject))).toEqual([kind]);
      expect(readToken(kind, token, "b", subject)).toBe(undefined);
      if (!claims.keyId) expect(readToken(kind, token, "a", `${subject}x`)).toBe(undefined);
    }),
    { seed: 1, numRuns: 300 },
  ));

test("a token with any character changed, added or removed is refused", () =>
  fc.assert(
    fc.property(
      anyToken,
      fc.nat(),
      fc.nat(1),
      fc.constantFrom("", ..."01aw.-="),
      ([kind, claims], n, removed, added) => {
        const token = writeToken(kind, claims, "a");
        const at = n % (token.length + 1);
        const altered = token.slice(0, at) + added + token.slice(at + removed);
        fc.pre(altered !== token);
        expect(readToken(kind, altered, "a", subjectOf(claims))).toBe(undefined);
      },
    ),
    { seed: 2, numRuns: 1000 },
  ));

test("a URL signed with a key that another gateway has just made works, and many of them cost one query", async () => {
  const keys = [SIGNING_KEY];
  const records = { signingKeys: vi.fn(async () => [...keys]), isRevoked: async () => false };
  const urls = await SignedUrls.open(records, async () => {}, console);
  // Stops the timer that also reads the keys.
  urls.close();
  expect(await urls.verify("control", RELEASED[0][2])).toEqual(grant);

  keys.unshift({ ...SIGNING_KEY, id: "k1", secret: "new" });
  records.signingKeys.mockClear();
  const tokens = ["k1", "k2", "k3"].map((keyId) => writeToken("control", { ...grant, keyId }, "new"));
  const outcomes = await Promise.all(tokens.map((token) => urls.verify("control", token).catch((error) => error)));
  expect(outcomes).toMatchObject([{ keyId: "k1" }, { code: "unauthenticated" }, { code: "unauthenticated" }]);
  expect(records.signingKeys).toHaveBeenCalledOnce();
});
