import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, beforeAll, expect, test } from "vitest";
import { onHost, SCRATCH, TOP } from "./support/host.ts";
import { busybox, ociArchive, startRegistry } from "./support/oci.ts";
import { refusal } from "./support/refusal.ts";
import { FULL } from "./support/scale.ts";
import { cluster, sh } from "./support/shared-cluster.ts";
import { tarOf } from "./support/tar.ts";
import { RUNTIME_TIERS } from "./support/tiers.ts";

const { images } = cluster;
const dir = mkdtempSync(`${SCRATCH}/kilnbox-context-`);
let registry;

beforeAll(async () => {
  registry = await startRegistry(5001);
  await registry.push("tiny:1", ociArchive([busybox()], { Env: ["PATH=/bin"] }));
});
afterAll(async () => {
  rmSync(dir, { recursive: true });
  await registry.stop();
  for (const { name } of await images.list()) await images.delete(name);
  await images.clearCache();
});

const lines = () => [
  `FROM ${registry.access.host}/tiny:1`,
  "ARG WORD",
  "COPY --link . /app",
  "RUN echo $WORD \\",
  "  $(cat /proc/sys/kernel/random/uuid) >/app/made && wget -qO /app/fetched http://a.test/",
  "USER app",
];
let made;

test("a Dockerfile with CRLF and a BOM is built with its context, its arguments and the network; at full scale, its clean twin comes from the cache", async () => {
  mkdirSync(`${dir}/node_modules`);
  for (const name of ["kept", "secret.env", "node_modules/big"]) writeFileSync(`${dir}/${name}`, name);
  const { host, username, password } = registry.access;
  const build = async (name, save) => {
    writeFileSync(`${dir}/Dockerfile`, save(lines()));
    writeFileSync(`${dir}/.dockerignore`, save(["*.env", "node_modules", "Dockerfile", ".dockerignore"]));
    const log = await Object.assign(Object.create(cluster), { env: `KILNBOX_REGISTRY_PASSWORD='${password}'` }).kilnbox(
      `image build ${name} ${dir} --build-arg WORD='a $b' --registry ${host} --username ${username} --insecure`,
    );
    await using box = await cluster.create({ image: name, isolation: "shared" });
    expect(await sh(box, "echo $(id -un) $(ls -A /app) $(head -c 5 /app/fetched)")).toBe("app fetched kept made hello");
    return { log, made: await sh(box, "cat /app/made") };
  };
  const windows = await build("clean", (text) => `\uFEFF${text.join("\r\n")}\r\n`);
  made = windows.made;
  expect(made).toMatch(/^a \$b [0-9a-f-]{36}$/);
  expect([windows.log.includes("STEP 4/5: RUN"), windows.log.includes("Using cache")]).toEqual([true, false]);
  if (!FULL) return;
  const again = await build("again", (text) => `${text.join("\n")}\n`);
  expect([again.made, again.log.includes("Using cache")]).toEqual([made, true]);
}, 300_000);

