import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { natsConfig } from "@kilnbox/fleet";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Cluster, PORTS } from "../support/cluster.ts";
import { CACHE, KILNBOX, onHost, quote, SCRIPT_PORT, tool, tryOnHost } from "../support/host.ts";
import { startNodeUnit, startUnit } from "../support/units.ts";
import { HOST_ADDRESS, NAMESERVER, PUBLIC_ADDRESS, startWorld } from "../support/world.ts";

// A whole fleet on the nested host, set up as docs/operations.md says. The tests run in order, and the last reboots the host.

const STORE = "/srv/the store";
const SERVICES = "kilnbox@gateway kilnbox@controller kilnbox@meter";
const secret = () => randomBytes(24).toString("hex");
const fleet = new Cluster({
  url: `http://127.0.0.1:${PORTS[0]}`,
  apiKey: `kb_${secret()}`,
  adminKey: `kb_${secret()}`,
});
/** A call to a port that is forwarded, and that nothing listens on yet, may never end. So each try has a limit of its own. */
const eventually = (check) =>
  vi.waitFor(() => Promise.race([check(), sleep(30_000).then(() => expect.fail("There was no answer"))]), {
    timeout: 600_000,
    interval: 3000,
  });
const nodeIsReady = () => eventually(async () => expect(await fleet.admin.nodes()).toMatchObject([{ state: "ready" }]));
const create = (settings) => fleet.create({ isolation: "shared", lifecycle: { idleTimeoutMs: null }, ...settings });
const output = async (box, line) => (await box.commands.run(line)).stdout.trim();
const firewallFinding = async () =>
  JSON.parse((await tryOnHost(`${KILNBOX} doctor --json`)).output).find(({ check }) => check === "firewall");

const HELLO = `hello ${HOST_ADDRESS}`;
let open;
let restricted;

/** Whether a sandbox reaches the mock server by its address, and whether one does by name through DNS and the egress proxy. */
async function reach() {
  const get = async (box, host) => (await output(box, `curl -s --max-time 20 http://${host}/`)) === HELLO;
  const [forwarded, proxied] = await Promise.all([get(open, PUBLIC_ADDRESS), get(restricted, "a.test")]);
  return { forwarded, proxied };
}

beforeAll(async () => {
  const secretKey = secret();
  const unit = (name, command) =>
    `printf '%s\\n' '[Unit]' 'After=test-host.service' '[Service]' ${quote(`ExecStart=${command}`)} '[Install]' WantedBy=multi-user.target >/etc/systemd/system/${name}.service`;
  await startWorld();
  await onHost(`set -e
    printf %s ${quote(await natsConfig(secretKey))} >/etc/nats.conf
    ${unit("redis", `${tool("bin/redis-server")} --bind 127.0.0.1 --save "" --locale-collate C`)}
    ${unit("nats", `${tool("sbin/nats-server")} --addr 127.0.0.1 --config /etc/nats.conf --jetstream`)}
    # That unit mounts /srv, which a real host's fstab would.
    mkdir /etc/systemd/system/test-host.service.d
    printf '[Unit]\\nBefore=network-online.target\\n' >/etc/systemd/system/test-host.service.d/order.conf
    systemctl enable --now redis nats`);
  await startUnit(SERVICES, {
    fleet: {
      KILNBOX_CACHE_DIR: CACHE,
      KILNBOX_DATABASE_URL: "sqlite:/var/lib/kilnbox-fleet/kilnbox.db",
      KILNBOX_REDIS_URL: "redis://127.0.0.1:6379",
      KILNBOX_NATS_URL: "nats://127.0.0.1:4222",
      KILNBOX_STORE: `file://${encodeURI(STORE)}`,
      KILNBOX_SECRET_KEY: secretKey,
      KILNBOX_ADMIN_KEY: fleet.adminKey,
    },
    gateway: { KILNBOX_LISTEN: "0.0.0.0", KILNBOX_PORT: PORTS[0], KILNBOX_BOOTSTRAP_KEY: fleet.apiKey },
    controller: { KILNBOX_KEEP_DELETED: "5s" },
  });
  await eventually(async () => expect((await fleet.api("GET", "/readyz")).status).toBe(200));
  await startNodeUnit(fleet.admin, fleet.url, { KILNBOX_NAMESERVER: NAMESERVER });
  await nodeIsReady();
  [open, restricted] = [await create(), await create({ egress: { allow: ["a.test"] } })];
});

test("the services run without root and without a restart, though the host's Node is 18", async () => {
  expect(await onHost("node --version")).toMatch(/^v18\./);
  const facts = await onHost(`for unit in ${SERVICES}; do
    pid=$(systemctl show --value --property MainPID $unit)
    echo $(ps -o user= -p $pid) $(systemctl show --value --property NRestarts $unit) $(readlink /proc/$pid/exe | cut -d/ -f1-4)
  done`);
  expect(facts.split("\n")).toEqual(Array(3).fill(`kilnbox 0 ${CACHE}/node`));
  await eventually(async () => expect((await fleet.api("GET", "/v1/usage?groupBy=sandbox")).text).toContain(open.id));
});

