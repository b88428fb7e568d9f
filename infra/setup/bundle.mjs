// Bundles the CLI, every service and the console into dist/, which is all of the JavaScript that an installed package needs.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildConsole } from "./console-bundle.mjs";
import { bundleScript } from "./script-bundle.mjs";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
const next = "dist.next";
rmSync(next, { recursive: true, force: true });
mkdirSync(next, { recursive: true });
// Dated before the sources are read, so that an edit made meanwhile isn't missed.
writeFileSync(`${next}/stamp`, "");

/** Imports that end in ?raw give the file's text, as they do under vitest. */
const rawText = {
  name: "raw-text",
  setup(bundler) {
    bundler.onLoad({ filter: /\.(sh|py|cjs|lua|R|html)$/ }, ({ path, suffix }) =>
      suffix === "?raw" ? { contents: readFileSync(path), loader: "text" } : undefined,
    );
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path, suffix }) =>
      /^\?(browser|node)$/.test(suffix)
        ? { contents: await bundleScript(path, suffix.slice(1)), loader: "text" }
        : undefined,
    );
  },
};

await build({
  entryPoints: ["apps/cli/src/main.ts"],
  absWorkingDir: process.cwd(),
  outdir: next,
  bundle: true,
  // The CLI as a client then loads none of the services' code.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  conditions: ["kilnbox-source"],
  // The last two are native parts of ssh2, which it does without.
  external: ["libsql", "cpu-features", "*.node"],
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  plugins: [rawText],
  logLevel: "warning",
});
await buildConsole(`${next}/console`);
rmSync("dist", { recursive: true, force: true });
renameSync(next, "dist");
