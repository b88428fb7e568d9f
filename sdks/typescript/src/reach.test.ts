import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import * as sdk from "./index.ts";

/** A node, a browser or an MCP client calls these. */
const FOR_OTHER_CLIENTS = [
  "joinFleet",
  "getDesktopView",
  "viewDesktop",
  "driveBrowser",
  "callMcp",
  "listenToMcp",
  "getSignInMethods",
  "signIn",
  "getSession",
  "signOut",
];
const connection = { url: "http://127.0.0.1:1", apiKey: "key" };

const methodsOf = (object) =>
  object && object !== Object.prototype && object !== Function.prototype
    ? [...Object.getOwnPropertyNames(object), ...methodsOf(Object.getPrototypeOf(object))]
    : [];

test("every route is in reach", async () => {
  const seen = new Set();
  vi.stubGlobal("fetch", async (url, { method }) => {
    seen.add(`${method} ${new URL(url).pathname}`);
    if (url.includes("/log") || /\/(events|output|watch)\b/.test(url))
      return Response.json(
        { code: "not_found", detail: "", status: 404, retryable: false },
        { status: 404, headers: { "content-type": "application/problem+json" } },
      );
    return Response.json({ id: "x", offset: 0, items: [], nextCursor: null });
  });
  const visited = new Set();
  /** Calls every method, with arguments of each usual form, and goes on into whatever that gives. */
  async function explore(object) {
    if (Object(object) !== object) return;
    const kind = typeof object === "function" ? object : Object.getPrototypeOf(object);
    if (visited.has(kind)) return;
    if (object.constructor === Object)
      return object.url?.startsWith("ws") && seen.add(`GET ${new URL(object.url).pathname}`);
    if (object[Symbol.asyncIterator]) return object.next?.().catch(() => {});
    if (Array.isArray(object) || object instanceof Uint8Array) return;
    visited.add(kind);
    const options = { ...connection, archive: "x" };
    for (const name of methodsOf(object).filter((each) => !["constructor", "prototype"].includes(each))) {
      if (typeof object[name] !== "function") await explore(object[name]);
      else
        for (const args of [[options], ["x", options], ["x", "x", options], ["x", "x", "x", options]])
          await explore(await (async () => object[name](...args))().catch(() => {}));
    }
  }
  await sdk.Sandbox.fromControlUrl(`${connection.url}/v1/control/x`);
  for (const each of Object.values(sdk))
    if (each === sdk.Sandbox) await explore(each);
    else if (/^class/.test(String(each)) && !(each.prototype instanceof Error)) await explore(new each(connection));
  vi.unstubAllGlobals();

  const { paths } = JSON.parse(readFileSync(new URL("../../../openapi.json", import.meta.url), "utf8"));
  const unreached = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { operationId }]) => {
      const pattern = new RegExp(`^${method.toUpperCase()} ${path.replace(/\{\w+\}/g, "(x|%5Bobject%20Object%5D)")}$`);
      return /(ByControlUrl|AsAdmin)$/.test(operationId) || [...seen].some((each) => pattern.test(each))
        ? []
        : operationId;
    }),
  );
  expect(unreached.sort()).toEqual(FOR_OTHER_CLIENTS.sort());
});
