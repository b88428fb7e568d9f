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
// The desktop and agents suites run the examples that need their images.

const pages = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(TOP, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(TOP, page), "utf8");
const examples = (kind) =>
  pages
    .filter((page) => !["docs/desktop.md", "docs/coding-agents.md", "docs/tutorial.md"].includes(page))
    .flatMap((page) =>
      [...read(page).matchAll(new RegExp(`^\`\`\`${kind}\n(.*?)^\`\`\``, "gms"))].map(([, code], index) => ({
        page,
        index,
        code,
      })),
    )
    .filter(({ code }) => !code.includes('image: "browser"'));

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

  async function runShell(code) {
    const lines = code.trimEnd().split("\n");
    const isCommand = (line, index) => line.startsWith("$ ") || lines[index - 1]?.endsWith("\\");
    const script = lines.filter(isCommand).map((line) => line.replace(/^\$ /, ""));
    const options = { env: { ...env, HOME: work }, cwd: work };
    const { code: exitCode, stdout, stderr } = await run(["bash", "-e", "-c", script.join("\n")], options);
    expect([exitCode, stdout.trimEnd()], stderr).toEqual([
      0,
      lines.filter((line, index) => !isCommand(line, index)).join("\n"),
    ]);
  }

  test.each(examples("console"))("$page, shell $index", ({ code }) => runShell(code));

  test("the tutorial, in one shell", () =>
    runShell([...read("docs/tutorial.md").matchAll(/^```console\n(.*?)^```/gms)].map(([, code]) => code).join("")));
});

test("every link leads to a file and to its heading, and the README lists every page", () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, text]) =>
      text
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const page of pages) {
    const broken = [...read(page).matchAll(/\]\(([^)#: ]*)(?:#([^)]*))?\)/g)].filter(([, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(join(TOP, target)) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect
      .soft(
        broken.map(([link]) => link),
        page,
      )
      .toEqual([]);
    if (page !== "README.md") expect(read("README.md")).toContain(`(${page})`);
  }
});

test("the docs have every error code and limit, and the gateway serves the reference with every route", async () => {
  const page = pages.map(read).join("");
  expect([...Object.keys(ERROR_CODES), ...Object.keys(LIMITS)].filter((name) => !page.includes(`${name}\``))).toEqual(
    [],
  );
  const [{ paths }, { text }] = [(await cluster.api("GET", "/openapi.json")).json, await cluster.api("GET", "/docs")];
  const isOwn = (path) =>
    Object.values(paths[path]).some(({ operationId }) => !/(ByControlUrl|AsAdmin)$/.test(operationId));
  expect(Object.keys(paths).filter((path) => isOwn(path) && !text.includes(` ${path}</code>`))).toEqual([]);
});
