import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { build, defaultClientConditions } from "vite";
import { apiPage } from "./api-page.mjs";

/** Builds the web console and the API's reference, with a compressed copy of each asset for the gateway to serve. */
export async function buildConsole(outDir) {
  await build({
    root: "apps/console",
    base: "/console/",
    configFile: false,
    logLevel: "error",
    resolve: { conditions: ["kilnbox-source", ...defaultClientConditions] },
    build: { outDir: resolve(outDir), license: { fileName: "assets/licenses.txt" }, reportCompressedSize: false },
  });
  writeFileSync(join(outDir, "api.html"), apiPage());
  const assets = join(outDir, "assets");
  for (const name of readdirSync(assets))
    writeFileSync(join(assets, `${name}.gz`), gzipSync(readFileSync(join(assets, name))));
}
