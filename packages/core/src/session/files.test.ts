import fc from "fast-check";
import { expect, test } from "vitest";
import { collect, mockSession } from "../../../../tests/support/session.ts";
import { listAllFiles, MAX_LISTED } from "./file-tree.ts";
import { readBytes, readFile, writeFile } from "./files.ts";

const file = { path: "a" };

const nodeWith = (content) => ({
  *readFile({ start = 0, length = content.length }) {
    yield { sizeBytes: content.length, data: Buffer.alloc(0) };
    yield { sizeBytes: 0, data: content.subarray(start).subarray(0, length) };
  },
});

test("a range gives the bytes that it was said to, and one with none of the file's is refused", () =>
  fc.assert(
    fc.asyncProperty(
      fc.uint8Array({ maxLength: 20 }),
      fc.record({ start: fc.integer({ min: -25, max: 25 }), length: fc.integer({ min: 1, max: 25 }) }),
      async (bytes, range) => {
        const content = Buffer.from(bytes);
        let opened;
        const onOpen = (given) => (opened = given);
        const read = collect(readFile(mockSession(nodeWith(content)), file, { range, onOpen }));
        if (content.length === 0 || range.start >= content.length)
          await expect(read).rejects.toMatchObject({ code: "range_not_satisfiable" });
        else expect(Buffer.concat(await read)).toEqual(content.subarray(opened.start, opened.end));
        expect(opened.sizeBytes).toBe(content.length);
      },
    ),
    { seed: 4, numRuns: 300 },
  ));

test("the start of an empty file can be read into memory, but nothing after it", async () => {
  const read = (start) => readBytes(mockSession(nodeWith(Buffer.alloc(0))), file, { start, length: 9 });
  expect(await read(0)).toHaveLength(0);
  await expect(read(1)).rejects.toMatchObject({ code: "range_not_satisfiable" });
});

async function sentFor(content) {
  const sent = [];
  async function record(requests) {
    for await (const { data, ...rest } of requests) sent.push(data?.length ?? Object.keys(rest)[0]);
  }
  await writeFile(mockSession({ writeFile: record }), file, content).catch(({ message }) => sent.push(message));
  return sent;
}

test("a write goes in messages of 256 KiB, and is committed only if all of its content came", async () => {
  async function* cutShort() {
    yield Buffer.alloc(2 ** 18 + 3);
    throw new Error("cut");
  }
  expect(await sentFor([Buffer.alloc(2 ** 18 + 1), Buffer.alloc(2)])).toEqual(["file", 2 ** 18, 3, "commit"]);
  expect(await sentFor(cutShort())).toEqual(["file", 2 ** 18, "cut"]);
});

test.each([0, 2500, MAX_LISTED, MAX_LISTED + 1])(
  "a whole listing of %i entries is in order, or is refused",
  async (count) => {
    async function listFiles({ after = "0", limit }) {
      const [from, to] = [Number(after), Math.min(count, Number(after) + limit)];
      const entries = Array.from({ length: to - from }, (_, n) => from + n);
      return { entries, next: Buffer.from(to < count ? String(to) : "") };
    }
    const listing = listAllFiles(mockSession({ listFiles }), file, 1);
    if (count > MAX_LISTED) await expect(listing).rejects.toMatchObject({ code: "invalid_request" });
    else expect((await listing).filter((entry, index) => entry === index)).toHaveLength(count);
  },
);
