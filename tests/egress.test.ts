import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Secrets } from "@kilnbox/sdk";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { onHost, TOP, tool } from "./support/host.ts";
import { scaled } from "./support/scale.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { capabilitiesOf, QUICK_TIER, RUNTIME_TIERS } from "./support/tiers.ts";
import { IPV6_ADDRESS, NAMESERVER, PUBLIC_ADDRESS, SECOND_ADDRESS, worldSaw } from "./support/world.ts";

// Every address here is the mock world's, and the cluster's host has no route to anywhere else.

/** curl's exit code and status. 28 would mean that packets vanished, and a refusal should be heard at once. */
async function curl(box, words) {
  const { exitCode, stdout } = await box.commands.run(`curl -s -o /dev/null -w '%{http_code}' --max-time 30 ${words}`);
  return `${exitCode} ${stdout}`;
}
const [OK, NO_NAME, NO_CONNECTION, FORBIDDEN] = ["0 200", "6 000", "7 000", "0 403"];
const RESET = /^(35|52|55|56|7) 000$/;
const TLS = "--cacert world.pem";
const works = async (box, line) => (await box.commands.run(line)).exitCode === 0;
const reasons = async (box) =>
  (await box.refusals()).map(({ protocol, target, port, reason }) =>
    [protocol, target, port, reason].filter(Boolean).join(" "),
  );
const synthetic = (box, name) => sh(box, `getent ahostsv4 ${name} | head -1 | cut -d' ' -f1`);

async function create(settings) {
  const box = await cluster.create(settings);
  await box.files.write("world.pem", readFileSync(inject("worldCaFile")));
  return box;
}

