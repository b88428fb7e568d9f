import { readdirSync, readFileSync } from "node:fs";
import { connect as connectTls } from "node:tls";
import { issue, newAuthority } from "@kilnbox/certificates";
import { blobFolder } from "@kilnbox/model";
import { openStore } from "@kilnbox/object-store";
import { Account, Images, Sandbox, Snapshots, Volumes } from "@kilnbox/sdk";
import { continueTrace } from "@kilnbox/telemetry";
import { callOptions, NodeClients } from "@kilnbox/transport";
import { connect, jwtAuthenticator } from "@nats-io/transport-node";
import { Redis } from "ioredis";
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, test, vi } from "vitest";
import { HUB } from "../../loadtest/src/testbed/network.ts";
import { collect } from "../../sdks/typescript/src/http.ts";
import { run, TOP } from "../support/host.ts";
import { busybox, ociArchive } from "../support/oci.ts";
import { refusal } from "../support/refusal.ts";
import { FULL } from "../support/scale.ts";
import { inServersRoot, startPostgres } from "../support/servers.ts";
import {
  bareCache,
  openTestbed,
  REDIS,
  SELF,
  startNatsCluster,
  startObjectServer,
  startSentinels,
} from "./backends.ts";

// One fleet, on all that an operator would give it, goes through these in order.

const FLAGS = ["--org=default", "--acceleration=emulated", "--overcommit=cpu=2"];
const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 200 });
let bed;
let postgres;
let newBucket;
let bucket;
let ca;
let sentinelUrl;

const create = (settings) => Sandbox.create({ ...bed.connection, ...settings });
const sh = async (box, line) => (await box.commands.run(line)).stdout.trim();
const nodeOf = ({ info }) => [...bed.nodes].find(({ id }) => id === info.node);
const untilStored = (box) => expect.poll(async () => (await box.refresh()).stored, { timeout: 180_000 }).toBe(true);
const membershipOf = (node) => JSON.parse(readFileSync(`${node.dir}/membership.json`, "utf8"));
const logOf = (service, message) =>
  readFileSync(service.logFile, "utf8")
    .split("\n")
    .flatMap((line) => (line.includes(message) ? JSON.parse(line) : []));
const assetsFetchedBy = ({ agent }) =>
  logOf(agent, "fetching from the store")
    .map(({ name }) => name.split("/")[0])
    .sort();
const cliEnvironment = () => ({ ...process.env, KILNBOX_URL: bed.urls[0], KILNBOX_ADMIN_KEY: bed.keys.adminKey });

let tinyImage;
function importTinyImage() {
  tinyImage ??= new Images(bed.connection).import({ name: "tiny", archive: ociArchive([busybox()]) });
  return tinyImage;
}

async function kilnbox(...args) {
  const { code, stdout, stderr } = await run([...SELF, ...args], { env: cliEnvironment() });
  if (code !== 0) throw Object.assign(new Error(stderr), { code });
  return stdout + stderr;
}

beforeAll(async () => {
  bed = await openTestbed();
  ca = readFileSync(`${bed.dir}/tls/ca.pem`, "utf8");
  [postgres, newBucket] = await Promise.all([
    startPostgres({ host: HUB, dir: `${bed.dir}/tls` }),
    startObjectServer(bed),
  ]);
  sentinelUrl = startSentinels(bed);
  Object.assign(bed.variables, {
    KILNBOX_NATS_URL: await startNatsCluster(bed),
    KILNBOX_DATABASE_URL: await postgres.newDatabase(),
  });
  bucket = await newBucket("first");
  bed.variables.KILNBOX_STORE = bucket.url;
  await bed.start({ gateways: 2, workers: 1, controllerFlags: [] });
  await bed.addNode(FLAGS);
});
beforeEach(() => onTestFailed(() => void Object.assign(bed, { keep: true })));
afterAll(async () => {
  await postgres?.stop();
  await bed?.[Symbol.asyncDispose]();
});

