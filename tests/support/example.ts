import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { expect } from "vitest";
import { run, SCRATCH, TOP } from "./host.ts";
import { cluster } from "./shared-cluster.ts";

export const env = {
  ...process.env,
  PATH: `${TOP}:${process.env.PATH}`,
  KILNBOX_URL: cluster.url,
  KILNBOX_API_KEY: cluster.apiKey,
  KILNBOX_ADMIN_KEY: cluster.adminKey,
};

/** Takes esbuild's `stdin` or `entryPoints`. In the code, `// => text` says what is logged. */
export async function runExample(source) {
  const cwd = mkdtempSync(`${SCRATCH}/kilnbox-example-`);
  const banner = {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  };
  try {
    await build({
      ...source,
      banner,
      outfile: `${cwd}/example.mjs`,
      bundle: true,
      format: "esm",
      platform: "node",
      target: "node20",
      conditions: ["kilnbox-source"],
    });
    const lines = [
      ...(source.stdin?.contents ?? readFileSync(source.entryPoints[0], "utf8")).matchAll(/\/\/ => (.*)/g),
    ].map(([, line]) => line);
    const { code, stdout, stderr } = await run(["node", "example.mjs"], { env, cwd });
    expect({ code, stderr, lines: stdout.split("\n").filter(Boolean) }).toEqual({ code: 0, stderr: "", lines });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
