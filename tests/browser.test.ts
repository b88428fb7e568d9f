import { createHash, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect as connectHttp2 } from "node:http2";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { issue } from "@kilnbox/certificates";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Cluster, PORTS } from "./support/cluster.ts";
import { onHost, quote, run, TOP } from "./support/host.ts";
import { startApp, visit } from "./support/preview.ts";
import { FULL } from "./support/scale.ts";
import { cluster as plain, sh } from "./support/shared-cluster.ts";

const DOMAIN = "previews.kilnbox.test";
let secure;
let embedder;
const pem = (name) => readFileSync(`${secure.dir}/tls/${name}.pem`, "utf8");

beforeAll(async () => {
  secure = await Cluster.start(
    `--tls --preview-domain ${DOMAIN} --trusted-proxy 127.0.0.2 --pool shared=1,dedicated=0,hardened=0`,
  );
  // Another site, which puts the address after its ? into a frame.
  embedder = createServer({ cert: pem("cert"), key: pem("key") }, (request, response) =>
    response.setHeader("content-type", "text/html").end(`<iframe src="${request.url.slice(2)}"></iframe>`),
  );
  await once(embedder.listen(0, "127.0.0.1"), "listening");
});
afterAll(async () => {
  embedder?.close();
  await secure.purge();
});

/** Chromium drops its requests whenever one of the host's links changes, so it starts once they have stopped changing. */
async function openBrowser() {
  await expect.poll(async () => (await plain.poolsAreFull()) && (await secure.poolsAreFull())).toBe(true);
  await expect.poll(() => onHost("ip address show tentative")).toBe("");
  const key = createHash("sha256").update(
    new X509Certificate(pem("cert")).publicKey.export({ type: "spki", format: "der" }),
  );
  const browser = await chromium.launch({
    executablePath: await onHost("type -P chromium"),
    args: [
      "--host-resolver-rules=MAP * 127.0.0.1",
      `--ignore-certificate-errors-spki-list=${key.digest("base64")}`,
      "--test-third-party-cookie-phaseout",
      "--disable-quic",
    ],
  });
  return Object.assign(await browser.newContext(), { [Symbol.asyncDispose]: () => browser.close() });
}

