import { appendFileSync, chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { openStore } from "@kilnbox/object-store";
import { createLogger } from "@kilnbox/telemetry";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openDataFolder } from "../cluster/data-folder.ts";
import { eraseNode } from "../cluster/reclaim.ts";
import { Assets } from "../host/assets.ts";
import { requireGenuine } from "./asset-digests.ts";
import { Bundles } from "./bundles.ts";

const [cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir] = process.env.KILNBOX_TEST_ASSETS.split("\n");
const assets = new Assets({ cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir });
const dir = mkdtempSync("/var/tmp/kilnbox-digests-");
const DAMAGED = { code: "snapshot_damaged" };
let folder;

beforeAll(async () => {
  folder = await openDataFolder(`${dir}/node`, assets, createLogger("node", "silent"));
});
afterAll(async () => {
  await folder[Symbol.asyncDispose]();
  await eraseNode(`${dir}/node`, assets);
  rmSync(dir, { recursive: true });
});

test.each([
  ["toolchain", toolchainDir],
  ["base image", baseImageDir],
])("the %s passes after a trip through the store, and not with a file added", async (_, source) => {
  const [bundles, copy] = [new Bundles(await openStore(`file://${dir}/store`), assets), mkdtempSync(`${dir}/`)];
  await bundles.unpack({ folder: "f", parts: await bundles.pack({ folder: "f" }, source, ".") }, copy);
  const check = () => requireGenuine(folder.host, relative(cacheDir, source), copy);
  await check();
  writeFileSync(`${copy}/added`, "");
  await expect(check()).rejects.toMatchObject(DAMAGED);
  rmSync(copy, { recursive: true });
});

test.each([
  ["altered memory", (copy) => appendFileSync(`${copy}/memory`, "!")],
  ["a file added", (copy) => writeFileSync(`${copy}/added`, "")],
  ["a file missing", (copy) => rmSync(`${copy}/devices`)],
  ["a file that all may write", (copy) => chmodSync(`${copy}/memory`, 0o666)],
])("a template with %s is refused", async (change, alter) => {
  const copy = `${dir}/${change}`;
  mkdirSync(copy);
  const files = ["memory", "devices", "base.qcow2"].map((name) => `${copy}/${name}`);
  for (const path of files) writeFileSync(path, path);
  const name = `template/${(await folder.host.launcher.run([assets.jail, "digest", ...files])).slice(0, 32)}`;
  await requireGenuine(folder.host, name, copy);
  alter(copy);
  await expect(requireGenuine(folder.host, name, copy)).rejects.toMatchObject(DAMAGED);
});
