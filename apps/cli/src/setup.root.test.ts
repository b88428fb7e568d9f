import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { prepareStoreFolder } from "./store-folder.ts";

const TOP = fileURLToPath(new URL("../../..", import.meta.url));

function scratch(parent = "/var/tmp") {
  const dir = mkdtempSync(`${parent}/kilnbox-setup-`);
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

const provide = (top, what, env) =>
  new Promise((done) =>
    execFile(
      `${top}/infra/setup/provide`,
      [what],
      { env: { PATH: process.env.PATH, ...env } },
      (error, stdout, stderr) => done({ code: error?.code ?? 0, lines: stdout.trim().split("\n"), stderr }),
    ),
  );

test.each([
  [{}, ["/debian-security/dists/trixie-security", "/debian/dists/trixie"]],
  [{ hasSibling: true }, ["/debian-security/dists/trixie-security", "/debian/dists/trixie"]],
  [{ security: "/elsewhere" }, ["/debian/dists/trixie", "/elsewhere/dists/trixie-security"]],
  [{ security: "none" }, ["/debian/dists/trixie"]],
])("with a mirror and %j, set-up asks for %j", async ({ security, hasSibling }, suites) => {
  const asked = new Set();
  const server = createServer((request, response) => {
    asked.add(request.url.replace(/\/[^/]*$/, ""));
    response.writeHead(hasSibling && request.url.includes("-security/") ? 200 : 404).end("index");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const [origin, dir] = [`http://127.0.0.1:${server.address().port}`, scratch()];
  const { code, stderr } = await provide(TOP, "assets", {
    KILNBOX_CACHE_DIR: dir,
    TMPDIR: dir,
    KILNBOX_DEBIAN_MIRROR: `${origin}/debian/`,
    KILNBOX_DEBIAN_SECURITY_MIRROR: security?.replace(/^\//, `${origin}/`),
  });
  expect([code, [...asked].sort()]).toEqual([125, suites]);
  expect(stderr.includes("set KILNBOX_DEBIAN_SECURITY_MIRROR")).toBe(security !== "none");
  expect(stderr.includes("goes without security updates")).toBe(!security && !hasSibling);
});

test("assets of two kinds are made at once, and each only once", async () => {
  const top = scratch();
  cpSync(`${TOP}infra/setup`, `${top}/infra/setup`, { recursive: true });
  mkdirSync(`${top}/infra/recipes`);
  // Each finishes only once the other has begun.
  for (const [name, other] of [
    ["postgres", "base-image"],
    ["base-image", "postgres"],
    ["builder", "postgres"],
  ])
    writeFileSync(
      `${top}/infra/recipes/${name}.sh`,
      `make_${name.replace("-", "_")}() { echo >>"$top/${name}"; timeout 60 sh -c "until [ -e $top/${other} ]; do sleep 0.05; done"; }`,
    );
  const env = { KILNBOX_CACHE_DIR: `${top}/cache`, TMPDIR: top };
  const results = await Promise.all(["postgres", "builder", "postgres"].map((what) => provide(top, what, env)));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(readFileSync(`${top}/postgres`, "utf8")).toBe("\n");
});

test("an update makes again what has been used, keeps the old folders, and loses nothing if it fails", async () => {
  // The real recipes take minutes, so these copy one file, which stands for Debian's archive.
  const top = scratch();
  cpSync(`${TOP}infra/setup`, `${top}/infra/setup`, { recursive: true });
  for (const dir of ["infra/recipes", "node-agent/guest", "node-agent/jail"])
    mkdirSync(`${top}/${dir}`, { recursive: true });
  for (const name of ["go.mod", "go.sum"]) writeFileSync(`${top}/node-agent/${name}`, "");
  for (const name of ["runtime", "kernel", "base-image", "programs", "builder", "docker"])
    writeFileSync(
      `${top}/infra/recipes/${name}.sh`,
      `make_${name.replace("-", "_")}() { cp "$top/archive" "$1/release"; }`,
    );
  // Locks are held longer, so that steps that run side by side meet at any that they share.
  writeFileSync(`${top}/flock`, '#!/bin/sh\n/usr/bin/flock "$@" && sleep 0.1', { mode: 0o755 });
  const PATH = `${top}:${process.env.PATH}`;
  const env = { KILNBOX_CACHE_DIR: `${top}/cache`, TMPDIR: top, GOROOT: process.env.GOROOT, PATH };
  const folders = async () => [
    ...(await provide(top, "assets", env)).lines.slice(1),
    ...(await provide(top, "builder", env)).lines,
  ];
  const versions = (dirs) => dirs.map((dir) => readFileSync(`${dir}/release`, "utf8")).join("");

  writeFileSync(`${top}/archive`, "1");
  const old = await folders();
  rmSync(`${top}/archive`);
  expect((await provide(top, "updates", env)).code).toBe(125);
  writeFileSync(`${top}/archive`, "2");
  expect(await folders()).toEqual(old);

  const { code, stderr } = await provide(top, "updates", env);
  expect([code, stderr.match(/done in/g).length], stderr).toEqual([0, 5]);
  expect([versions(old), versions(await folders())]).toEqual(["11111", "22222"]);
});

describe("the folder of a file:/// store", () => {
  const NOBODY = 65_534;

  test("is made for the services' user, and one with someone's files is left alone", async () => {
    const dir = scratch("/var/cache");
    for (const _ of [1, 2]) await prepareStoreFolder(`file://${dir}/a%20store`, "nobody");
    expect(statSync(`${dir}/a store`)).toMatchObject({ uid: NOBODY, mode: 0o40700 });
    await expect(prepareStoreFolder(`file://${dir}`, "nobody")).rejects.toThrow(`chown -R nobody: ${dir}`);
    expect(statSync(dir).uid).toBe(0);
  });

  test("can't be where each service would see a folder of its own", async () => {
    await expect(prepareStoreFolder(`file://${scratch()}/store`, "nobody")).rejects.toThrow("can't share a store");
  });
});