describe.each(["localhost", "TLS"])("on %s", (where) => {
  const create = () => (where === "TLS" ? secure : plain).create({ isolation: "shared" });

  test.runIf(FULL)("an unmodified Vite app loads and hot-reloads, in another site's frame too", async () => {
    await using box = await create();
    const packages =
      "vite rolldown @rolldown lightningcss* detect-libc picomatch postcss nanoid picocolors source-map-js tinyglobby fdir";
    await onHost(`cd ${quote(TOP)} && tar -c $(cd node_modules; ls -d ${packages} | sed 's|^|node_modules/|') |
      KILNBOX_URL=${(where === "TLS" ? secure : plain).url} KILNBOX_API_KEY=${(where === "TLS" ? secure : plain).apiKey} ./kilnbox exec ${box.id} tar -x`);
    const source = (words) =>
      `document.body.textContent = "${words}"; window.runs = (window.runs ?? 0) + 1; import.meta.hot.accept();`;
    await box.files.write("app/index.html", '<body><script type="module" src="/main.js"></script>');
    await box.files.write("app/main.js", source("first"));
    await box.commands.start("node node_modules/vite/bin/vite.js app");
    await box.ports.waitFor(5173);
    const { url } = await box.previewUrl(5173);

    await using context = await openBrowser();
    const [top, outer] = [await context.newPage(), await context.newPage()];
    const sockets = [];
    for (const page of [top, outer])
      page.on("websocket", (socket) => socket.once("framereceived", () => sockets.push(new URL(socket.url()).host)));
    await outer.goto(`https://elsewhere.test:${embedder.address().port}/?${url}`);
    const shown = (frame) =>
      expect.poll(() => frame().evaluate(() => [document.body.textContent, window.runs, location.search]));
    const frames = [() => outer.frames()[1], () => top];
    await shown(frames[0]).toEqual(["first", 1, ""]);
    await top.goto(url, { waitUntil: "commit" });
    await shown(frames[1]).toEqual(["first", 1, ""]);
    await expect.poll(() => sockets).toEqual(Array(2).fill(new URL(url).host));
    await box.files.write("app/main.js", source("second"));
    for (const frame of frames) await shown(frame).toEqual(["second", 2, ""]);

    expect(
      await top.evaluate(() => [document.cookie, performance.getEntriesByType("navigation")[0].nextHopProtocol]),
    ).toEqual(["", where === "TLS" ? "h2" : "http/1.1"]);
    const cookie = (await context.cookies()).find(({ name }) => name === "__Host-kilnbox");
    expect(cookie).toMatchObject({
      domain: new URL(url).hostname,
      secure: true,
      httpOnly: true,
      sameSite: "None",
      partitionKey: expect.any(String),
    });
    expect(Math.round((cookie.expires - Date.now() / 1000) / 600)).toBe(6);
  });

  test("a redirect stays in its sandbox, and a sibling's page can't ride its cookie or reach the API", async () => {
    await using victim = await create();
    await using sibling = await create();
    await Promise.all([startApp(victim, 3000), startApp(sibling, 3000)]);
    await using context = await openBrowser();
    const [own, other] = [await context.newPage(), await context.newPage()];
    for (const [page, box] of [
      [own, victim],
      [other, sibling],
    ]) {
      await page.goto((await box.previewUrl(3000)).url, { waitUntil: "commit" });
      await expect.poll(() => page.title()).toBe(`${box.id} 3000`);
    }
    const ride = async ([origin, label]) => {
      await fetch(`${origin}/${label}-fetch`, { method: "POST", mode: "no-cors", credentials: "include" });
      await new Promise((done) =>
        Object.assign(new WebSocket(`${origin.replace("http", "ws")}/${label}-socket`), {
          onopen: done,
          onerror: done,
        }),
      );
      for (const method of ["get", "post"]) {
        const holder = document.documentElement.appendChild(document.createElement("div"));
        holder.innerHTML = `<iframe name="${method}"></iframe><form method="${method}" target="${method}" action="${origin}/${label}-form"></form>`;
        await new Promise((done) => {
          holder.firstChild.onload = done;
          holder.lastChild.submit();
        });
      }
    };
    const { origin } = new URL(own.url());
    await other.evaluate(ride, [origin, "ridden"]);
    await own.evaluate(ride, [origin, "own"]);
    const seen = (await own.evaluate(async () => (await fetch("/seen")).json())).filter((line) =>
      /own|ridden/.test(line),
    );
    expect(seen).toEqual(["POST /own-fetch", "UPGRADE /own-socket", "GET /own-form?", "POST /own-form"]);

    const fetchWith = async ([url, token]) => {
      const headers = { "x-kilnbox-token": token, "content-type": "application/json" };
      return await fetch(url, { method: "PUT", headers, body: "{}" }).then(
        (answer) => answer.text(),
        () => "blocked",
      );
    };
    expect(await other.evaluate(fetchWith, [`${origin}/echo`, (await victim.previewUrl(3000)).token])).toBe("{}");
    expect(await other.evaluate(fetchWith, [`${origin}/echo`, (await sibling.previewUrl(3000)).token])).toBe("blocked");

    const { apiKey } = where === "TLS" ? secure : plain;
    const ask = (url) =>
      other.evaluate(
        ([url, key]) =>
          fetch(url, { headers: { authorization: `Bearer ${key}` } }).then(
            (answer) => answer.json(),
            () => "blocked",
          ),
        [url, apiKey],
      );
    expect([(await ask("/v1/info")).url, await ask(`${new URL(victim.controlUrl).origin}/v1/info`)]).toEqual([
      "/v1/info",
      "blocked",
    ]);
  });
});

