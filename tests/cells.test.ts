// Cells run the scripts that agents write, and give back what those made. code.test.ts has contexts and their limits.
import { afterAll, beforeAll, expect, test } from "vitest";
import { cluster, sh } from "./support/shared-cluster.ts";
import { QUICK_TIER } from "./support/tiers.ts";

let box;
beforeAll(async () => {
  box = await cluster.create({ isolation: QUICK_TIER, image: "code-interpreter" });
}, 10 * 60_000);
afterAll(() => box.kill());

async function run(code, options) {
  const cell = await box.runCode(code, options);
  expect([cell.error, cell.stderr]).toEqual([null, ""]);
  return { ...cell, value: cell.results.find(({ main }) => main)?.text };
}
const [js, ts] = [{ language: "javascript" }, { language: "typescript" }];

test("JavaScript that ends in an async main() gives its output, its value and its error", async () => {
  const main = (body) => `async function main() { await new Promise((r) => setTimeout(r, 50)); ${body} }\nmain()`;
  expect(await run(main("console.log('late'); return 42"), js)).toMatchObject({ stdout: "late\n", value: "42" });
  expect((await box.runCode(main("null.x"), js)).error).toMatchObject({ name: "TypeError" });
  expect(await box.runCode("new Promise(() => {})", { ...js, timeoutMs: 200 })).toMatchObject({
    timedOut: true,
    stateLost: false,
  });
  expect((await run("if (require.main === module) console.log('main')", js)).stdout).toBe("main\n");
});

test("a cell may be a module, or TypeScript, and its names last", async () => {
  await box.files.write("data.json", '{"n": 2}');
  await run(
    `import fs, { existsSync as has } from "node:fs"
     import * as path from "node:path"; import "node:os";
     export const text = "import a from 'b'"
     export default function one() { return 1 }`,
    js,
  );
  expect((await run("[typeof fs.rm, has('/'), path.sep, text, one(), import.meta.dirname].join()", js)).value).toBe(
    `"function,true,/,import a from 'b',1,/root"`,
  );
  await run(
    `import { join } from "node:path"; import type { Stats } from "node:fs";
    interface Point { x: number }
    enum Colour { Red, Green }
    const point: Point = { x: await Promise.resolve(41) };`,
    ts,
  );
  expect((await run("join('a', String(point.x + (Colour.Green as number)))", ts)).value).toBe("'a/42'");
  expect((await box.runCode("let x: = 1", ts)).error).toMatchObject({
    name: "SyntaxError",
    value: expect.stringContaining("cell.ts:1"),
  });
});

test("Python prints in order with its children, has real streams, and can call asyncio.run", async () => {
  const lines = [
    "import asyncio, subprocess, sys",
    "print('a', end=''); subprocess.run(['printf', 'b']); sys.stdout.buffer.write(b'c')",
    "subprocess.run(['printf', 'd'], stdout=sys.stdout); print('é')",
    "asyncio.run(asyncio.sleep(0, 42))",
  ];
  expect(await run(lines.join("\n"))).toMatchObject({ stdout: "abcdé\n", value: "42" });
  expect((await run("await asyncio.sleep(0, 1)")).value).toBe("1");
});

test("a table keeps each value, and only a table has data", async () => {
  const columns =
    "'b': [b'\\xff'], 'f': [1e-12], 'i': [2**60 + 1], 'n': [float('nan')], 't': pd.to_datetime(['2026-01-02'])";
  const [{ data }] = (await run(`import pandas as pd\npd.DataFrame({${columns}})`)).results;
  expect(data.data).toEqual([["b'\\xff'", 1e-12, "1152921504606846977", null, "2026-01-02T00:00:00.000"]]);
  expect((await run("1 + 1")).results).toEqual([{ main: true, text: "2" }]);
});

test("the image reads spreadsheets and Parquet, has the usual libraries, and draws Chinese", async () => {
  const lines = [
    "import pandas as pd, matplotlib.pyplot as plt, plotly, requests, scipy, seaborn, sklearn",
    "frame = pd.DataFrame({'n': [20, 22]}); frame.to_excel('a.xlsx'); frame.to_parquet('a.parquet')",
    // A character that no font has would be a warning on stderr.
    "plt.title('销售额'); plt.show()",
    "int(pd.read_excel('a.xlsx').n.sum() + pd.read_parquet('a.parquet').n.sum())",
  ];
  expect((await run(lines.join("\n"))).value).toBe("84");
});