// The organization `default` moves to the second primary, which is Sentinel's. All that follows runs on both.
test("a second Redis primary is added, and the directory keeps all that it had", async () => {
  const [running, ended] = await Promise.all(["kept", "ended"].map((name) => create({ name, isolation: "shared" })));
  await ended.kill();
  const view = async () => ({
    sandboxes: await Promise.all(
      [running, ended].map(async ({ id }) => (await Sandbox.connect(id, bed.connection)).info.state),
    ),
    quota: await new Account(bed.connection).quota(),
    reserved: (await bed.admin.nodes()).map(({ reserved }) => reserved),
  });
  const before = await view();
  bed.variables.KILNBOX_REDIS_URL += ` ${sentinelUrl}`;
  const env = { ...process.env, ...bed.environment, ...bed.variables };
  const spread = () => run([...SELF, "directory", "spread"], { env });
  expect(await spread()).toMatchObject({ code: 125, stderr: expect.stringContaining("A controller still runs") });
  for (const [name, service] of bed.services) if (/^(gateway|worker|controller|meter)/.test(name)) await service.stop();
  const early = await run([...SELF, "serve", "meter"], { env });
  expect([early.code, early.stderr]).toEqual([125, expect.stringContaining("kilnbox directory spread")]);
  await expect.poll(async () => (await spread()).stdout).toMatch(/^Moved [1-9]/);
  bed.urls.length = 0;
  await bed.start({ gateways: 2, workers: 1, controllerFlags: [] });

  expect(await view()).toEqual(before);
  await expect(create({ name: "kept" })).rejects.toMatchObject({ code: "name_taken" });
  await using again = await Sandbox.connect("kept", bed.connection);
  expect(await sh(again, "echo still here")).toBe("still here");
});

test("only a valid token joins, and a node is given nothing for Redis or SQL", async () => {
  const [, , , url, token] = (await kilnbox("node", "token")).trim().split(" ");
  const join = kilnbox("node", "join", url.replaceAll("'", ""), `${token}0`, `--data-dir=${bed.dir}/stranger`);
  await expect(join).rejects.toThrow(refusal(125, "kilnbox node token"));
  expect(await kilnbox("node", "erase", `--data-dir=${bed.dir}/stranger`)).toContain("removed");
  expect(readdirSync(`${bed.dir}/stranger`)).toEqual([]);
  const [node] = bed.nodes;
  const held = JSON.stringify(membershipOf(node)) + readFileSync(`/proc/${node.agent.pid}/environ`, "utf8");
  expect(
    ["hunter2", encodeURIComponent(REDIS.password), ...Object.values(bed.keys)].filter((secret) =>
      held.includes(secret),
    ),
  ).toEqual([]);
});

test("a node answers only the fleet's services, and can't pass for another", async () => {
  const [node] = bed.nodes;
  const [{ tls }, { address }] = [membershipOf(node), await bed.infoOn(node)];
  const foreign = {
    ca: tls.ca,
    ...(await issue(await newAuthority("Kilnbox fleet"), ["service.kilnbox.internal"], 1, "client")),
  };
  for (const identity of [tls, foreign]) {
    const clients = new NodeClients(identity);
    const call = clients
      .get(node.id, address)
      .deleteSandbox({ sandbox: { id: "none", orgId: "default" } }, callOptions(continueTrace()));
    await expect(call.finally(() => clients.close())).rejects.toMatchObject({ code: "unavailable" });
  }
  const [host, port] = address.split(":");
  const refusal = (name) =>
    new Promise((resolve) =>
      connectTls({ host, port, ca: tls.ca, servername: `${name}.node.kilnbox.internal`, ALPNProtocols: ["h2"] })
        .on("error", ({ code }) => resolve(code))
        .resume(),
    );
  expect([await refusal(node.id), await refusal("another")]).toEqual([
    "ERR_SSL_TLSV13_ALERT_CERTIFICATE_REQUIRED",
    "ERR_TLS_CERT_ALTNAME_INVALID",
  ]);
});