describe("HTTPS", () => {
  const origin = `https://127.0.0.1:${PORTS[1]}`;

  test("`env` is all that the CLI needs to trust the cluster, and the API streams over HTTP/2", async () => {
    const script = `eval "$(./kilnbox env --data-dir ${quote(secure.dir)})"; echo $KILNBOX_URL; ./kilnbox run --isolation shared echo 42`;
    expect((await run(["bash", "-c", script], { cwd: TOP })).stdout).toBe(`${origin}\n42\n`);

    await using box = await secure.create({ isolation: "shared" });
    const session = connectHttp2(origin, { ca: pem("ca") });
    const ask = (method, path, body) =>
      session
        .request(
          { ":method": method, ":path": `/v1/sandboxes/${box.id}${path}`, authorization: `Bearer ${secure.apiKey}` },
          { endStream: false },
        )
        .end(body);
    const content = "x".repeat(5 << 20);
    await text(ask("PUT", "/files?path=f", content));
    expect((await text(ask("GET", "/files?path=f"))) === content).toBe(true);
    const abandoned = ask("POST", "/exec", '{"cmd": "sleep 600"}');
    const holds = async () => (await box.refresh()).keptAwakeBy.length;
    await expect.poll(holds).toBe(1);
    abandoned.on("error", () => {}).close(8);
    await expect.poll(holds).toBe(0);

    await startApp(box, 3000);
    const { url, token } = await box.previewUrl(3000);
    const preview = (path, method = "GET") =>
      session.request({ ":method": method, ":authority": new URL(url).host, ":path": path, "x-kilnbox-token": token });
    expect((await text(preview("/echo", "POST").end(content))) === content).toBe(true);
    await expect(text(preview("/cut"))).rejects.toThrow();
    session.close();
  });

  test("a trusted proxy's X-Forwarded headers are believed, and no one else's", async () => {
    await using box = await secure.create({ isolation: "shared" });
    await startApp(box, 3000);
    const { token } = await box.previewUrl(3000);
    const host = `3000-${box.id}.${DOMAIN}`;
    const headers = {
      "x-forwarded-host": host,
      "x-forwarded-proto": "https",
      "x-forwarded-for": "192.0.2.9, 192.0.2.1",
      cookie: `__Host-kilnbox=${token}`,
    };
    const from = async (localAddress) => (await visit(`${secure.url}/x`, { localAddress, headers })).json;
    expect((await from("127.0.0.2")).headers).toMatchObject({
      host,
      "x-forwarded-proto": "https",
      "x-forwarded-for": "192.0.2.1",
    });
    expect((await from("127.0.0.3")).code).toBe("not_found");
    expect(await sh(box, "echo $__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS")).toBe(`.${DOMAIN}`);
  });

  test("a new certificate is served without a restart, and half of one isn't", async () => {
    const served = async () => {
      const socket = connectTls({ host: "127.0.0.1", port: PORTS[1], ca: pem("ca") });
      await once(socket, "secureConnect");
      const { serialNumber } = socket.getPeerCertificate();
      socket.destroy();
      return serialNumber;
    };
    const [before, pid] = [await served(), await onHost(`cat ${secure.path("run/gateway.pid")}`)];
    const renewed = await issue({ cert: pem("ca"), key: pem("ca-key") }, ["127.0.0.1"], 1);
    writeFileSync(`${secure.dir}/tls/cert.pem`, renewed.cert);
    await expect.poll(() => onHost(`cat ${secure.path("logs/gateway.log")}`)).toContain("keeping the old certificate");
    expect(await served()).toBe(before);
    writeFileSync(`${secure.dir}/tls/key.pem`, renewed.key);
    await expect.poll(served).toBe(new X509Certificate(renewed.cert).serialNumber);
    expect(await onHost(`cat ${secure.path("run/gateway.pid")}`)).toBe(pid);
  });
});