test.each([
  [
    "plt.plot([1, 2], [3, 4], label='up'); plt.title('T'); plt.xlabel('Time (s)'); plt.axhline(3)",
    {
      type: "line",
      title: "T",
      x: { label: "Time (s)", unit: "s", scale: "linear" },
      elements: [
        {
          label: "up",
          points: [
            [1, 3],
            [2, 4],
          ],
        },
      ],
    },
  ],
  [
    "pd.Series([5, 6], pd.date_range('2026-01-01', periods=2)).plot()",
    {
      type: "line",
      x: { scale: "datetime" },
      elements: [
        {
          points: [
            ["2026-01-01T00:00:00.000", 5],
            ["2026-01-02T00:00:00.000", 6],
          ],
        },
      ],
    },
  ],
  [
    "plt.scatter(['a', 'b'], [3, 4])",
    {
      type: "scatter",
      elements: [
        {
          points: [
            ["a", 3],
            ["b", 4],
          ],
        },
      ],
    },
  ],
  [
    "plt.barh(['a', 'b'], [3, 4], label='g')",
    {
      type: "bar",
      elements: [
        { label: "a", group: "g", value: 3 },
        { label: "b", group: "g", value: 4 },
      ],
    },
  ],
  [
    "plt.pie([1, 3], labels=['a', 'b'])",
    {
      type: "pie",
      elements: [
        { label: "a", angle: 90 },
        { label: "b", angle: 270 },
      ],
    },
  ],
  [
    "plt.boxplot([[1, 2, 3, 4, 99]], tick_labels=['a'])",
    {
      type: "box",
      elements: [{ label: "a", min: 1, firstQuartile: 2, median: 3, thirdQuartile: 4, max: 4, outliers: [99] }],
    },
  ],
  [
    "_, (a, b) = plt.subplots(2); a.plot([1]); b.imshow([[1]])",
    { type: "multiple", elements: [{ type: "line" }, { type: "unknown" }] },
  ],
])("a chart gives its data beside its picture: %s", async (code, chart) => {
  const { results } = await run(`import pandas as pd, matplotlib.pyplot as plt\n${code}; plt.show()`);
  expect(results).toMatchObject([{ png: expect.stringMatching(/^iVBOR/), chart }]);
});

test("a result comes while its cell still runs", async () => {
  const seen = [];
  const onResult = ({ text }) => seen.push(text) && box.files.write("/tmp/seen", "");
  const code = "import os, time\ndisplay(1)\nwhile not os.path.exists('/tmp/seen'): time.sleep(0.01)\n'x' * 99_999";
  const { results } = await run(code, { onResult });
  expect([seen.length, seen]).toEqual([2, results.map(({ text }) => text)]);
});

test("a cell's timeout counts its wait behind another, which it leaves running", async () => {
  const bash = { language: "bash" };
  const first = box.runCode("until [ -e /tmp/end ]; do sleep 0.05; done; echo whole", bash);
  await expect.poll(() => box.contexts.list()).toContainEqual({ id: "bash", language: "bash", busy: true });
  expect(await box.runCode("touch /tmp/ran", { ...bash, timeoutMs: 200 })).toMatchObject({
    timedOut: true,
    stateLost: false,
    error: { name: "Interrupted", value: expect.stringContaining("waited") },
  });
  await sh(box, "touch /tmp/end");
  expect([(await first).stdout, (await run("ls /tmp/ran 2>&- || :", bash)).stdout]).toEqual(["whole\n", ""]);
});

test("R is refused where the image lacks it", async () => {
  await expect(box.runCode("1", { language: "r" })).rejects.toMatchObject({
    code: "unsupported",
    message: expect.stringContaining("r-base-core"),
  });
});

test("files with the names of Python's own modules don't keep its kernel from starting", async () => {
  for (const name of ["json", "random"]) await box.files.write(`/srv/${name}.py`, "raise SystemExit");
  const { id } = await box.contexts.create({ cwd: "/srv" });
  expect((await run("6 * 7", { contextId: id })).value).toBe("42");
  await box.contexts.delete(id);
});
