import { renameSync } from "node:fs";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { openStore } from "@kilnbox/object-store";
import { Assets } from "../../node-agent/src/host/assets.ts";
import { Bundles } from "../../node-agent/src/storage/bundles.ts";
import { StoredAssets } from "../../node-agent/src/storage/stored-assets.ts";

/** Puts the base image in another cache's part of the store, as a local cluster does at its first pause. */
export async function storeBaseImage(otherCacheDir) {
  const [cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir] = process.env.KILNBOX_TEST_ASSETS.split("\n");
  const store = openStore(pathToFileURL(otherCacheDir).href);
  const bundles = new Bundles(store, new Assets({ cacheDir, toolchainDir, kernelDir, baseImageDir, programsDir }));
  const host = { cache: { dirOf: (name) => join(cacheDir, name) } };
  await new StoredAssets(host, store, bundles).storeOne(relative(cacheDir, baseImageDir));
  renameSync(join(otherCacheDir, "assets-1"), join(otherCacheDir, "stored"));
}
