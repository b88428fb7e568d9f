import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { env } from "./support/example.ts";
import { TOP } from "./support/host.ts";
import { runPython } from "./support/python.ts";

const cwd = `${TOP}sdks/python/tests`;

test.each(readdirSync(cwd).filter((name) => name.startsWith("test_")))("%s", async (file) => {
  const { code, stdout, stderr } = await runPython(["-m", "pytest", "-q", "--tb=short", "-pno:cacheprovider", file], {
    env,
    cwd,
  });
  expect(code, stdout + stderr).toBe(0);
});
