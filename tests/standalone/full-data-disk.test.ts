import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { onHost, quote } from "../support/host.ts";
import { smallDisk } from "../support/small-disk.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 200 });
const SERVICES = ["redis", "nats", "gateway", "controller", "meter"];

test("with the data disk full, keys can be revoked, services restart and spend limits hold; then all recovers", async () => {
  await using disk = await smallDisk(256);
  await using cluster = await Cluster.start("--pool shared=0,dedicated=0,hardened=0 --acceleration emulated");
  // All that the services keep goes on the small disk. What a node does on a full disk has tests of its own.
  await cluster.kilnbox("down");
  await onHost(`cd ${quote(cluster.dir)} && mv database logs nats store ${disk.dir} && ln -s ${disk.dir}/* .`);
  await cluster.up();
  const { admin } = cluster;
  const readiness = () => cluster.api("GET", "/readyz");
  const newKey = () => cluster.api("POST", "/v1/keys", { body: { name: "key" } });
  const pidOf = (service) => readFileSync(`${cluster.dir}/run/${service}.pid`, "utf8");
  await admin.createPlan("default", { rates: { sandboxHour: "3600" } });
  const { json: leaked } = await newKey();
  const box = await cluster.create({ isolation: "shared", diskGb: 1 });
  const cost = async () => Number((await box.usage()).cost);
  await eventually(async () => expect(await cost()).toBeGreaterThan(0));

  await disk.fill();
  expect(await readiness()).toMatchObject({
    status: 503,
    json: { code: "unavailable", detail: expect.stringContaining("full") },
  });
  expect(await newKey()).toMatchObject({ status: 507, json: { code: "host_disk_full" } });
  expect((await cluster.api("DELETE", `/v1/keys/${leaked.id}`)).status).toBe(204);
  expect((await cluster.api("GET", "/v1/sandboxes", { key: leaked.secret })).json.code).toBe("unauthenticated");

  for (const pid of SERVICES.map(pidOf)) process.kill(Number(pid), "SIGKILL");
  const before = await eventually(cost);
  await eventually(async () => expect(await cost()).toBeGreaterThan(before + 1));
  await admin.updateOrganization("default", { maxSpend: "1" });
  await eventually(async () => expect((await box.refresh()).state).toBe("paused"));
  await expect(box.resume()).rejects.toMatchObject({ code: "spend_limit_reached" });
  expect((await box.refresh()).stored).toBe(false);

  await disk.free();
  await eventually(async () => expect((await box.refresh()).stored).toBe(true));
  await eventually(async () => expect((await readiness()).status).toBe(200));
  expect((await newKey()).status).toBe(201);
  const { json: audit } = await cluster.api("GET", "/v1/audit?action=revokeKey");
  expect(audit.items).toMatchObject([{ outcome: "ok" }]);
  // Logs are written again, too.
  await admin.updateOrganization("default", { maxSpend: null });
  const logged = readFileSync(`${cluster.dir}/logs/meter.log`).length;
  await box.resume();
  await admin.updateOrganization("default", { maxSpend: "1" });
  await eventually(() =>
    expect(readFileSync(`${cluster.dir}/logs/meter.log`, "latin1").slice(logged)).toContain(
      "A spend limit was reached",
    ),
  );
});
