import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { LocalCluster } from "./local-cluster.ts";
import { DEFAULT_SETTINGS, nextSettings } from "./settings.ts";
import { describeChanges, describeKept } from "./settings-text.ts";
import { strandedData } from "./stranded-data.ts";

const after = (...steps) => steps.reduce((saved, given) => nextSettings(saved, given), DEFAULT_SETTINGS);

function clusterWith(files) {
  const dir = mkdtempSync(join(tmpdir(), "kilnbox-settings-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), JSON.stringify(content));
  }
  return new LocalCluster(dir);
}

describe("settings", () => {
  test("last until they are changed, whatever is given between", () => {
    const given = fc.record(
      {
        nodes: fc.integer({ min: 1, max: 3 }),
        listen: fc.constantFrom("127.0.0.1", "0.0.0.0"),
        tls: fc.constant(true),
        previewDomain: fc.constantFrom("a.test", "kilnbox.localhost"),
        nameserver: fc.subarray(["192.0.2.1", "192.0.2.2"], { minLength: 1 }),
        pool: fc.dictionary(fc.constantFrom("shared", "dedicated", "docker/dedicated"), fc.nat(2)),
      },
      { requiredKeys: [] },
    );
    const holds = (steps) => {
      const flags = after(...steps);
      const last = { ...Object.assign({}, ...steps), pool: Object.assign({}, ...steps.map(({ pool }) => pool)) };
      expect(flags).toMatchObject(last);
      expect(describeChanges(flags, nextSettings(flags, {}))).toEqual([]);
      expect(nextSettings(flags, {}, ["all"])).toEqual(DEFAULT_SETTINGS);
    };
    fc.assert(fc.property(fc.array(given, { maxLength: 5 }), holds), { seed: 1, numRuns: 300 });
  });

  test("a default that follows from another setting changes along with it", () => {
    const secure = after({}, { tls: true, multiTenant: true });
    expect(secure).toMatchObject({ previewDomain: "kilnbox.localhost", pool: { shared: 0 } });
    expect(nextSettings(secure, {}, ["tls", "multi-tenant"])).toEqual(DEFAULT_SETTINGS);
    expect(() => after({ pool: { shared: 1 } }, { multiTenant: true })).toThrow("--pool shared=0");
  });

  test("a reset comes before what is given, and an unknown name is refused", () => {
    const saved = after({ label: { a: "1" }, region: "west" });
    expect(nextSettings(saved, { label: { b: "2" } }, ["label"])).toEqual(after({ label: { b: "2" }, region: "west" }));
    expect(() => nextSettings(saved, {}, ["lable"])).toThrow(/"lable".*label/);
  });

  test("are described without their secrets", () => {
    const flags = after({
      databaseUrl: "postgres://me:hush@db.test/main?password=hush",
      store: "s3://key:hu/sh@@s3.test/bucket",
      stripeKey: "sk_hush",
      queueTimeout: 1500,
      tls: true,
      pool: { shared: 1 },
    });
    expect(describeKept(flags, { queueTimeout: 1500 })).toEqual([
      "--tls",
      "--database-url postgres://***@db.test/main?***",
      "--store s3://***@s3.test/bucket",
      "--stripe-key ***",
      "--pool shared=1",
    ]);
    expect(describeChanges(flags, nextSettings(flags, { stripeKey: "sk_new" }, ["queue-timeout"]))).toEqual([
      "--queue-timeout from 1.5s to its default",
      "--stripe-key from *** to ***",
    ]);
  });

  test("the first release's cluster.json keeps its settings", async () => {
    const secrets = { apiKey: "a", adminKey: "b", redisPassword: "c", secretKey: "d" };
    const pool = { shared: 0, dedicated: 1, hardened: 1 };
    const flags = { listen: "127.0.0.1", nodes: 2, multiTenant: true, pool, acceleration: "auto" };
    const saved = (await clusterWith({ "cluster.json": { format: 1, secrets, flags, port: 7410 } }).config()).flags;
    expect(nextSettings(saved, {})).toEqual(flags);
    expect(describeKept(saved, {})).toEqual(["--nodes 2", "--multi-tenant", "--pool dedicated=1"]);
  });
});

describe("a change that would strand data", () => {
  const joined = { "nodes/1/membership.json": {} };
  const postgres = (rest) => ({ databaseUrl: `postgres://${rest}` });
  const savedUnderKvm = {
    ...joined,
    "nodes/1/generations/s1.1/manifest.json": { basis: { vmm: { acceleration: "kvm" } } },
  };
  const onQemu = { ...joined, "nodes/1/sandboxes/s1.json": { spec: { shape: { isolation: "dedicated" } } } };
  const onFirecracker = {
    ...joined,
    "nodes/1/sandboxes/s1.json": { spec: { runtime: "firecracker", shape: { isolation: "dedicated" } } },
  };

  test.each([
    ["gVisor alone, with a sandbox of the first release's", onQemu, {}, { runtime: ["gvisor"] }, ["--runtime"]],
    ["Firecracker, which keeps QEMU", onQemu, {}, { firecracker: "/f" }, []],
    ["no program for a sandbox's VMM", onFirecracker, { firecracker: "/f" }, { firecracker: undefined }, ["--runtime"]],
    ["gVisor as well", onQemu, {}, { runtime: ["gvisor", "qemu"] }, []],
    ["another database", joined, {}, postgres("a:b@db.test/x"), ["--database-url"]],
    ["another database, before any node has joined", {}, postgres("a:b@tpyo.test/x"), postgres("a:b@db.test/x"), []],
    [
      "a database's new password",
      joined,
      postgres("a:b@db.test/x"),
      postgres("a:c@db.test:5432/x?sslmode=require"),
      [],
    ],
    ["another store", { ...joined, "store/blobs-1/fleet/one": {} }, {}, { store: "file:///srv/x" }, ["--store"]],
    [
      "another store, from one with only an image",
      { ...joined, "store/images-2/id/part": {} },
      {},
      { store: "file:///srv/x" },
      ["--store"],
    ],
    ["another store, from an empty one", joined, {}, { store: "file:///srv/x" }, []],
    ["another bucket", joined, { store: "s3://a:b@s3.test/x" }, { store: "s3://a:b@s3.test/y" }, ["--store"]],
    ["a bucket's new key", joined, { store: "s3://a:b@s3.test/x" }, { store: "s3://c:d@s3.test/x/" }, []],
    ["fewer nodes", { ...joined, "nodes/2/snapshots/p1.json": {} }, { nodes: 2 }, { nodes: 1 }, ["--nodes"]],
    ["fewer nodes, once drained", { ...joined, "nodes/2/node.json": {} }, { nodes: 2 }, { nodes: 1 }, []],
    ["emulation, with memory saved under KVM", savedUnderKvm, {}, { acceleration: "emulated" }, ["--acceleration"]],
    ["KVM by name, with memory saved under KVM", savedUnderKvm, {}, { acceleration: "kvm" }, []],
  ])("%s", async (_, files, before, given, refused) => {
    const reasons = await strandedData(clusterWith(files), after(before), after(before, given), true);
    expect(reasons.map((reason) => reason.split(":")[0])).toEqual(refused);
  });
});