describe.each(RUNTIME_TIERS)("%s", (isolation) => {
  const { nativeSpeed, savesMemory } = capabilitiesOf(isolation);
  let box;
  const allow = (...rules) => box.setEgress({ allow: rules });
  beforeAll(async () => {
    box = await create({ isolation, egress: { allow: ["HTTP://A.Test./path"] } });
  });
  afterAll(() => box.kill());

  test("with A allowed, B is refused by name and by address, with a reason, and neither B nor the resolver hears of it", async () => {
    expect(box.info).toMatchObject({ egress: { allow: ["a.test"] }, authority: { network: "restricted" } });
    await worldSaw();
    const attempts = ["http://b.test/", `http://${SECOND_ADDRESS}/`, `http://${PUBLIC_ADDRESS}/`];
    const tryAll = () => Promise.all(attempts.map((url) => curl(box, url)));
    expect(await tryAll()).toEqual([NO_NAME, NO_CONNECTION, NO_CONNECTION]);
    expect(await works(box, "RES_OPTIONS=use-vc getent hosts b.test")).toBe(false);
    expect(await worldSaw()).toEqual([]);
    expect(await reasons(box)).toEqual(
      expect.arrayContaining(["dns b.test name_not_allowed", `tcp ${SECOND_ADDRESS} 80 address_not_allowed`]),
    );
    for (const { at } of await box.refusals())
      expect(Date.parse(at)).toBeGreaterThan(Date.parse(box.info.createdAt) - 1000);
    expect(await curl(box, "http://a.test/")).toBe(OK);

    await allow("b.test", "203.0.113.2/31");
    expect(await tryAll()).toEqual([OK, OK, OK]);
    expect(await works(box, "RES_OPTIONS=use-vc getent hosts b.test")).toBe(true);
  });

  test("an allowed name opens no other name at its address, by SNI, by Host, or later on one connection", async () => {
    await allow("a.test");
    const address = await synthetic(box, "a.test");
    const twice = String.raw`exec 3<>/dev/tcp/a.test/8081; printf 'GET / HTTP/1.1\r\nHost: a.test\r\n\r\n' >&3; read -r _ <&3
      printf 'GET / HTTP/1.1\r\nHost: other.test\r\nConnection: close\r\n\r\n' >&3; grep -ao 'HTTP/1.1 ...' <&3`;
    const tryAll = async () => [
      await curl(box, `${TLS} --resolve other.test:443:${address} https://other.test/`),
      await curl(box, "-H 'Host: other.test' http://a.test/"),
      await sh(box, twice),
    ];
    await worldSaw();
    expect(await tryAll()).toEqual([expect.stringMatching(RESET), FORBIDDEN, "HTTP/1.1 403"]);
    expect(await curl(box, `-k https://${address}/`)).toMatch(RESET);
    expect(await curl(box, "--request-target http://other.test/ http://a.test/")).toBe(FORBIDDEN);
    expect((await worldSaw()).filter(({ http }) => http).map(({ http }) => http)).toEqual(["a.test"]);
    expect(await reasons(box)).toEqual(
      expect.arrayContaining([
        "tls other.test 443 name_not_allowed",
        "tls a.test 443 name_missing",
        "http other.test 8081 name_not_allowed",
      ]),
    );
    await allow("a.test", "other.test");
    expect(await tryAll()).toEqual([OK, OK, "HTTP/1.1 200"]);
    const flood = String.raw`exec 3<>/dev/tcp/a.test/80; printf 'GET /endless HTTP/1.1\r\nHost: a.test\r\n\r\n%.0s' {1..40} >&3; timeout 30 cat <&3`;
    expect((await box.commands.run(flood)).exitCode).not.toBe(124);
  });

  test("wildcards and ports cover what they say, for any protocol, and a name opens no private address", async () => {
    await allow("*.wild.test:443", "a.test:2222", "inside.test", "host.test", "missing.test", NAMESERVER);
    const urls = [
      `${TLS} https://x.wild.test/`,
      "http://x.wild.test/",
      "http://wild.test/",
      "http://inside.test/",
      "http://host.test/",
      "http://missing.test/",
      `http://${NAMESERVER}/`,
    ];
    expect(await Promise.all(urls.map((url) => curl(box, url)))).toEqual([
      OK,
      expect.stringMatching(RESET),
      NO_NAME,
      NO_NAME,
      NO_NAME,
      NO_NAME,
      NO_CONNECTION,
    ]);
    expect(
      await sh(box, "exec 3<>/dev/tcp/a.test/2222; read -r a <&3; echo echoed >&3; read -r b <&3; echo $a $b"),
    ).toBe("ready echoed");
    // As if the name had been public when the guest asked.
    const unasked = "--resolve inside.test:80:198.19.0.0 http://inside.test/";
    await worldSaw();
    expect(await curl(box, unasked)).toBe("0 502");
    expect((await worldSaw()).filter(({ http }) => http)).toEqual([]);
    expect(await reasons(box)).toEqual(
      expect.arrayContaining([
        "tcp x.wild.test 80 port_not_allowed",
        "dns inside.test private_address",
        "dns host.test private_address",
        "tcp inside.test 80 private_address",
      ]),
    );
    expect((await fetch(`http://${NAMESERVER}/`)).status).toBe(200);
  });

  test("UDP, ICMP and IPv6 are no way round, whatever root does", async () => {
    const udp = `exec 3<>/dev/udp/${PUBLIC_ADDRESS}/7; printf ping >&3; timeout 2 head -c 4 <&3 | grep ping`;
    const icmp = String.raw`perl -MSocket -e 'socket(S, AF_INET, SOCK_DGRAM, 1); connect(S, sockaddr_in(0, inet_aton("${PUBLIC_ADDRESS}"))); send(S, "\x08\0\0\0\0\0\0\1", 0); alarm 2; recv(S, $r, 64, 0); exit !length $r'`;
    await allow("a.test");
    await box.commands.run(
      "echo 0 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6; ip -6 address add 2001:db8::9/64 dev eth0 nodad; ip address add 198.18.8.9/32 dev eth0",
    );
    expect([await works(box, udp), await works(box, icmp)]).toEqual([false, false]);
    expect(await curl(box, `--connect-timeout 1 'http://[${IPV6_ADDRESS}]/'`)).not.toBe(OK);
    expect((await fetch(`http://[${IPV6_ADDRESS}]/`)).status).toBe(200);
    expect(await reasons(box)).toEqual(
      expect.arrayContaining([
        `udp ${PUBLIC_ADDRESS} 7 address_not_allowed`,
        `icmp ${PUBLIC_ADDRESS} address_not_allowed`,
      ]),
    );
    await allow(`${PUBLIC_ADDRESS}:7`);
    expect([await works(box, udp), await works(box, icmp)]).toEqual([true, false]);
    await allow(PUBLIC_ADDRESS);
    expect(await works(box, icmp)).toBe(true);
  });

  test("a name behind a CNAME works as its address changes, and bodies reach a slow reader whole", async () => {
    await allow("pkg.test", "a.test");
    await worldSaw();
    await sh(
      box,
      "for n in 1 2 3; do getent hosts pkg.test; curl -sSf http://pkg.test/ -H 'Connection: close' http://pkg.test/ http://pkg.test/ || exit; done",
    );
    expect(new Set((await worldSaw()).flatMap(({ at }) => at ?? []))).toEqual(
      new Set([PUBLIC_ADDRESS, SECOND_ADDRESS]),
    );
    for (const size of ["1K", "150K", scaled("4M", "50M")]) {
      const posts = ["http://a.test/", `${TLS} https://a.test/`].map((url) => `$(curl -sS --data-binary @body ${url})`);
      const [own, ...theirs] = (
        await sh(box, `head -c ${size} /dev/urandom >body; echo $(md5sum <body | cut -c-32) ${posts.join(" ")}`)
      ).split(" ");
      expect(theirs).toEqual([own, own]);
    }
  });

  test("new rules end the connections that they don't allow, and no others", async () => {
    await box.setEgress({ allow: null });
    const download = async (url) => {
      const process = await box.commands.start(`curl -sSN ${url}/endless`);
      for await (const _ of process.output()) break;
      return process;
    };
    const [wasOpen, kept] = [await download(`http://${SECOND_ADDRESS}`), await download(`http://${PUBLIC_ADDRESS}`)];
    await allow(PUBLIC_ADDRESS, "a.test", "other.test");
    expect((await wasOpen.wait()).exitCode).not.toBe(0);
    const [named, keptByName] = [await download(`${TLS} https://a.test`), await download("http://other.test")];
    await allow(PUBLIC_ADDRESS, "other.test");
    expect((await named.wait()).exitCode).not.toBe(0);
    expect([(await kept.info()).exit, (await keptByName.info()).exit]).toEqual([null, null]);
    await allow();
    await Promise.all([kept.wait(), keptByName.wait()]);
    expect((await box.refresh()).authority.network).toBe("none");
  });

  test("rules follow it through pause and fork, and hold from a copy's first packet", async () => {
    await using parent = await create({ isolation });
    await parent.commands.start(
      `while :; do printf 'GET /%s HTTP/1.0\\r\\n\\r\\n' $(</proc/sys/kernel/hostname) >/dev/tcp/${SECOND_ADDRESS}/80; sleep ${nativeSpeed ? 0.01 : 0.3}; done 2>/dev/null`,
    );
    const [open, closed] = await parent.fork({ children: [{}, { egress: { allow: ["a.test"] } }] });
    await closed.pause();
    await closed.setEgress({ allow: ["a.test", "other.test"] });
    const [inherited] = await closed.fork();
    for (const each of [closed, inherited])
      expect([await curl(each, "http://other.test/"), await curl(each, `http://${SECOND_ADDRESS}/`)]).toEqual([
        OK,
        NO_CONNECTION,
      ]);
    const hostnames = await Promise.all([parent, closed, inherited].map((each) => sh(each, "hostname")));
    const paths = (await worldSaw()).map(({ path }) => path);
    expect(hostnames.map((name) => paths.includes(`/${name}`))).toEqual([true, false, false]);
    expect(await curl(open, `http://${SECOND_ADDRESS}/`)).toBe(OK);
    await closed.pause();
    expect(await reasons(closed)).toContain(`tcp ${SECOND_ADDRESS} 80 address_not_allowed`);
    await Promise.all([open, closed, inherited].map((each) => each.kill()));
  });

  test("while the agent is stopped, and the host's own rules are gone, nothing opens", async () => {
    await allow("a.test", PUBLIC_ADDRESS);
    const { pids } = await cluster.slotOf(box);
    const probe = (address) => `timeout 5 bash -c ': </dev/tcp/${address}/80' 2>/dev/null && echo open || echo closed`;
    await cluster.kill("node-1", "STOP");
    try {
      await onHost(`${tool("sbin/nft")} flush chain inet kilnbox_${cluster.nodeIds[0]} outbound`);
      expect(
        await onHost(
          `nsenter --target ${pids[0]} --net bash <<'END'\n${probe(SECOND_ADDRESS)}; ${probe(PUBLIC_ADDRESS)}\nEND`,
        ),
      ).toBe("closed\nopen");
    } finally {
      await cluster.kill("node-1");
    }
    await expect.poll(() => curl(box, "http://a.test/")).toBe(OK);
    expect([await curl(box, "http://b.test/"), await curl(box, `http://${SECOND_ADDRESS}/`)]).toEqual([
      NO_NAME,
      NO_CONNECTION,
    ]);
  });

  test("a secret reaches its host from curl, Python, Node and git, and no other host, and never the sandbox", async () => {
    const secrets = new Secrets(cluster.connection);
    const [value, rotated] = [randomUUID(), randomUUID()];
    await secrets.set("api", { value: `Bearer ${value}`, hosts: ["API.test", "forged.test"] });
    await secrets.set("key", { value, hosts: ["*.wild.test"], header: "X-Api-Key" });
    await using holder = await create({ isolation, secrets: [{ name: "api" }, { name: "key" }] });
    expect(holder.info.authority).toMatchObject({ credentials: "provisioned", network: "unrestricted" });
    const requests = async () => (await worldSaw()).filter(({ http }) => http);
    await worldSaw();
    await sh(
      holder,
      `set -e
      sudo -u user curl -sSf -H 'Authorization: guess' https://api.test/curl
      python3 -c 'import urllib.request as r; r.urlopen("https://api.test/python")'
      node -e 'require("https").get("https://api.test/node", (r) => r.resume())'
      git ls-remote https://api.test/git 2>/dev/null || true`,
    );
    expect(
      new Set((await requests()).map(({ path, authorization }) => `${path.split("/")[1]} ${authorization}`)),
    ).toEqual(new Set(["curl", "python", "node", "git"].map((client) => `${client} Bearer ${value}`)));

    // TLS to another host isn't opened, so the world's own certificate is what the guest sees.
    const others = [
      "http://api.test/",
      `${TLS} --capath /none https://a.test/`,
      "https://a.test/",
      "-H 'Host: a.test' https://api.test/",
      "-X TRACE https://api.test/",
      "https://forged.test/",
    ];
    expect(await Promise.all(others.map((url) => curl(holder, url)))).toEqual([
      OK,
      OK,
      "60 000",
      FORBIDDEN,
      "0 405",
      "0 502",
    ]);
    expect(JSON.stringify(await requests())).not.toContain(value);
    expect(await reasons(holder)).toContain("tls forged.test 443 bad_certificate");
    const [child] = await holder.fork();
    await sh(child, "curl -sSf https://x.wild.test/");
    expect(await requests()).toEqual([expect.objectContaining({ apiKey: value })]);
    await child.setEgress({ allow: ["a.test"] });
    expect(await curl(child, "https://api.test/")).toBe(NO_NAME);
    await child.kill();

    // The marker shows that the search would find it.
    const marker = randomUUID();
    await holder.commands.start("sleep 600", { env: { MARKER: marker } });
    await sh(holder, `echo ${marker}-on-disk >marker; sync`);
    const { pids } = await cluster.slotOf(holder);
    // Memory that a pause doesn't save is searched where it is.
    const memory = savesMemory
      ? ""
      : await onHost(`cat ${pids.map((pid) => `/proc/${pid}/environ`).join(" ")} 2>/dev/null; true`);
    await holder.pause();
    const found = (text) =>
      onHost(
        `cd ${cluster.path(`nodes/1/generations/${holder.id}.1`)}; for f in *; do tar --warning=no-file-changed -cSf - $f | grep -qaF ${text} && echo $f; done | xargs`,
      );
    expect([await found(marker), await found(value)]).toEqual([
      savesMemory ? expect.stringMatching(/\d\.(qcow2|raw) .*pages/) : "1.raw",
      "",
    ]);
    expect([memory.includes(marker), memory.includes(value)]).toEqual([!savesMemory, false]);
    expect(await onHost(`grep -rlaF ${value} ${cluster.path("{database,logs,nodes/1/sandboxes}")}; true`)).toBe("");
    expect(JSON.stringify([await secrets.list(), (await cluster.api("GET", "/v1/secrets/api")).json])).not.toContain(
      value,
    );

    const sent = async () => (await curl(holder, "https://api.test/")) && (await requests()).at(-1)?.authorization;
    await secrets.set("api", { value: rotated, hosts: ["api.test"] });
    await expect.poll(sent).toBe(rotated);
    await Promise.all([secrets.delete("api"), secrets.delete("key")]);
    await expect.poll(sent).toBe(undefined);
  });
});

