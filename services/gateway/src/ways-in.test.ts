import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { LIMITS } from "@kilnbox/model";
import ssh2 from "ssh2";
import { expect, onTestFinished, test } from "vitest";
import { gatewaysInProcess, times } from "../../../tests/support/gateway.ts";
import { freePort } from "../../../tests/support/servers.ts";
import { openServices, serveGateway } from "./main.ts";

const [CLIENT, STRANGER, PROXY] = ["127.0.0.2", "127.0.0.3", "127.0.0.4"];
const startGateway = gatewaysInProcess();
const forwardedFor = (address) => `PROXY TCP4 ${address} 127.0.0.1 1 2\r\n`;

async function start() {
  const [sshPort, port] = [await freePort(), await freePort()];
  const settings = { sshPort, tcpPorts: { first: port, last: port }, trustedProxies: [PROXY], proxyProtocol: true };
  const gateway = await startGateway(settings);
  gateway.node.client.dial = async function* () {
    yield* [{ data: Buffer.alloc(0) }, { data: Buffer.from("HTTP/1.1 204 No Content\r\n\r\n") }, { end: true }];
  };
  const create = async () => `/v1/sandboxes/${(await gateway.api("POST", "/v1/sandboxes", {})).json.id}`;
  return { ...gateway, create, box: await create() };
}

function open({ port, host = "127.0.0.1" }, from, first = "") {
  const socket = connect({ port, host, localAddress: from }).on("error", () => {});
  onTestFinished(() => void socket.destroy());
  socket.write(first);
  return socket;
}

const answers = async (...where) => (await text(open(...where)).catch(() => "")) !== "";

/** Gives nothing if it is refused. */
function signIn(sock, options) {
  const client = new ssh2.Client();
  return new Promise((settled) =>
    client
      .on("ready", () => settled(client))
      .on("error", () => settled())
      .on("close", () => settled())
      .connect({ sock, ...options }),
  );
}

function newKeyPair(type = "ecdsa", bits = 256) {
  const { public: publicKey, private: privateKey } = ssh2.utils.generateKeyPairSync(type, { bits });
  return { publicKey, privateKey };
}

test("allowFrom goes by the true address, which only a trusted proxy can speak for", async () => {
  const { api, box } = await start();
  const sign = async (path, more) =>
    (await api("POST", path, { allowFrom: [`${CLIENT}/32`, "2001:db8::/32"], ...more })).json;
  const [control, preview, tcp, ssh] = [
    await sign(`${box}/control-url`),
    await sign(`${box}/ports/80/url`),
    await sign(`${box}/ports/80/tcp`),
    await sign(`${box}/ssh`),
  ];
  const { publicKey, privateKey } = newKeyPair();
  await sign("/v1/ssh-keys", { publicKey });

  async function admitted(from, claimed) {
    const [headers, first] = claimed ? [{ "x-forwarded-for": claimed }, forwardedFor(claimed)] : [];
    const visit = async (url) => {
      const { pathname, search, host } = new URL(url);
      return (
        (await api("GET", pathname + search, undefined, { key: null, from, headers: { host, ...headers } })).status <
        300
      );
    };
    return [
      await visit(control.url),
      await visit(preview.url),
      await answers(tcp, from, first),
      Boolean(await signIn(open(ssh, from, first), { username: ssh.user })),
      Boolean(await signIn(open(ssh, from, first), { username: "any", privateKey })),
    ];
  }
  const [all, none] = [Array(5).fill(true), Array(5).fill(false)];
  expect([await admitted(CLIENT), await admitted(PROXY, CLIENT)]).toEqual([all, all]);
  expect([await admitted(STRANGER), await admitted(STRANGER, CLIENT), await admitted(PROXY, STRANGER)]).toEqual([
    none,
    none,
    none,
  ]);
  for (const allowFrom of [[], ["example.com"], ["192.0.2.0/33"]])
    expect((await api("POST", `${box}/ssh`, { allowFrom })).outcome).toBe("invalid_request");
});

