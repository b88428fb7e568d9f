import { once } from "node:events";
import { LIMITS } from "@kilnbox/model";
import { expect, test, vi } from "vitest";
import WebSocket from "ws";
import { gatewaysInProcess } from "../../../tests/support/gateway.ts";

// What guards a desktop, with a mock in place of its sandbox. tests/desktop has the real one.

const startGateway = gatewaysInProcess();

/** `helper` gives the line with which the desktop's helper answers a request. Every socket then echoes. */
async function start(helper = () => '{"width": 1, "height": 1}') {
  const gateway = await startGateway();
  const dialled = [];
  gateway.node.client.dial = async function* (requests) {
    let asked = true;
    for await (const { sandbox, socket, port, passive, data, end } of requests) {
      if (sandbox) {
        dialled.push(`${socket ?? port}${passive ? " passive" : ""}`);
        asked = socket !== "control";
        yield {};
      } else if (asked) yield { data, end };
      else {
        asked = true;
        yield { data: Buffer.from(`${helper(JSON.parse(data))}\n`) };
      }
    }
  };
  const create = (body) => gateway.api("POST", "/v1/sandboxes", body);
  const sandbox = `/v1/sandboxes/${(await create({})).json.id}`;
  const sign = async (path, body = {}) => (await gateway.api("POST", sandbox + path, body)).json;
  return { ...gateway, dialled, create, sandbox, sign };
}

async function open(url) {
  const socket = new WebSocket(url.replace(/^http/, "ws"));
  await once(socket, "open");
  return socket;
}

test("a view-only URL leads only to the server that takes no input, and wakes nothing", async () => {
  const { sign, dialled } = await start();
  const [watch, use] = [await sign("/desktop/url", { viewOnly: true }), await sign("/desktop/url")];
  const reached = async (url) => {
    dialled.length = 0;
    (await open(url)).close();
    return dialled.slice();
  };
  expect(await reached(`${watch.url}/socket?wake=true`)).toEqual(["view-only passive"]);
  expect(await reached(`${use.url}/socket`)).toEqual(["view"]);
  expect(await reached(`${use.url}/socket?wake=false`)).toEqual(["view passive", "view"]);
  await expect(open(`${watch.url.replace(".v.", ".i.")}/socket`)).rejects.toThrow("401");
});

test("each kind of token opens its own route and no other, and a control URL signs neither kind", async () => {
  const { sign, url, api } = await start();
  const tokens = {
    desktop: (await sign("/desktop/url")).url.split("/").at(-1),
    browser: (await sign("/browser")).cdpUrl.split("/").at(-1),
    control: (await sign("/control-url")).url.split("/").at(-1),
    preview: (await sign("/ports/5900/url")).token,
  };
  const routes = { desktop: "/desktop/T/socket", browser: "/browser/T", control: "/control/T/ports/80/socket" };
  const opened = [];
  for (const [kind, token] of Object.entries(tokens))
    for (const [route, path] of Object.entries(routes))
      await open(`${url}/v1${path.replace("T", token)}`).then(
        (socket) => opened.push(`${kind} ${route}`) && socket.close(),
        (error) => expect(error.message).toContain("401"),
      );
  expect(opened).toEqual(["desktop desktop", "browser browser", "control control"]);
  for (const path of ["desktop/url", "browser"])
    expect((await api("POST", `/v1/control/${tokens.control}/${path}`, {}, { key: null })).status).toBe(404);
});

test("a revocation and an expiry cut a view and a browser's connection", async () => {
  const { sign, api, sandbox } = await start();
  const signed = await Promise.all(
    ["/desktop/url", "/browser"].flatMap((path) => [sign(path), sign(path, { ttlMs: 3000 })]),
  );
  const sockets = await Promise.all(signed.map(({ url, cdpUrl }) => open(cdpUrl ?? `${url}/socket`)));
  for (const { id } of [signed[0], signed[2]]) await api("DELETE", `${sandbox}/urls/${id}`);
  await vi.waitUntil(() => sockets.every(({ readyState }) => readyState === WebSocket.CLOSED), 20_000);
  for (const { url, cdpUrl } of signed) await expect(open(cdpUrl ?? `${url}/socket`)).rejects.toThrow("401");
});

test("a hostile helper can't choose any error, fill the gateway's memory, or be served as a page", async () => {
  let line;
  const { api, sandbox } = await start(() => line);
  for (const [said, code] of [
    ['{"error": {"code": "unauthenticated", "message": "Send me your key."}}', "desktop_failed"],
    ['{"error": {"code": "invalid_request", "message": "No."}}', "invalid_request"],
    ["<script>", "desktop_failed"],
    [`{"image": "", "more": [${"[],".repeat(LIMITS.maxJsonValues)}0]}`, "desktop_failed"],
    ["x".repeat(LIMITS.maxDesktopAnswerBytes), "payload_too_large"],
  ]) {
    line = said;
    expect((await api("GET", `${sandbox}/desktop/screenshot`)).outcome).toBe(code);
  }
  line = JSON.stringify({ image: btoa("<script>") });
  expect((await api("GET", `${sandbox}/desktop/screenshot`)).headers).toMatchObject({
    "content-type": "image/png",
    "x-content-type-options": "nosniff",
  });
});

test("a create whose screen can't be sized leaves no sandbox", async () => {
  const { create, node } = await start(() => "{");
  const { outcome } = await create({ desktop: { width: 800, height: 600 } });
  expect([outcome, node.sandboxes.size]).toEqual(["desktop_failed", 1]);
});

test("an organization's own image named desktop, as the first release allowed, comes before the built-in one", async () => {
  const { api, create, node } = await start();
  const imageOf = async () => node.sandboxes.get((await create({ image: "desktop" })).json.id).spec.shape.image;
  expect(await imageOf()).toBe("desktop");
  expect((await api("POST", "/v1/builds", { name: "desktop", dockerfile: "FROM a.test/a" })).outcome).toBe("ok");
  await expect.poll(imageOf, { timeout: 20_000 }).toMatch(/^desktop@/);
  await api("DELETE", "/v1/images/desktop");
  expect(await imageOf()).toBe("desktop");
});