test("secrets are refused as people get them wrong, and are their organization's alone", async () => {
  const post = async (body, options) =>
    (
      await cluster.api("POST", "/v1/secrets", {
        body: { name: "one", value: "v", hosts: ["a.test"], ...body },
        ...options,
      })
    ).json;
  for (const wrong of [
    { value: "v\r\nHost: b.test" },
    { header: "Host" },
    { header: "A: b" },
    { hosts: [] },
    { hosts: [PUBLIC_ADDRESS] },
  ])
    expect((await post(wrong)).code).toBe("invalid_request");
  const repeat = { headers: { "idempotency-key": "k" } };
  expect([(await post({}, repeat)).name, (await post({}, repeat)).name, (await post({ value: "w" })).code]).toEqual([
    "one",
    "one",
    "name_taken",
  ]);
  const { apiKey: key } = await cluster.newTenant();
  const theirs = await cluster.api("POST", "/v1/sandboxes", { key, body: { secrets: [{ name: "one" }] } });
  expect([theirs.json.code, (await cluster.api("GET", "/v1/secrets", { key })).json.items]).toEqual([
    "secret_not_found",
    [],
  ]);
  await new Secrets(cluster.connection).delete("one");
});

const GRPC_CLIENT = `
const { Client, credentials } = require("./grpc.cjs");
const client = new Client(process.argv[1], credentials.createSsl(), { "grpc.default_authority": process.argv[2] });
const call = client.makeBidiStreamRequest("/test.Echo/Talk", Buffer.from, String);
call.on("error", () => {}).on("data", (said) => console.log(said) ?? (said === "one" ? call.write("two") : call.end()));
call.on("status", ({ code, metadata }) => console.log(code, ...metadata.get("secret-bytes")) ?? client.close());
call.write("one");`;

