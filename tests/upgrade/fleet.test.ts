// A fleet of the released version is upgraded as docs/operations.md says. The tests are its steps, in order.
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as currentSdk from "@kilnbox/sdk";
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, test } from "vitest";
import { HUB } from "../../loadtest/src/testbed/network.ts";
import { Postgres } from "../../loadtest/src/testbed/postgres.ts";
import { assets } from "../fleet/backends.ts";
import { SCRATCH, TOP } from "../support/host.ts";
import { busybox, ociArchive } from "../support/oci.ts";
import { kilnbox, openWithMocks, RELEASE, releasedSdk } from "./release.ts";
import { clientOf, eventually, listsBy, STORED, sh, startShell, store } from "./stored.ts";

const TIERS = ["dedicated", "shared"];
/** A symlink to the installed package. Node resolves it at start, so a service keeps its version until it is restarted. */
const installed = `${mkdtempSync(`${SCRATCH}/kilnbox-installed-`)}/kilnbox`;
let bed;
let client;
/** The node that is upgraded, and one that keeps the released agent. */
const nodes = {};
let running;
let traveller;
let checks;
let listsBefore;

async function startRunning(settings) {
  const box = await client.create(settings);
  return { box, startedAtMs: Date.now(), expectShell: await startShell(box) };
}

async function restart(name) {
  const service = bed.services.get(name);
  await service.stop("SIGTERM");
  service.start();
}

const expectAnswers = () =>
  Promise.all(running.map(async ({ box }) => expect(await sh(box, "echo here")).toBe("here")));

async function expectLedgerToAdvance() {
  const nowMs = Date.now();
  await expect.poll(async () => Date.parse((await client.admin.ledger()).reportedThrough)).toBeGreaterThan(nowMs);
}

beforeAll(async () => {
  symlinkSync(RELEASE, installed);
  const opened = await openWithMocks(installed);
  bed = opened.bed;
  bed.keep = true;
  // An operator doesn't touch NATS in an upgrade, so it keeps the configuration that the release printed.
  const access = await kilnbox(RELEASE, ["serve", "nats-config"], { KILNBOX_SECRET_KEY: bed.keys.secretKey });
  writeFileSync(`${bed.dir}/nats.conf`, `listen: "${HUB}:7222"\n${access}\n`);
  bed.spawn("nats", assets.tool("nats-server", "-c", `${bed.dir}/nats.conf`, "-js", "-sd", `${bed.dir}/nats`));
  Object.assign(bed.variables, {
    KILNBOX_NATS_URL: `nats://${HUB}:7222`,
    KILNBOX_DATABASE_URL: (await Postgres.start(bed, process.env.KILNBOX_TEST_SERVERS)).url,
    KILNBOX_E2B_ISOLATION: "shared",
  });
  await bed.start({ gateways: 1, controllerFlags: [] });
  const { world } = opened;
  client = clientOf({ ...bed.connection, ...bed.keys, world, placement: { labels: { agent: "upgraded" } } });

  const flags = ["--org=default", "--acceleration=emulated", `--nameserver=${world.address}`];
  nodes.released = await bed.addNode([...flags, "--label=agent=released"]);
  traveller = await startRunning({ placement: undefined });
  nodes.upgraded = await bed.addNode([...flags, "--label=agent=upgraded"]);
  checks = await store(client, Object.keys(STORED));
  running = await Promise.all(TIERS.map((isolation) => startRunning({ isolation, idempotencyKey: isolation })));
  listsBefore = await listsBy(releasedSdk, client);
  bed.keep = false;
});
beforeEach(() => onTestFailed(() => void Object.assign(bed, { keep: true })));
afterAll(async () => {
  await bed?.[Symbol.asyncDispose]();
  rmSync(dirname(installed), { recursive: true });
});

test("the services are restarted one at a time, and sandboxes answer and usage flows after each", async () => {
  rmSync(installed);
  symlinkSync(TOP, installed);
  for (const name of ["controller", "meter", "gateway-1"]) {
    await restart(name);
    await eventually(async () => expect((await fetch(`${bed.urls[0]}/readyz`)).status).toBe(200));
    await expectLedgerToAdvance();
    await expectAnswers();
  }
  expect(await listsBy(releasedSdk, client)).toMatchObject(listsBefore);
});

test("images are still built, though the fleet has no worker of its own", async () => {
  const images = new releasedSdk.Images(client.connection);
  expect(await images.import({ name: "later", archive: ociArchive([busybox()]) })).toMatchObject({ name: "later" });
  await images.delete("later");
});