test("a node reaches only its own subjects", async () => {
  const [node] = bed.nodes;
  const { urls, jwt, seed } = membershipOf(node).nats;
  const nats = await connect({
    servers: urls,
    tls: { ca, host: HUB },
    authenticator: jwtAuthenticator(jwt, Buffer.from(seed)),
  });
  const refused = [];
  void (async () => {
    for await (const { error } of nats.status()) if (error) refused.push(error.subject);
  })();
  const says = [
    "kilnbox.v1.node.other.heartbeat",
    "kilnbox.v1.node.other.usage",
    `kilnbox.v1.node.${node.id}.receipt`,
    "kilnbox.v1.audit",
    "kilnbox.v1.build.b1",
    "$JS.API.CONSUMER.MSG.NEXT.KILNBOX_BUILDS_1.worker",
    "$JS.API.STREAM.DELETE.KILNBOX_USAGE_1",
  ];
  const hears = ["kilnbox.v1.node.other.inbox.>", "kilnbox.v1.node.*.sandbox", "_INBOX.>", ">"];
  for (const subject of [`kilnbox.v1.node.${node.id}.sandbox`, ...says]) nats.publish(subject);
  for (const subject of [`kilnbox.v1.node.${node.id}.receipt`, ...hears]) nats.subscribe(subject, { callback() {} });
  await expect.poll(() => refused).toEqual([...says, ...hears]);
  await nats.close();
});

test("a paused sandbox outlives its node, with its Python variable; what ran there is unreachable, and then goes back or fails", async () => {
  const [first] = bed.nodes;
  const [paused, woken, unsaved] = await Promise.all([
    create(),
    create({ isolation: "shared" }),
    create({ isolation: "shared" }),
  ]);
  const python = await paused.commands.start(["python3", "-Squi"], { openStdin: true });
  await python.write("x = 6 * 7; open('set', 'w').close()\n");
  await expect.poll(() => sh(paused, "ls")).toBe("set");
  await woken.files.write("before", "");
  const snapshot = await woken.snapshot({ name: "kept" });
  expect((await Promise.all([paused.pause(), woken.pause()])).map(({ stored }) => stored)).toEqual([false, false]);
  const [second] = await Promise.all([
    bed.addNode(FLAGS, await bareCache(`${bed.dir}/cache`)),
    untilStored(paused),
    untilStored(woken),
  ]);
  await expect.poll(async () => (await new Snapshots(bed.connection).get("kept")).stored).toBe(true);
  const { pausedAt } = woken.info;
  await woken.files.write("after", "");

  await bed.destroy(first);
  await expect.poll(async () => (await unsaved.refresh()).state).toBe("unreachable");
  await python.write("raise SystemExit(x)\n");
  expect((await python.wait()).exitCode).toBe(42);
  expect(await paused.refresh()).toMatchObject({ node: second.id, memory: true, recoveredFrom: null });
  expect(assetsFetchedBy(second)).toEqual(["template"]);
  expect((await woken.refresh()).state).toBe("unreachable");

  await kilnbox("node", "forget", first.id);
  await expect
    .poll(() => woken.refresh())
    .toMatchObject({ state: "running", node: second.id, recoveredFrom: pausedAt });
  expect(await unsaved.refresh()).toMatchObject({ state: "failed", reason: expect.stringContaining("declared dead") });
  const restored = await create({ fromSnapshot: snapshot.id });
  expect([await sh(woken, "ls"), await sh(restored, "ls")]).toEqual(["before", "before"]);
  const told = [];
  for await (const { type } of new Account(bed.connection).events({ sandboxId: woken.id, after: 0, follow: false }))
    told.push(type);
  expect(told).toContain("sandbox.recovered");
  await expect.poll(async () => (await bed.admin.nodes()).map(({ id }) => id)).toEqual([second.id]);
  await Promise.all([paused, woken, restored].map((box) => box.kill()));
  await bed.addNode(FLAGS);
});

