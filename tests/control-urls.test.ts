import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Sandbox } from "@kilnbox/sdk";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { onHost, run, SCRATCH, TOP } from "./support/host.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { QUICK_TIER } from "./support/tiers.ts";

let box;
beforeAll(async () => {
  box = await cluster.create({ isolation: QUICK_TIER });
});
afterAll(() => box.kill());

/** "ok", or the code of the refusal. */
async function outcome(url, init) {
  const response = await fetch(url, init);
  return response.ok ? "ok" : (await response.json()).code;
}

test("its holder can work in that sandbox, by every route that is inside one, and can do nothing else", async () => {
  const held = await Sandbox.fromControlUrl(box.controlUrl);
  expect(await sh(held, "echo $KILNBOX_SANDBOX_ID")).toBe(box.id);

  const paths = Object.keys((await cluster.api("GET", "/openapi.json")).json.paths);
  const under = (prefix) => paths.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
  expect(under("/v1/sandboxes/{id}/").filter((path) => !under("/v1/control/{token}/").includes(path))).toEqual([
    ...["fork", "pause", "resume", "revert", "resize", "recover", "snapshots"],
    "control-url",
    "urls/{urlId}",
    ...[
      "ports/{port}/url",
      "ports/{port}/tcp",
      "ssh",
      "desktop/url",
      "browser",
      "egress",
      "egress/refusals",
      "metrics",
      "metrics/history",
    ],
  ]);
  expect([
    await outcome(box.controlUrl, { method: "DELETE" }),
    await outcome(`${box.controlUrl}/control-url`, { method: "POST" }),
  ]).toEqual(["not_found", "not_found"]);
  expect(await outcome(`${box.controlUrl}/ports/80`, { method: "PUT", body: '{"public": true}' })).toBe("not_found");
  const token = box.controlUrl.split("/").at(-1);
  expect((await cluster.api("GET", "/v1/sandboxes", { key: token })).json.code).toBe("unauthenticated");
  expect(await onHost(`grep -rlF -e ${token.split(".").at(-1)} ${cluster.path("logs")}; true`)).toBe("");
});

test("no part of it can be changed", async () => {
  await using other = await cluster.create({ isolation: QUICK_TIER });
  const start = box.controlUrl.lastIndexOf("/") + 1;
  const altered = [...box.controlUrl.slice(start)].map(
    (letter, at) =>
      box.controlUrl.slice(0, start + at) + (letter === "1" ? "2" : "1") + box.controlUrl.slice(start + at + 1),
  );
  const outcomes = new Set();
  for (const url of [...altered, box.controlUrl.replace(box.id, other.id), box.controlUrl.slice(0, -1)])
    outcomes.add(await outcome(url));
  expect([outcomes, await outcome(box.controlUrl)]).toEqual([new Set(["unauthenticated"]), "ok"]);
});

test("expiry and revocation end it, and its streams, and leave other URLs alone", async () => {
  const { id: processId } = await box.commands.start("echo on; sleep 600");
  const [short, revoked] = [await box.createControlUrl({ ttlMs: 2000 }), await box.createControlUrl()];
  const streams = [];
  for (const { url } of [short, revoked]) {
    streams.push((await Sandbox.fromControlUrl(url)).commands.attach(processId).output());
    await streams.at(-1).next();
  }
  await box.revokeUrl(revoked.id);
  expect(await outcome(revoked.url)).toBe("unauthenticated");
  await expect(streams[0].next()).rejects.toMatchObject({
    code: "unauthenticated",
    message: expect.stringContaining("expired"),
  });
  await expect(streams[1].next()).rejects.toMatchObject({
    code: "unauthenticated",
    message: expect.stringContaining("revoked"),
  });
  expect(await outcome(box.controlUrl)).toBe("ok");
});

test("it outlasts a rotation of the signing key and a restart of the gateway, and so does a revocation", async () => {
  const revoked = await box.createControlUrl();
  await box.revokeUrl(revoked.id);
  const { id } = await cluster.admin.rotateSigningKey();
  const { url } = await box.createControlUrl();
  expect([url.includes(id), box.controlUrl.includes(id)]).toEqual([true, false]);
  await cluster.kill("gateway");
  await expect
    .poll(() => Promise.all([box.controlUrl, url, revoked.url].map((each) => outcome(each))))
    .toEqual(["ok", "ok", "unauthenticated"]);
});

test("a request that offers HTTP/2 in the clear is served all the same", async () => {
  const { stdout } = await run(["curl", "-sS", "--http2", `${box.controlUrl}/exec`, "-d", '{"cmd": "echo hi"}']);
  expect(JSON.parse(stdout).stdout).toBe("hi\n");
});

test("a page of another origin uses it in Chromium, with the SDK and a WebSocket", async () => {
  const contents = `
    import { Sandbox } from "@kilnbox/sdk";
    const work = async () => {
      const box = await Sandbox.fromControlUrl(${JSON.stringify(box.controlUrl)});
      await box.files.write("page.txt", new Blob(["from the page"]));
      let streamed = "";
      await box.commands.run("cat page.txt", { onStdout: (text) => (streamed += text) });
      const socket = new WebSocket((await box.pty.create()).socket().url);
      socket.onopen = () => socket.send(new TextEncoder().encode("exit 7\\r"));
      const exit = await new Promise((done) => (socket.onmessage = ({ data }) => typeof data === "string" && done(JSON.parse(data))));
      const withKey = await fetch("${cluster.url}/v1/info", { headers: { authorization: "Bearer kb_0" } }).catch(() => "blocked");
      return [streamed, await box.files.read("page.txt", { range: { start: -4 } }), (await box.runCode("6 * 7")).results[0].text, exit.exitCode, await box.files.read("none").catch(({ code }) => code), withKey];
    };
    fetch("/result", { method: "POST", body: JSON.stringify(await work().catch(String)) });`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: TOP },
    bundle: true,
    write: false,
    format: "esm",
    conditions: ["kilnbox-source"],
  });
  const server = createServer(async (request, response) => {
    if (request.url === "/result") server.emit("result", JSON.parse(await text(request)));
    response
      .setHeader("content-type", "text/html; charset=utf-8")
      .end(`<script type="module">${outputFiles[0].text}</script>`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const profile = mkdtempSync(join(SCRATCH, "kilnbox-chromium-"));
  const quiet = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  // Chromium won't start as root with its own sandbox on.
  const flags = [...quiet, ...(process.getuid() === 0 ? ["--no-sandbox"] : []), `--user-data-dir=${profile}`];
  const browser = spawn("chromium", [...flags, `http://localhost:${server.address().port}/`], {
    stdio: "ignore",
    detached: true,
  });
  try {
    expect(await once(server, "result")).toEqual([["from the page", "page", "42", 7, "ENOENT", "blocked"]]);
  } finally {
    process.kill(-browser.pid, "SIGKILL");
    await once(browser, "exit");
    server.close();
    rmSync(profile, { recursive: true, maxRetries: 5 });
  }
});
