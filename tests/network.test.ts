import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { onHost, tool, tryOnHost } from "./support/host.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { capabilitiesOf, RUNTIME_TIERS } from "./support/tiers.ts";
import { ALLOWED_PRIVATE, HOST_ADDRESS, PRIVATE_ADDRESSES, PUBLIC_ADDRESS } from "./support/world.ts";

// Every address here is the test host's own or the mock world's, and the host has no route to anywhere else.

/** 124 would mean that the packets vanished. A refusal should be heard at once. */
const dial = (address, port) => `timeout 20 bash -c ': </dev/tcp/${address}/${port}' 2>/dev/null`;
const [OPEN, REFUSED] = [0, 1];
const fromHost = async (address, port) => (await tryOnHost(dial(address, port))).code;
const from = async (box, address, port) => (await box.commands.run(dial(address, port))).exitCode;

const listener = (port) =>
  `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => ${port}, Listen => 9, ReuseAddr => 1) or die; 1 while $s->accept'`;
const HOST_PORT = 7499;

async function addressesOf(box) {
  const [pid] = (await cluster.slotOf(box)).pids;
  const [, own, host] = /inet (\S+) peer ([\d.]+)/.exec(
    await onHost(`nsenter --target ${pid} --net ip -4 address show dev eth0`),
  );
  return { own, host, pid };
}

let hostListener;
beforeAll(async () => {
  hostListener = await onHost(`${listener(HOST_PORT)} </dev/null &>/dev/null & echo $!`);
  await vi.waitUntil(async () => (await fromHost("127.0.0.1", HOST_PORT)) === OPEN, 30_000);
});
afterAll(() => onHost(`kill ${hostListener}`));

describe.each(RUNTIME_TIERS)("%s", (isolation) => {
  let box;
  beforeAll(async () => {
    box = await cluster.create({ isolation });
  });
  afterAll(() => box.kill());

  test("its link gets no IPv6 address, whose late arrival would make Chromium drop its requests", async () => {
    const { pid } = await addressesOf(box);
    expect(await onHost(`nsenter --target ${pid} --net ip address show dev eth0`)).not.toContain("inet6");
  });

  test("reaches the world by name, from the host's address, by TCP and UDP", async () => {
    expect(await sh(box, "curl -sS http://anything.test/")).toBe(`hello ${HOST_ADDRESS}`);
    expect(await sh(box, "getent ahostsv4 by-tcp.test", { env: { RES_OPTIONS: "use-vc" } })).toContain(PUBLIC_ADDRESS);
    expect(await sh(box, `exec 3<>/dev/udp/${PUBLIC_ADDRESS}/7; printf ping >&3; timeout 20 head -c 4 <&3`)).toBe(
      "ping",
    );
  });

  test("can't reach private ranges, which the host can, but for those that the operator lists", async () => {
    for (const address of PRIVATE_ADDRESSES) {
      expect([address, await fromHost(address, 80), await from(box, address, 80)]).toEqual([address, OPEN, REFUSED]);
    }
    expect(await from(box, ALLOWED_PRIVATE, 80)).toBe(OPEN);
  });

  test("can't reach the host at any of its addresses", async () => {
    for (const address of [HOST_ADDRESS, (await addressesOf(box)).host]) {
      expect([address, await fromHost(address, HOST_PORT), await from(box, address, HOST_PORT)]).toEqual([
        address,
        OPEN,
        REFUSED,
      ]);
    }
  });

  test("can't reach Redis, NATS, the agent or the gateway", async () => {
    const ports = (await onHost(`grep -hoE '(^port |1:)[0-9]+' ${cluster.path("run/*.conf")}`)).match(/\d{4,}/g);
    ports.push((await cluster.admin.nodes())[0].address.split(":")[1], new URL(cluster.url).port);
    expect(ports).toHaveLength(4);
    const { host } = await addressesOf(box);
    for (const port of ports) {
      expect(await fromHost("127.0.0.1", port)).toBe(OPEN);
      for (const address of ["127.0.0.1", host])
        expect(await from(box, address, port), `${address}:${port}`).toBe(REFUSED);
    }
  });

  test("can't reach a neighbour, and neither can the host", async () => {
    await using neighbour = await cluster.create({ isolation: "shared" });
    const { own } = await addressesOf(neighbour);
    await neighbour.commands.start(listener(8000));
    await expect.poll(() => from(neighbour, own, 8000)).toBe(OPEN);
    expect(await from(box, own, 8000)).toBe(REFUSED);
    expect((await tryOnHost(dial(own, 8000).replace("timeout 20", "timeout 1"))).code).not.toBe(OPEN);
  });
});

