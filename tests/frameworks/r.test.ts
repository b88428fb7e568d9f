import { createReadStream } from "node:fs";
import { expect, test } from "vitest";
import { cluster } from "../support/shared-cluster.ts";
import { QUICK_TIER } from "../support/tiers.ts";

test("R keeps state, prints, plots, reports errors, and outlasts a timeout", async () => {
  await using box = await cluster.create({ isolation: QUICK_TIER });
  await box.files.writeArchive("/", createReadStream(`${process.env.KILNBOX_TEST_R_LAYER}/r.tar`));
  const run = (code, options) => box.runCode(code, { language: "r", ...options });
  expect(await run('x <- 21; cat("é\\n"); 1:2\nx * 2')).toMatchObject({
    stdout: "é\n[1] 1 2\n",
    results: [{ main: true, text: "[1] 42" }],
    error: null,
  });
  expect((await run("plot(1:3)")).results).toMatchObject([{ png: expect.stringMatching(/^iVBOR/) }]);
  expect((await run('stop("a \\"b\\"\\n\\\\")')).error).toMatchObject({ name: "simpleError", value: 'a "b"\n\\' });
  expect(await run("while (TRUE) {}", { timeoutMs: 500 })).toMatchObject({ timedOut: true, stateLost: false });
  expect((await run("x")).results).toMatchObject([{ text: "[1] 21" }]);
});