test("another gateway has the same host key, and serves the same tokens and TCP addresses", async () => {
  const { api, box, services, config } = await start();
  const [ssh, tcp] = [(await api("POST", `${box}/ssh`, {})).json, (await api("POST", `${box}/ports/80/tcp`, {})).json];
  const host = "127.0.0.9";
  const second = { ...config, listen: { ...config.listen, host } };
  const serving = await serveGateway(
    await openServices(services, second, Promise.reject.bind(Promise), () => {}),
    second,
  );
  onTestFinished(() => serving.close());
  const hostVerifier = (key) => ssh.hostKey.endsWith(key.toString("base64"));
  expect(await signIn(open({ ...ssh, host }), { username: ssh.user, hostVerifier })).toBeTruthy();
  expect(await answers({ ...tcp, host })).toBe(true);
});

test("a TCP port is free again once its sandbox has ended, and a cluster without ports says so", async () => {
  const { api, box, create } = await start();
  const other = await create();
  await api("POST", `${box}/ports/80/tcp`, {});
  expect((await api("POST", `${other}/ports/80/tcp`, {})).outcome).toBe("no_capacity");
  await api("DELETE", box);
  expect((await api("POST", `${other}/ports/80/tcp`, {})).outcome).toBe("ok");

  const plain = await startGateway();
  const { id } = (await plain.api("POST", "/v1/sandboxes", {})).json;
  for (const [path, flag] of [
    ["ssh", "--ssh-port"],
    ["ports/80/tcp", "--tcp-ports"],
  ])
    expect((await plain.api("POST", `/v1/sandboxes/${id}/${path}`, {})).json.detail).toContain(flag);
});

test("connections that haven't signed in are limited for each address", async () => {
  const { config } = await start();
  const ssh = { port: config.sshPort };
  const waiting = await times(LIMITS.maxSshSignInsPerAddress, () => open(ssh, STRANGER));
  await Promise.all(waiting.map((socket) => once(socket, "data")));
  expect(await answers(ssh, STRANGER)).toBe(false);
  expect(String(await once(open(ssh, CLIENT), "data"))).toContain("SSH-2.0-Kilnbox");
  waiting[0].destroy();
  await expect.poll(() => text(open(ssh, STRANGER).end()).catch(() => "")).toContain("SSH-2.0-Kilnbox");
});

test("a key is no use without its private half, and a token is no other kind's", async () => {
  const { api, box, config } = await start();
  const [registered, other] = [newKeyPair(), newKeyPair()];
  await api("POST", "/v1/ssh-keys", { publicKey: registered.publicKey });
  const { parseKey } = ssh2.utils;
  const agentOf = ({ privateKey }) =>
    Object.assign(new ssh2.BaseAgent(), {
      getIdentities: (give) => give(null, [parseKey(registered.publicKey)]),
      sign: (_key, data, _options, give) => give(null, parseKey(privateKey).sign(data)),
    });
  const enters = async (options) =>
    Boolean(await signIn(open({ port: config.sshPort }), { username: "any", ...options }));
  expect(await enters({ privateKey: registered.privateKey })).toBe(true);
  expect(await enters({ agent: agentOf(other) })).toBe(false);
  const control = (await api("POST", `${box}/control-url`, {})).json.url.split("/").at(-1);
  for (const username of [control, control.replace(/^c/, "h")]) expect(await enters({ username })).toBe(false);
});

test("a key that can't be used is refused with the cause", async () => {
  const { api } = await start();
  const [good, weak] = [newKeyPair(), newKeyPair("rsa", 1024)];
  const add = async (publicKey, options) => (await api("POST", "/v1/ssh-keys", { publicKey }, options)).json.detail;
  const { secret: key } = (await api("POST", "/v1/keys", { scopes: ["keys:write"] })).json;
  expect(await add(good.publicKey, { key })).toContain("sandboxes:write");
  expect(await add(good.privateKey)).toContain("private key");
  expect(await add(weak.publicKey)).toContain("2048 bits");
  expect(await add(`${good.publicKey}\n${weak.publicKey}`)).toContain("one public key at a time");
  for (const junk of ["", "ssh-rsa AAAA", "ssh-ed25519 !"]) expect(await add(junk)).toContain("ssh-keygen");
  expect(await add(`\uFEFF${good.publicKey} my laptop\r\n`)).toBe(undefined);
  expect(await add(good.publicKey)).toContain("registered already");
});