test.each(TIERS)("a released node agent works with the new gateway: %s", async (isolation) => {
  const settings = { isolation, placement: { labels: { agent: "released" } }, secrets: [{ name: "model" }] };
  await using box = await currentSdk.Sandbox.create({ ...client.connection, ...settings });
  expect(box.info.node).toBe(nodes.released.id);
  await box.files.write("note", "first");
  const snapshot = await box.snapshot();
  await box.files.write("note", "second");
  await box.pause();
  await box.update({ metadata: { changed: "yes" } });
  await box.setEgress({ allow: ["api.test"] });
  await expect.poll(() => box.refresh()).toMatchObject({ stored: true, metadata: { changed: "yes" } });
  await using child = (await box.fork())[0];
  await box.revert(snapshot.id);
  await new currentSdk.Snapshots(client.connection).delete(snapshot.id);
  expect([await sh(child, "cat note"), await sh(box, "cat note")]).toEqual(["second", "first"]);
  await sh(box, `curl -sSf https://api.test/${box.id} && ! curl -s http://a.test/`);
  expect(await client.world.requests()).toContainEqual(
    expect.objectContaining({ path: `/${box.id}`, authorization: "Bearer sealed" }),
  );
  await expect.poll(async () => (await box.usage()).seconds).toBeGreaterThan(0);
});

test("a running microVM and a running container survive their agent's upgrade, and are billed for all their time", async () => {
  await restart(nodes.upgraded.name);
  await expectAnswers();
  const ranUntilMs = Date.now();
  await expectLedgerToAdvance();
  for (const { box, startedAtMs, expectShell } of running) {
    await expectShell();
    const { seconds } = await box.usage();
    expect(1000 * seconds).toBeGreaterThanOrEqual(ranUntilMs - startedAtMs);
    expect(1000 * seconds).toBeLessThanOrEqual(Date.now() - Date.parse(box.info.createdAt));
    const { isolation } = box.info;
    expect((await client.create({ isolation, idempotencyKey: isolation })).id).toBe(box.id);
  }
});

test("every list is as it was, through the released SDK and the current one", async () => {
  for (const sdk of [releasedSdk, currentSdk]) expect(await listsBy(sdk, client)).toMatchObject(listsBefore);
});

test("the released CLI works with the upgraded fleet", async () => {
  const env = { KILNBOX_URL: bed.urls[0], KILNBOX_API_KEY: bed.keys.apiKey, KILNBOX_ADMIN_KEY: bed.keys.adminKey };
  const cli = (line) => kilnbox(RELEASE, line.split(" "), env);
  const shown = {
    ls: "paused-microvm",
    "inspect paused-container": "a.test",
    "snapshot ls": "dedicated",
    "volume ls": "data",
    "image ls": "tiny",
    "secret ls": "model",
    "key ls": "reader",
    "limit ls": "buyer",
    "org ls": "acme",
    "node ls": nodes.upgraded.id,
    "usage --export csv": running[0].box.id,
    "run --from-snapshot shared cat note": "on disk",
    [`exec ${running[0].box.id} ls /tmp`]: "set",
  };
  for (const [line, text] of Object.entries(shown)) expect(await cli(line), line).toContain(text);
});

test.each(Object.keys(STORED))("what the release stored is whole: %s", (name) => checks[name]());

test("a drain moves a microVM from the released agent to the new one, with its memory", async () => {
  await client.admin.setDraining(nodes.released.id, true);
  await expect.poll(() => traveller.box.refresh()).toMatchObject({ state: "running", node: nodes.upgraded.id });
  await traveller.expectShell();
});

test("once every agent is new, `store encrypt` encrypts what the release stored, and another node reads it whole", async () => {
  const admin = new currentSdk.Admin({ ...client.connection, apiKey: client.adminKey });
  await expect(admin.encryptStore()).rejects.toMatchObject({ code: "unsupported" });
  await (await currentSdk.Sandbox.connect(traveller.box.id, client.connection)).files.write(
    "/dev/shm/note",
    "in memory",
  );
  await traveller.box.pause();
  await expect.poll(async () => (await traveller.box.refresh()).stored).toBe(true);
  await restart(nodes.released.name);
  const env = { KILNBOX_URL: bed.urls[0], KILNBOX_API_KEY: bed.keys.apiKey, KILNBOX_ADMIN_KEY: bed.keys.adminKey };
  const encrypt = async () => JSON.parse(await kilnbox(TOP, ["store", "encrypt", "--json"], env)).encrypted;
  expect(await eventually(encrypt)).toBeGreaterThanOrEqual(5);
  expect(await encrypt()).toBe(0);

  await admin.setDraining(nodes.released.id, false);
  await admin.setDraining(nodes.upgraded.id, true);
  await expect.poll(async () => (await traveller.box.refresh()).node).toBe(nodes.released.id);
  expect(await traveller.box.files.read("/dev/shm/note")).toBe("in memory");
  const placement = { labels: { agent: "released" } };
  await using copy = await client.create({ placement, fromSnapshot: "shared" });
  await using reader = await client.create({ placement, volumes: [{ name: "data", path: "/data" }] });
  expect([await sh(copy, "cat note"), await sh(reader, "cat /data/note")]).toEqual(["on disk", "on the volume"]);
});

test("no service ended by itself", () => {
  expect([...bed.services].filter(([, { crashes }]) => crashes > 0).map(([name]) => name)).toEqual([]);
});
