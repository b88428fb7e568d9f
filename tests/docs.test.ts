import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ERROR_CODES } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { Sandbox } from "@kilnbox/sdk";
import { afterAll, describe, expect, test } from "vitest";
import { env, runExample, runPythonExample } from "./support/example.ts";
import { run, SCRATCH, TOP } from "./support/host.ts";
import { cluster } from "./support/shared-cluster.ts";

// An example is a block marked `ts`, `python` or `console`. In the first two, a comment `=> text` says what a line prints. In the last, what
// follows a `$ ` line is its output. Blocks marked `sh` start or stop clusters, or install; other suites do the same.
// The desktop and agents suites run the examples of their own pages.

const pages = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(TOP, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(TOP, page), "utf8");
const examples = (kind) =>
  pages
    .filter((page) => !["docs/desktop.md", "docs/coding-agents.md"].includes(page))
    .flatMap((page) =>
      [...read(page).matchAll(new RegExp(`^\`\`\`${kind}\n(.*?)^\`\`\``, "gms"))].map(([, code], index) => ({
        page,
        index,
        code,
      })),
    );

const work = mkdtempSync(join(SCRATCH, "kilnbox-docs-"));
afterAll(async () => {
  rmSync(work, { recursive: true });
  expect(await Sandbox.list(cluster.connection), "an example left a sandbox running").toEqual([]);
});

describe("examples", () => {
  test.each(examples("ts"))("$page, TypeScript $index", ({ code }) => {
    writeFileSync(join(work, "example.mts"), code);
    return runExample(join(work, "example.mts"), work);
  });

  test.each(examples("python"))("$page, Python $index", ({ code }) => runPythonExample(code, mkdtempSync(`${work}/`)));

  test.each(examples("console"))("$page, shell $index", async ({ code }) => {
    const lines = code.trimEnd().split("\n");
    const isCommand = (line, index) => line.startsWith("$ ") || lines[index - 1]?.endsWith("\\");
    const script = lines.filter(isCommand).map((line) => line.replace(/^\$ /, ""));
    const { code: exitCode, stdout, stderr } = await run(["bash", "-e", "-c", script.join("\n")], { env, cwd: work });
    expect([exitCode, stdout.trimEnd()], stderr).toEqual([
      0,
      lines.filter((line, index) => !isCommand(line, index)).join("\n"),
    ]);
  });
});

test("every link to a file leads somewhere, and the README lists every page", () => {
  for (const page of pages) {
    const links = [...read(page).matchAll(/\]\(([^)#:]+)(#[^)]*)?\)/g)].map(([, target]) =>
      join(TOP, dirname(page), target),
    );
    expect(
      links.filter((path) => !existsSync(path)),
      page,
    ).toEqual([]);
    if (page !== "README.md") expect(read("README.md")).toContain(`(${page})`);
  }
});

test("the docs have every route, error code and limit", async () => {
  const page = pages.map(read).join("");
  const { paths } = (await cluster.api("GET", "/openapi.json")).json;
  const routes = Object.keys(paths)
    .filter((path) =>
      Object.values(paths[path]).some(({ operationId }) => !/(ByControlUrl|AsAdmin)$/.test(operationId)),
    )
    .map((path) => path.replace(/^\/v1\/sandboxes\/\{id\}(?=\/)/, "…"));
  const names = [...routes, ...Object.keys(ERROR_CODES), ...Object.keys(LIMITS)];
  expect(names.filter((name) => !page.includes(`${name}\``))).toEqual([]);
});
