import { hash, randomBytes } from "node:crypto";
import { appendFileSync, linkSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { openStore } from "@kilnbox/object-store";
import { afterAll, expect, test } from "vitest";
import { Assets } from "../host/assets.ts";
import { Bundles } from "./bundles.ts";

const [cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir] = process.env.KILNBOX_TEST_ASSETS.split("\n");
const assets = new Assets({ cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir });
const top = mkdtempSync("/var/tmp/kilnbox-bundles-");
const bundles = new Bundles(await openStore(`file://${top}/store`), assets);
// Long enough that tar is still reading it when the first part is stored.
const content = randomBytes(40 * 2 ** 20);

afterAll(() => rmSync(top, { recursive: true }));

/** Packs a layer, and calls `meanwhile` with its path after each part. */
async function packWhile(meanwhile) {
  const dir = mkdtempSync(`${top}/`);
  writeFileSync(`${dir}/layer`, content);
  return bundles.pack({ folder: "f" }, dir, "layer", undefined, () => meanwhile(`${dir}/layer`));
}

test("a layer is stored whole while a fork links to it and a delete unlinks it", async () => {
  const parts = await packWhile((path) => {
    linkSync(path, `${path}.fork`);
    rmSync(`${path}.fork`);
  });
  await bundles.unpack({ folder: "f", parts }, top, "copy");
  expect(hash("sha256", readFileSync(`${top}/copy`))).toBe(hash("sha256", content));
});

test("a layer that is written to while it is being stored is refused", async () => {
  await expect(packWhile((path) => appendFileSync(path, "!"))).rejects.toThrow("file changed as we read it");
});