test("gRPC streams both ways to a host that has a secret, and headers keep their case and size", async () => {
  await new Secrets(cluster.connection).set("rpc", { value: "12345", hosts: ["api.test"] });
  await using box = await create({ isolation: QUICK_TIER, secrets: [{ name: "rpc" }] });
  const bundle = {
    entryPoints: ["@grpc/grpc-js"],
    absWorkingDir: `${TOP}packages/transport`,
    bundle: true,
    write: false,
  };
  await box.files.write("grpc.cjs", buildSync({ ...bundle, platform: "node" }).outputFiles[0].text);
  expect(await sh(box, ["node", "-e", GRPC_CLIENT, "api.test:8443", "api.test"])).toBe("one\ntwo\n0 5");
  const astray = `const session = http2.connect("https://api.test:8443");
    session.request({ ":authority": "a.test" }).on("response", (headers) => console.log(headers[":status"]) ?? session.destroy())`;
  expect(await sh(box, ["node", "-e", astray])).toBe("403");
  expect(await sh(box, "curl -sSi -H 'X-aSKed: 1' https://api.test/headers")).toMatch(/X-mIxed: x{60000}.*"X-aSKed"/s);
  await new Secrets(cluster.connection).delete("rpc");
});

test.each(RUNTIME_TIERS)(
  "an address that is denied can't be reached, by name or through the proxy either: %s",
  async (isolation) => {
    await using box = await create({ isolation, egress: { allow: null, deny: [`${SECOND_ADDRESS}/32`] } });
    expect(box.info).toMatchObject({
      egress: { allow: null, deny: [SECOND_ADDRESS] },
      authority: { network: "restricted" },
    });
    const byProxy = (name) => `-H 'Host: ${name}' http://198.19.0.1/`;
    const tryAll = () =>
      Promise.all(
        ["http://a.test/", byProxy("a.test"), "http://b.test/", byProxy("b.test")].map((url) => curl(box, url)),
      );
    await worldSaw();
    expect(await tryAll()).toEqual([OK, OK, NO_CONNECTION, "0 502"]);
    expect((await worldSaw()).filter(({ at }) => at === SECOND_ADDRESS)).toEqual([]);
    expect(await reasons(box)).toContain(`tcp ${SECOND_ADDRESS} 80 address_not_allowed`);
    await expect(box.setEgress({ allow: null, deny: ["b.test"] })).rejects.toMatchObject({ code: "invalid_request" });
    await box.setEgress({ allow: null });
    expect(await tryAll()).toEqual([OK, OK, OK, OK]);
  },
);
