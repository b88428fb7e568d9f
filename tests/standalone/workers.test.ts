import { Sandbox } from "@kilnbox/sdk";
import { jetstreamManager } from "@nats-io/jetstream";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { eventsOf } from "../support/events.ts";
import { onHost } from "../support/host.ts";
import { busybox, ociArchive } from "../support/oci.ts";
import { sh } from "../support/shell.ts";

let cluster;
beforeAll(async () => {
  cluster = await Cluster.start("--pool shared=0,dedicated=0,hardened=0");
});
afterAll(() => cluster.purge());

const uploads = (rest) => cluster.path(`store/uploads-1/*/${rest}`);
const buildersOf = ({ id }, state) => Sandbox.list({ ...cluster.connection, state, metadata: { "kilnbox.build": id } });

/**
 * Begins an import, which stops part way with its builder running: the worker finds a pipe where it reads how many parts the
 * upload has. `whileQueued` runs before the worker hears of the build.
 */
async function beginHeldBuild(name, whileQueued) {
  const registries = [{ host: "a.test", username: "robot", password: "canary-password" }];
  const build = (await cluster.api("POST", "/v1/builds", { body: { name, upload: true, registries } })).json;
  await cluster.freeze("worker");
  try {
    const { status } = await cluster.api("PUT", `/v1/builds/${build.id}/upload`, { body: ociArchive([busybox()]) });
    expect(status).toBe(204);
    await onHost(`cd ${uploads(`${build.id}/main`)} && mv parts real && mkfifo parts`);
    await whileQueued?.(build);
  } finally {
    await cluster.kill("worker", "CONT");
  }
  await expect.poll(() => buildersOf(build, "running")).toHaveLength(1);
  return build;
}

/** Gives the build's log once it has succeeded, and has left only its image. */
async function expectSuccess(build) {
  let log = "";
  const ended = await cluster.images.followBuild(build.id, { onLog: (text) => (log += text) });
  expect(ended, log).toMatchObject({ state: "succeeded" });
  expect((await cluster.images.list()).filter(({ name }) => name === build.name)).toMatchObject([
    { id: ended.imageId },
  ]);
  await expect.poll(() => buildersOf(build)).toEqual([]);
  await expect.poll(() => onHost(`ls -d ${uploads(build.id)} 2>/dev/null; true`)).toBe("");
  return log;
}

test("a build that NATS has lost is queued again, and goes on in the same builder across a gateway's kill", async () => {
  const build = await beginHeldBuild("first", () => cluster.kill("nats"));
  const [builder] = await buildersOf(build);
  await cluster.kill("gateway");
  await onHost(`cd ${uploads(`${build.id}/main`)} && cat real >parts`);
  await expect.poll(async () => (await cluster.api("GET", `/v1/builds/${build.id}`)).json.state).not.toBe("building");
  expect((await expectSuccess(build)).match(/Starting a builder/g)).toHaveLength(1);
  expect((await buildersOf(build, "killed")).map(({ id }) => id)).toEqual([builder.id]);
});

test("a build runs again after its worker's kill, once its first builder has been deleted", async () => {
  const build = await beginHeldBuild("second", async ({ id }) => {
    const nats = await cluster.connectNats();
    const { streams } = await jetstreamManager(nats);
    const queued = () => streams.getMessage("KILNBOX_BUILDS_1", { last_by_subj: `kilnbox.v1.build.${id}` });
    await expect.poll(async () => (await queued())?.string()).toBe("");
    await nats.close();
  });
  const [first] = await buildersOf(build);
  await cluster.kill("worker");
  await onHost(`cd ${uploads(`${build.id}/main`)} && mv real parts`);
  expect(await expectSuccess(build)).toMatch(/\(attempt 2 of 5\)\nStarting a builder\n.*Saving the image/s);

  // The two builders never ran at the same time, so no second of the build is billed twice.
  const [second, ...others] = (await buildersOf(build, "killed")).filter(({ id }) => id !== first.id);
  await expect.poll(async () => (await eventsOf(cluster, second)).at(-1)?.type).toBe("sandbox.killed");
  const [firstEnd, secondStart] = [(await eventsOf(cluster, first)).at(-1), (await eventsOf(cluster, second))[0]];
  expect([others, firstEnd.type, firstEnd.at <= secondStart.at]).toEqual([[], "sandbox.killed", true]);
  await using box = await cluster.create({ image: "second", isolation: "shared" });
  expect(await sh(box, "echo built")).toBe("built");
});