test("packets with a neighbour's source address go nowhere", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  await using neighbour = await cluster.create({ isolation: "shared" });
  const [{ own, pid }, { own: stolen }] = [await addressesOf(box), await addressesOf(neighbour)];
  // No sandbox can do this to its namespace, so the test does it from outside, as an escaped VMM might.
  const sendFrom = (address) =>
    `perl -MIO::Socket::INET -e 'IO::Socket::INET->new(LocalAddr => "${address}", PeerAddr => "${PUBLIC_ADDRESS}:7", Proto => "udp")->send("x")'`;
  await onHost(`nsenter --target ${pid} --net ip address add ${stolen}/32 dev lo`);
  await sh(box, `${sendFrom(stolen)} && ${sendFrom(own)}`);
  const flows = () => onHost(`${tool("sbin/conntrack")} --dump --proto udp --dport 7`);
  await expect.poll(flows).toContain(`src=${own} `);
  expect(await flows()).not.toContain(`src=${stolen} `);
  await box.kill();
  expect(await flows()).not.toContain(`src=${own} `);
});

test("a sandbox may have 4,096 connections, and its neighbour has its own", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  await using neighbour = await cluster.create({ isolation: "shared" });
  const hold = `$| = 1; push @held, $s while @held < 4200 and $s = IO::Socket::INET->new("${PUBLIC_ADDRESS}:8081");
    print scalar @held; close STDOUT; sleep 600`;
  const count = `ulimit -n 8192; perl -MIO::Socket::INET -e '${hold}' >/tmp/count 2>&1 & until [ -s /tmp/count ]; do sleep 0.1; done; cat /tmp/count`;
  expect(await sh(box, count)).toBe("4096");
  expect([await from(box, PUBLIC_ADDRESS, 80), await from(neighbour, PUBLIC_ADDRESS, 80)]).toEqual([REFUSED, OPEN]);
});

test("a hardened sandbox reaches nothing, whatever its root does", async () => {
  await using box = await cluster.create({ isolation: "hardened" });
  expect(await from(box, PUBLIC_ADDRESS, 80)).toBe(REFUSED);
  expect((await box.commands.run("getent hosts anything.test")).exitCode).toBe(2);
  // Only a microVM has such a link at all.
  if (capabilitiesOf("hardened").bootsLinux)
    await sh(box, "ip link set eth0 up && ip route add default via 198.18.0.1");
  expect(await from(box, PUBLIC_ADDRESS, 80)).not.toBe(OPEN);
  const [pid] = (await cluster.slotOf(box)).pids;
  // Cloud Hypervisor needs its tap to be up. It has no address.
  const linksUp = box.info.runtime === "cloud-hypervisor" ? /^tap0 +\w+$/ : /^$/;
  expect(await onHost(`nsenter --target ${pid} --net ip -brief address show up`)).toMatch(linksUp);
});

test("the firewall comes back if another program flushes it", async () => {
  await using box = await cluster.create({ isolation: "shared" });
  await onHost(`${tool("sbin/nft")} delete table inet kilnbox_${cluster.nodeIds[0]}`);
  await expect.poll(() => onHost(`${tool("sbin/nft")} list tables`)).toContain(cluster.nodeIds[0]);
  expect([await from(box, HOST_ADDRESS, HOST_PORT), await from(box, PUBLIC_ADDRESS, 80)]).toEqual([REFUSED, OPEN]);
});
