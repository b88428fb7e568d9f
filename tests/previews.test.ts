import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { TOP } from "./support/host.ts";
import { lookup, send, startApp, visit } from "./support/preview.ts";
import { scaled } from "./support/scale.ts";
import { refusalOf } from "./support/screen.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { QUICK_TIER } from "./support/tiers.ts";

const UNAUTHENTICATED = { status: 401, code: "unauthenticated" };
const md5 = (bytes) => createHash("md5").update(bytes).digest("hex");

describe.each(scaled([QUICK_TIER], [QUICK_TIER, "hardened"]))("%s", (isolation) => {
  let box;
  let signed;
  const withToken = (path, token = signed.token, headers = {}) => ({
    path,
    headers: { "x-kilnbox-token": token, ...headers },
  });
  const socketTo = (headers) => new WebSocket(`ws://${new URL(signed.url).host}/socket`, { lookup, headers });
  beforeAll(async () => {
    box = await cluster.create({ isolation });
    await startApp(box, 3000);
    signed = await box.previewUrl(3000);
  });
  afterAll(() => box.kill());

  test("the token is taken from the query, a header or a cookie, and only it is removed", async () => {
    const { host } = new URL(signed.url);
    expect(host).toBe(`3000-${box.id}.localhost:${new URL(cluster.url).port}`);
    expect(Math.round((Date.parse(signed.expiresAt) - Date.now()) / 60_000)).toBe(60);
    const own = { authorization: "Bearer app", cookie: "a=1; b=2", "x-forwarded-for": "192.0.2.1" };
    const answers = [
      await visit(signed.url, { path: `/v1/info?a=%20+&kilnbox_token=${signed.token}&b`, headers: own }),
      await visit(signed.url, withToken("/v1/info?a=%20+&b", signed.token, own)),
      await visit(signed.url, {
        path: "/v1/info?a=%20+&b",
        headers: { ...own, cookie: `a=1; kilnbox_preview=wrong; kilnbox_preview=${signed.token}; b=2` },
      }),
    ];
    for (const { json, body, headers } of answers) {
      expect(json).toMatchObject({
        url: "/v1/info?a=%20+&b",
        headers: { ...own, host, "x-forwarded-for": "127.0.0.1", "x-forwarded-proto": "http" },
      });
      expect([body.includes(signed.token), headers["set-cookie"]]).toEqual([false, ["mine=1", "also=2"]]);
    }
    const renamed = await box.previewUrl(3000, { hostHeader: "localhost:3000" });
    expect((await visit(renamed.url, withToken("/x", renamed.token))).json.headers.host).toBe("localhost:3000");
  });

  test("headers keep their case, and may be as large in an answer as in a request", async () => {
    const large = "x".repeat(60_000);
    const asked = { ...withToken("/headers", signed.token, { "X-LARge": large }), maxHeaderSize: 65_536 };
    const [answer] = await once(send(signed.url, asked).end(), "response");
    expect([answer.statusMessage, answer.rawHeaders]).toEqual(["Fine", expect.arrayContaining(["X-mIxed", large])]);
    expect(JSON.parse(await text(answer))).toEqual(expect.arrayContaining(["X-LARge", "X-Forwarded-For"]));
  });

  test("a WebSocket, events and large bodies stream through, and a cut answer is seen to be cut", async () => {
    const socket = socketTo({ "x-kilnbox-token": signed.token });
    await once(socket, "open");
    socket.send("echo");
    expect(String((await once(socket, "message"))[0])).toBe("echo");
    socket.terminate();
    expect(await refusalOf(socketTo({}))).toMatchObject(UNAUTHENTICATED);

    const [events] = await once(send(signed.url, withToken("/events")).end(), "response");
    for (let event = 0; event < 3; event++) {
      const [[chunk]] = await Promise.all([once(events, "data"), visit(signed.url, withToken("/next"))]);
      expect(String(chunk)).toBe("data: tick\n\n");
    }
    events.destroy();

    const [piece, count] = [randomBytes(1 << 20), scaled(8, 512)];
    const upload = send(signed.url, { ...withToken("/echo"), method: "POST" });
    Readable.from(Array(count).fill(piece)).pipe(upload);
    const [sent, received] = [createHash("md5"), createHash("md5")];
    for (let n = 0; n < count; n++) sent.update(piece);
    for await (const chunk of (await once(upload, "response"))[0]) received.update(chunk);
    expect(received.digest("hex")).toBe(sent.digest("hex"));
    await expect(visit(signed.url, withToken("/cut"))).rejects.toThrow("aborted");
  });

  test("a request without the right token is a 401 and leaves it asleep, and one with it wakes it", async () => {
    await using other = await cluster.create({ isolation: QUICK_TIER });
    const [expired, revoked, quiet] = await Promise.all(
      [{ ttlMs: 1000 }, {}, { wake: false }].map((options) => box.previewUrl(3000, options)),
    );
    const [events] = await once(send(revoked.url, withToken("/events", revoked.token)).end(), "response");
    await box.revokeUrl(revoked.id);
    await expect(text(events)).rejects.toThrow("aborted");
    await expect
      .poll(async () => (await visit(signed.url, withToken("/x", expired.token))).json)
      .toMatchObject(UNAUTHENTICATED);
    expect((await visit(signed.url, withToken("/x", quiet.token))).status).toBe(200);
    await box.pause();

    const wrong = [
      ...["", expired.token, revoked.token, box.controlUrl.split("/").at(-1), cluster.apiKey],
      ...[(await box.previewUrl(3001)).token, (await other.previewUrl(3000)).token],
      ...[(await box.previewUrl(3001)).token.replace(".3001.", ".3000."), quiet.token.replace(".q.", ".w.")],
    ];
    for (const token of wrong)
      expect((await visit(signed.url, withToken("/x", token))).json, token).toMatchObject(UNAUTHENTICATED);
    expect((await visit(signed.url, { path: "/x" })).json).toMatchObject(UNAUTHENTICATED);
    expect(await (await fetch(`${cluster.url}/v1/control/${signed.token}/ports`)).json()).toMatchObject(
      UNAUTHENTICATED,
    );
    expect((await visit(signed.url, withToken("/x", quiet.token))).json.code).toBe("paused");
    expect((await box.refresh()).state).toBe("paused");
    expect((await visit(signed.url, withToken("/x"))).json.url).toBe("/x");
  });

  test("after a revert, a preview answers at once with the snapshot's content", async () => {
    const seen = async () => (await visit(signed.url, withToken("/seen"))).json;
    const [{ id, memory }, before] = [await box.snapshot(), await seen()];
    await visit(signed.url, withToken("/later"));
    await box.revert(id);
    await cluster.snapshots.delete(id);
    if (!memory) await startApp(box, 3000);
    expect(await seen()).toEqual(memory ? before : []);
  });

  test("a port is public only on purpose, and not in a fork", async () => {
    const { url } = await box.setPublic(3000, true);
    expect([(await visit(`${url}x`)).status, (await visit(url.replace("3000-", "3001-"))).json]).toMatchObject([
      200,
      UNAUTHENTICATED,
    ]);
    await using child = (await box.fork())[0];
    expect([(await box.refresh()).publicPorts, child.info.publicPorts]).toEqual([[3000], []]);
    await box.setPublic(3000, false);
    expect((await visit(`${url}x`)).json).toMatchObject(UNAUTHENTICATED);
  });

  test("a closed port gets a page or JSON, and a listener is listed and reached at any local address", async () => {
    const closed = await box.previewUrl(3009);
    expect((await visit(closed.url)).json).toMatchObject({ status: 502, code: "port_closed" });
    const page = await visit(closed.url, withToken("/", closed.token, { accept: "text/html" }));
    expect([page.status, page.body]).toEqual([502, expect.stringContaining("listens on port 3009")]);
    await expect(box.ports.waitFor(3009, { timeoutMs: 100 })).rejects.toMatchObject({ code: "port_closed" });
    // In Perl, which starts much sooner than Node when it is emulated.
    const server = String.raw`$s = IO::Socket::IP->new(LocalHost => $ARGV[0], LocalPort => $ARGV[1], Listen => 9, GetAddrInfoFlags => 0);
      $SIG{PIPE} = "IGNORE";
      while ($c = $s->accept) { 1 while <$c> =~ /\S/; print $c "HTTP/1.0 200 OK\r\n\r\n$ENV{KILNBOX_SANDBOX_ID} $ARGV[1]"; close $c }`;
    for (const [port, address] of Object.entries({ 3001: "::1", 3002: "127.0.0.2" })) {
      await box.commands.start(["perl", "-MIO::Socket::IP", "-e", server, address, port]);
      await box.ports.waitFor(Number(port));
    }
    expect(await box.ports.list()).toEqual([
      { port: 3000, address: "127.0.0.1" },
      { port: 3001, address: "::1" },
      { port: 3002, address: "127.0.0.2" },
    ]);
    for (const port of [3001, 3002]) {
      const { url, token } = await box.previewUrl(port);
      expect((await visit(url, withToken("/app.js", token))).body).toContain(`${box.id} ${port}`);
    }
  });

  test("`kilnbox tunnel` carries a server that speaks first, large data, and the end of one direction", async () => {
    await box.commands.start(
      String.raw`perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 2200, Listen => 9); while ($c = $s->accept) { print $c "ready\n"; local $/; $all = <$c>; print $c $all; close $c }'`,
    );
    await box.ports.waitFor(2200);
    const env = { ...process.env, KILNBOX_URL: cluster.url, KILNBOX_API_KEY: cluster.apiKey };
    const tunnel = spawn(`${TOP}/kilnbox`, ["tunnel", box.id, "0:2200"], { env });
    try {
      const port = Number(String((await once(tunnel.stdout, "data"))[0]).split(":")[1]);
      for (const data of [randomBytes(3 << 20), Buffer.alloc(0)]) {
        const client = connect({ port, host: "127.0.0.1", allowHalfOpen: true });
        await once(client, "readable");
        expect(String(client.read())).toBe("ready\n");
        expect(md5(await buffer(client.end(data)))).toBe(md5(data));
      }
      await sh(box, "pkill perl");
      await Promise.all([
        expect.poll(() => String(tunnel.stderr.read())).toContain("port 2200. Start"),
        once(
          connect(port)
            .on("error", () => {})
            .resume(),
          "close",
        ),
      ]);
    } finally {
      tunnel.kill();
    }
  });
});

test("traffic keeps a sandbox awake, unless its URL says not to", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER });
  await startApp(box, 3000);
  const [waking, quiet] = [await box.previewUrl(3000), await box.previewUrl(3000, { wake: false })];
  await box.update({ lifecycle: { idleTimeoutMs: 1500 } });
  // This one's longer timeout starts later, so it runs out later.
  await using control = await cluster.create({ isolation: QUICK_TIER, lifecycle: { idleTimeoutMs: 2000 } });
  await expect.poll(() => visit(waking.url).then(() => control.refresh())).toMatchObject({ state: "paused" });
  expect(await box.refresh()).toMatchObject({ state: "running", memory: null });
  await expect.poll(async () => (await visit(quiet.url)).json?.code).toBe("paused");
});