test("forks spread over the nodes, each with its parent's memory", async () => {
  await using parent = await create({ cpu: 0.5 });
  await sh(parent, "echo 42 >/dev/shm/x");
  const capacity = 2 * (await bed.admin.nodes())[0].capacity.cpu;
  const children = await parent.fork({ count: Math.min(capacity, 100) });
  expect(new Set(children.map(({ info }) => info.node)).size).toBe(2);
  expect(new Set(await Promise.all(children.map((child) => sh(child, "cat /dev/shm/x"))))).toEqual(new Set(["42"]));
  const fetches = [...bed.nodes]
    .flatMap(({ agent }) => logOf(agent, "saved state fetched"))
    .filter(({ files }) => files > 1);
  expect(fetches.filter(({ id }) => id.startsWith("t"))).toHaveLength(1);
  await Promise.all(children.map((child) => child.kill()));
});

test("a drain moves a running microVM with its memory, fetching only what is missing, and a stream carries on", async () => {
  await using box = await create();
  const counter = await box.commands.start("for ((n = 1; ; n++)); do echo $n; sleep 0.2; done");
  let output = "";
  const reading = (async () => {
    for await (const { data = "" } of counter.output()) output += Buffer.from(data);
  })();
  const [from, snapshot] = [nodeOf(box), await box.snapshot()];
  const to = [...bed.nodes].find((node) => node !== from);
  expect(await kilnbox("node", "drain", from.id)).toContain("is empty");
  await expect.poll(() => box.refresh()).toMatchObject({ state: "running", node: to.id, memory: true });
  await using fresh = await create({ isolation: "shared" });
  expect([fresh.info.node, (await new Snapshots(bed.connection).get(snapshot.id)).node]).toEqual([to.id, to.id]);
  await expect.poll(() => readdirSync(`${from.dir}/generations`)).toEqual([]);

  await kilnbox("node", "drain", "--cancel", from.id);
  await bed.admin.setDraining(to.id, true);
  await expect.poll(() => box.refresh()).toMatchObject({ state: "running", node: from.id });
  await expect.poll(async () => (await bed.infoOn(to)).sandboxes + (await bed.infoOn(to)).snapshots).toBe(0);
  await bed.admin.setDraining(to.id, false);
  const { length } = output;
  await expect.poll(() => output.length).toBeGreaterThan(length);
  await counter.kill();
  await reading;
  const numbers = output.trim().split("\n").map(Number);
  expect(numbers).toEqual(numbers.map((_, index) => index + 1));
  // Those two share the disk's older layers.
  const fetches = logOf(from.agent, "saved state fetched").filter(({ id }) => [box.id, snapshot.id].includes(id));
  expect(fetches.some(({ fetched, files }) => fetched.length < files)).toBe(true);
  await new Snapshots(bed.connection).delete(snapshot.id);
});

test("a volume moves with its sandbox in a drain, and goes back to its last stored state when its node is lost; images reach every node", async () => {
  const volumes = new Volumes(bed.connection);
  await volumes.create({ name: "data", sizeGb: 1 });
  const mount = () => create({ volumes: [{ name: "data", path: "/data" }] });
  await importTinyImage();
  const box = await mount();
  await sh(box, "echo moved >/data/log");
  const from = nodeOf(box);
  await kilnbox("node", "drain", from.id);
  expect(await sh(box, "cat /data/log; echo lost >>/data/log; sync")).toBe("moved");
  await box.refresh();
  await (await create({ image: "tiny", isolation: "shared" })).kill();
  await bed.admin.setDraining(from.id, false);

  const lost = nodeOf(box);
  await bed.destroy(lost);
  await expect.poll(async () => (await box.refresh()).state).toBe("unreachable");
  await box.kill();
  expect((await volumes.get("data")).attachedTo).toMatchObject([{ saving: true }]);
  await kilnbox("node", "forget", lost.id);
  await using next = await mount();
  await using tiny = await create({ image: "tiny", isolation: "shared" });
  expect([next.info.node, await sh(next, "cat /data/log"), await sh(tiny, "ls /home")]).toEqual([
    from.id,
    "moved",
    "app",
  ]);
  await bed.addNode(FLAGS);
});