test("the node, as root, and the services share a file:/// store", async () => {
  const blobs = async () => Number(await onHost(`find ${quote(STORE)} -path '*/blobs-1/*' -type f | wc -l`));
  // Packing the base image would take the emulated host six minutes, so it is marked as stored. Nothing here fetches it.
  await onHost(`cd ${quote(STORE)}; image=assets-1/base-image/$(ls ${CACHE}/base-image)
    runuser --user kilnbox -- sh -c "mkdir -p $image && echo {} >$image/index.json"`);
  const box = await create();
  const snapshot = await box.snapshot();
  await eventually(async () => expect((await fleet.snapshots.get(snapshot.id)).stored).toBe(true));
  expect(await blobs()).toBeGreaterThan(0);
  expect(await onHost(`find ${quote(STORE)} ! -user kilnbox`)).toBe("");
  await box.kill();
  await fleet.snapshots.delete(snapshot.id);
  await eventually(async () => expect(await blobs()).toBe(0));
});

describe("behind a firewall that drops forwarded traffic", () => {
  const ports = [SCRIPT_PORT, PORTS[0]];
  // The meter has no part in this, and takes a third of the emulated CPU. It starts again with the host.
  beforeAll(() => onHost("systemctl stop kilnbox@meter"));
  // Each leaves a way in for the tests. `blocks` is what stops working before the remedy.
  test.each([
    {
      name: "Docker",
      // Docker makes FORWARD drop if it finds forwarding off, as it does when it starts before the node at boot.
      start: `agent=$(systemctl show --value --property MainPID kilnbox-node); trap 'kill -CONT $agent' EXIT
        kill -STOP $agent; sysctl net.ipv4.ip_forward=0; systemctl start docker`,
      stop: "systemctl stop docker.socket docker containerd",
      proxied: true,
    },
    {
      name: "ufw",
      start: `ufw allow proto tcp to any port ${ports}; ufw --force enable; systemctl restart ufw`,
      stop: "systemctl stop ufw; ufw disable",
      proxied: false,
    },
    {
      name: "firewalld",
      start: `firewall-offline-cmd ${ports.map((port) => `--add-port=${port}/tcp`).join(" ")}; systemctl start firewalld`,
      stop: "systemctl stop firewalld",
      proxied: true,
    },
  ])("`doctor` names $name, and its remedy works and lasts", async ({ name, start, stop, proxied }) => {
    const turnOn = () => onHost(`set -e; ${start}`);
    // As a reboot would, which takes the node's own table too.
    const turnOff = () => onHost(`set -e; ${stop}; nft flush ruleset`);
    await expect.poll(reach).toEqual({ forwarded: true, proxied: true });
    onTestFinished(turnOff);
    await turnOn();
    await expect.poll(reach).toEqual({ forwarded: false, proxied });
    const { level, detail, commands } = await firewallFinding();
    expect(level).toBe("warn");
    expect(detail).toContain(`(${name}) keeps sandboxes from the internet`);
    expect(detail.includes("DNS and the egress proxy")).toBe(!proxied);

    await onHost(["set -e", ...commands].join("\n"));
    await expect.poll(reach).toEqual({ forwarded: true, proxied: true });
    await turnOff();
    await turnOn();
    await expect.poll(reach).toEqual({ forwarded: true, proxied: true });
    expect(await firewallFinding()).toMatchObject({ level: "ok", detail: expect.stringContaining("lets") });
    // The remedy leaves the node's own rules in force.
    expect(await output(open, `curl -s --max-time 20 http://${NAMESERVER}/; echo $?`)).toBe("7");
  });
});

test("after a reboot, sandboxes that were running have their files and processes, and get through ufw", async () => {
  const microvm = await create({ isolation: "dedicated" });
  const sleeper = await microvm.commands.start(["sleep", "9999"]);
  await open.files.write("/root/note", "still here");
  const bootId = () => onHost("cat /proc/sys/kernel/random/boot_id");
  const before = await bootId();
  await onHost("ufw --force enable; systemd-run --on-active=1 systemctl reboot");
  await eventually(async () => expect(await bootId()).not.toBe(before));
  await nodeIsReady();
  // Only now, since the services take the whole CPU while they start.
  await startWorld();
  await eventually(() => Promise.all([open, restricted, microvm].map((box) => box.resume())));
  expect(await output(open, "cat /root/note")).toBe("still here");
  expect((await sleeper.info()).exit).toBe(null);
  expect(await onHost("iptables -S FORWARD")).toContain("-P FORWARD DROP");
  await expect.poll(reach).toEqual({ forwarded: true, proxied: true });
});

test("after a power cut, sandboxes say that their host was lost, and are recovered with what they had synced", async () => {
  const boxes = [await create(), await create({ isolation: "dedicated" })];
  for (const box of boxes) await output(box, "echo synced >/root/note; sync");
  const bootId = () => onHost("cat /proc/sys/kernel/random/boot_id");
  const before = await bootId();
  await onHost("sync; systemd-run --on-active=1 sh -c 'echo b >/proc/sysrq-trigger'");
  await eventually(async () => expect(await bootId()).not.toBe(before));
  await nodeIsReady();
  for (const box of boxes) {
    await eventually(async () => expect((await box.refresh()).failure).toMatchObject({ kind: "host_lost" }));
    await box.recover();
    expect(await output(box, "cat /root/note")).toBe("synced");
  }
});
