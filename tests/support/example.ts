import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { run, TOP } from "./host.ts";
import { runPython } from "./python.ts";
import { cluster } from "./shared-cluster.ts";

export const env = {
  ...process.env,
  PATH: `${TOP}:${process.env.PATH}`,
  KILNBOX_URL: cluster.url,
  KILNBOX_API_KEY: cluster.apiKey,
  KILNBOX_ADMIN_KEY: cluster.adminKey,
};

/** In the file, `// => text` says what is logged. */
export async function runExample(file, cwd) {
  const lines = [...readFileSync(file, "utf8").matchAll(/\/\/ => (.*)/g)].map(([, line]) => line);
  const { code, stdout, stderr } = await run([`${TOP}infra/tsx/run.sh`, file], { env, cwd });
  expect({ code, stderr, lines: stdout.split("\n").filter(Boolean) }).toEqual({ code: 0, stderr: "", lines });
}

/** In the code, `# => text` says what is printed. */
export async function runPythonExample(code, cwd) {
  const lines = [...code.matchAll(/# => (.*)/g)].map(([, line]) => line);
  const { stdout, stderr } = await runPython(["-c", code], { env, cwd });
  expect({ stderr, lines: stdout.split("\n").filter(Boolean) }).toEqual({ stderr: "", lines });
}