test("the store lists and removes folders", async () => {
  const store = openStore(bucket.url);
  for (const key of ["listed/a/1", "listed/a/2", "listed/ab/1"]) await store.put(key, Buffer.from(key));
  expect((await collect(store.folders("listed"))).sort()).toEqual(["a", "ab"]);
  await store.removeFolder("listed/a");
  expect([await store.get("listed/a/2"), String(await store.get("listed/ab/1"))]).toEqual([undefined, "listed/ab/1"]);
  await store.removeFolder("listed");
  expect([await store.get("listed/ab/1"), await collect(store.folders("absent"))]).toEqual([undefined, []]);
});

test("the store is compressed, and what is damaged there is refused, and works again once it is mended", async () => {
  const store = openStore(bucket.url);
  const folder = blobFolder(membershipOf([...bed.nodes][0]).tls.ca);
  await using box = await create({ isolation: "shared" });
  await sh(box, "yes | head -c 50000000 >big");
  const [node, { id }] = [nodeOf(box), await box.snapshot()];
  await expect.poll(async () => (await new Snapshots(bed.connection).get(id)).stored).toBe(true);
  const asked = await run(
    inServersRoot(
      `psql -At '${bed.variables.KILNBOX_DATABASE_URL}&sslrootcert=ca.pem' -c "select files from saved where id = '${id}'"`,
      `${bed.dir}/tls`,
    ),
  );
  const [{ blobId, parts }] = JSON.parse(asked.stdout);
  const key = `${folder}/${blobId}/${parts[0]}`;
  const part = await store.get(key);
  expect([parts.length, part.length < 1e6]).toEqual([1, true]);
  await store.put(key, Buffer.concat([part, Buffer.from("x")]));
  await bed.admin.setDraining(node.id, true);
  await expect(create({ fromSnapshot: id })).rejects.toMatchObject({
    code: "snapshot_damaged",
    message: expect.stringContaining("altered"),
  });
  await store.put(key, part);
  await using restored = await create({ fromSnapshot: id });
  expect(await sh(restored, "wc -c <big")).toBe("50000000");
  await bed.admin.setDraining(node.id, false);
  await new Snapshots(bed.connection).delete(id);
});

test("nothing is lost with Redis's master, all its data, a NATS server, or the leading controller", async () => {
  const account = new Account(bed.connection);
  const boxes = await Promise.all(["a", "b"].map((name) => create({ name, isolation: "shared", cpu: 0.5 })));
  await boxes[1].pause();
  const view = async () => ({
    sandboxes: (await Sandbox.list(bed.connection)).map(({ id, state, name }) => [id, state, name]),
    snapshots: (await new Snapshots(bed.connection).list()).map(({ id, name }) => [id, name]),
    quota: await account.quota(),
    reserved: (await bed.admin.nodes()).map(({ reserved }) => reserved),
  });
  const before = await view();
  const works = () =>
    eventually(async () => {
      await expect(create({ name: "a" })).rejects.toMatchObject({ code: "name_taken" });
      await (await create({ isolation: "shared", url: bed.urls[1] })).kill();
      expect(await view()).toEqual(before);
    });
  const redis = (port) => new Redis({ host: HUB, port, password: REDIS.password, tls: { ca } });
  const [sentinel, replica] = [redis(REDIS.sentinels[0]), redis(REDIS.ports[1])];
  await expect.poll(() => sentinel.info("sentinel")).toContain("slaves=1,sentinels=3");

  bed.serve("controller-2");
  await Promise.all([`redis-${REDIS.ports[0]}`, "nats-0"].map((name) => bed.services.get(name).stop()));
  await expect.poll(() => replica.info("replication")).toContain("role:master");
  await works();
  await bed.services.get("controller").stop();
  await replica.flushall();
  await works();
  for (const client of [sentinel, replica]) client.disconnect();
  const nowMs = Date.now();
  await expect.poll(async () => Date.parse((await bed.admin.ledger()).reportedThrough)).toBeGreaterThan(nowMs);
  await Promise.all(boxes.map((box) => box.kill()));
});