test("an image shares its parents' layers, runs on every runtime, and is made again from the cache with no build", async () => {
  const context = tarOf([
    ...["a/x/package.json", "a/x/other", "a/y/package.json"].map((path) => ({ path })),
    { path: ".dockerignore", content: "a/y\rnone\r" },
  ]);
  const dockerfile = `FROM kilnbox.local/clean
USER root
COPY --parents a/*/package.json /srv
RUN cd /app && rm kept && mv made moved && rm -r /home && mkdir /home && ln moved /home/twin`;
  const build = async (name, more) => {
    let log = "";
    const image = await images.build({ name, dockerfile, context, onLog: (text) => (log += text), ...more });
    const stored = Number.parseInt(await onHost(`du -sk ${cluster.path(`store/images-2/${image.id}`)}`), 10);
    return { ...image, stored, steps: log.includes("STEP") };
  };
  const [first, again] = [await build("child"), await build("twin")];
  expect([first.stored < 100, first.sizeBytes > 2 ** 20, first.steps]).toEqual([true, true, true]);
  expect([again.id === first.id, again.sizeBytes, again.steps]).toEqual([false, first.sizeBytes, false]);
  const look = "echo $(ls /app /home) $(find /srv -type f) $(stat -c %h /app/moved); cat /home/twin";
  const seen = `/app: fetched moved /home: twin /srv/a/x/package.json 2\n${made}`;
  for (const isolation of RUNTIME_TIERS) {
    await using box = await cluster.create({ image: "twin", isolation });
    expect(await sh(box, look)).toBe(seen);
    await box.pause();
    expect(await sh(box, look)).toBe(seen);
  }
  if (!FULL) return;
  // Each is a layer, until there are too many and the image is saved whole.
  for (let depth = 0; depth < 8; depth++)
    await build("child", { dockerfile: `FROM kilnbox.local/child\nRUN echo ${depth} >>/depths` });
  await using deep = await cluster.create({ image: "child", isolation: "shared" });
  expect(await sh(deep, `${look}; echo $(cat /depths)`)).toBe(`${seen}\n0 1 2 3 4 5 6 7`);
}, 600_000);

test("a Dockerfile's builder can't be a container", async () => {
  await expect(
    images.build({ name: "none", dockerfile: "FROM scratch", builder: { isolation: "shared" } }),
  ).rejects.toThrow(refusal("invalid_request", "microVM"));
});

test.runIf(FULL)("a failing step gives its line and its output, and leaves nothing behind", async () => {
  const dockerfile = `# It starts from an image of our own.
ARG UNUSED=1
FROM kilnbox.local/clean AS first

FROM first
RUN <<END
cat /app/made
END
# This is the one.
RUN echo "no such $(id -un)" >&2 \\
  && exit 3
RUN echo unreached`;
  const pieces = [];
  const error = await images
    .build({ name: "clean", dockerfile, onLog: (text) => pieces.push(text) })
    .catch((thrown) => thrown);
  expect(error).toMatchObject({
    code: "build_failed",
    build: { line: 10 },
    message: expect.stringMatching(/^Line 10 .*\nno such app\n/s),
  });
  expect([pieces.length > 2, pieces.join("").includes(made), pieces.join("").includes("unreached")]).toEqual([
    true,
    true,
    false,
  ]);
  expect([await Sandbox.list(cluster.connection), await cluster.volumes.list()]).toEqual([[], []]);
  await using box = await cluster.create({ image: "clean", isolation: "shared" });
  expect(await sh(box, "cat /app/made")).toBe(made);
});

test.runIf(FULL)("a Dockerfile can start from a built-in image, and keeps its init", async () => {
  await images.build({ name: "mine", dockerfile: "FROM kilnbox.local/docker\nRUN python3 -c 'print(6 * 7)' >/answer" });
  await using box = await cluster.create({ image: "mine" });
  expect(
    await sh(box, "cat /answer /proc/1/comm; docker info --format '{{.Driver}}'; sudo whoami", { user: "user" }),
  ).toBe("42\nsystemd\noverlay2\nroot");
});

test("a build whose command gets SIGTERM, or that runs out of time, ends its builder", async () => {
  const build = { name: "none", dockerfile: "FROM kilnbox.local/clean\nRUN sleep 600", cache: false };
  writeFileSync(`${dir}/Dockerfile`, build.dockerfile);
  const command = spawn(`${TOP}kilnbox`, ["image", "build", "none", dir, "--no-cache", "--data-dir", cluster.dir], {
    stdio: "ignore",
  });
  const exited = once(command, "exit");
  await expect.poll(() => Sandbox.list({ ...cluster.connection, state: "running" })).toHaveLength(1);
  command.kill("SIGTERM");
  expect(await exited).toEqual([125, null]);
  await expect(images.build({ ...build, timeoutMs: 1000 })).rejects.toThrow(refusal("build_failed", "Raise timeoutMs"));
  expect((await images.builds())[1]).toMatchObject({ state: "failed", error: "It was cancelled." });
  await expect.poll(() => Sandbox.list(cluster.connection)).toEqual([]);
});