test("a backup, restored on an empty cluster as the docs say, brings back keys, paused sandboxes, snapshots and the ledger", async () => {
  const steps = [
    ...readFileSync(`${TOP}docs/operations.md`, "utf8").matchAll(/```sh\n(# (?:Back up|Restore|Give up)[^`]*)```/g),
  ].map(([, script]) => script);
  const scratch = `${bed.dir}/objects`;
  const follow = async (script, { KILNBOX_DATABASE_URL }, { rclone }) => {
    const env = {
      PATH: "/usr/sbin:/usr/bin",
      KILNBOX_DATABASE_URL: KILNBOX_DATABASE_URL.replace("verify-full", "require"),
      BUCKET: rclone,
    };
    expect(await run(inServersRoot(script, scratch), { env })).toMatchObject({ code: 0 });
  };
  const { secret: apiKey } = await bed.admin.createKey("default");
  const snapshots = new Snapshots(bed.connection);
  await importTinyImage();
  {
    await using source = await create({ isolation: "shared" });
    await source.files.write("note", "from the snapshot");
    await source.snapshot({ name: "backed-up" });
  }
  await expect.poll(async () => (await snapshots.get("backed-up")).stored).toBe(true);
  const box = await create({ apiKey });
  await sh(box, "echo 42 >/dev/shm/x");
  await box.pause();
  await untilStored(box);
  const pausedMs = Date.now();

  await expect.poll(async () => Date.parse((await bed.admin.ledger()).reportedThrough)).toBeGreaterThan(pausedMs);
  // What is only stored goes on being billed meanwhile.
  const isStorage = ({ snapshotId, volumeId, imageId }) => snapshotId || volumeId || imageId;
  const billed = async () =>
    (await new Account(bed.connection).usage({ groupBy: ["sandbox"] })).items.filter((row) => !isStorage(row));
  const before = await billed();
  await follow(steps[0], bed.variables, bucket);

  for (const node of bed.nodes) await bed.destroy(node);
  for (const [name, service] of bed.services) if (name !== "seaweedfs") await service.stop();
  bucket = await newBucket("second");
  Object.assign(bed.variables, {
    KILNBOX_DATABASE_URL: await postgres.newDatabase(),
    KILNBOX_STORE: bucket.url,
    KILNBOX_REDIS_URL: undefined,
    KILNBOX_NATS_URL: undefined,
  });
  await follow(steps[1], bed.variables, bucket);
  bed.urls.length = 0;
  await bed.start({ gateways: 1, controllerFlags: [] });
  // In the long run the new host has assets of its own making, so it must also fetch the old ones from the store.
  const node = await bed.addNode(FLAGS, await bareCache(`${bed.dir}/new-cache`, { rebuilt: FULL }));
  const env = { ...cliEnvironment(), PATH: `${TOP}:${process.env.PATH}` };
  expect(await run(["bash", "-ec", steps[2]], { env })).toMatchObject({ code: 0 });

  expect([before.some(({ sandboxId }) => sandboxId === box.id), await billed()]).toEqual([true, before]);
  const again = await Sandbox.connect(box.id, { url: bed.urls[0], apiKey });
  expect([again.info.state, await sh(again, "cat /dev/shm/x")]).toEqual(["paused", "42"]);
  expect(await sh(await create({ fromSnapshot: "backed-up" }), "cat note")).toBe("from the snapshot");
  await expect.poll(async () => (await bed.admin.nodes()).length).toBe(1);
  expect(await sh(await create({ image: "tiny", isolation: "shared" }), "ls /home")).toBe("app");
  expect(assetsFetchedBy(node)).toEqual(FULL ? ["base-image", "image", "runtime", "template"] : ["image", "template"]);
});
