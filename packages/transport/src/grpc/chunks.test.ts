import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CHUNK_BYTES, rechunk } from "./chunks.ts";

test("the bytes stay as they were, and every chunk but the last is whole", async () => {
  const size = fc.oneof(fc.constantFrom(0, 1, CHUNK_BYTES - 1, CHUNK_BYTES), fc.nat(3 * CHUNK_BYTES));
  await fc.assert(
    fc.asyncProperty(fc.array(size, { maxLength: 6 }), async (sizes) => {
      const [pieces, chunks] = [sizes.map((bytes) => randomBytes(bytes)), []];
      for await (const chunk of rechunk(pieces)) chunks.push(chunk);
      const whole = Buffer.concat(pieces);
      expect(Buffer.concat(chunks).equals(whole)).toBe(true);
      expect(chunks).toHaveLength(Math.ceil(whole.length / CHUNK_BYTES));
      expect(chunks.filter(({ length }) => length > CHUNK_BYTES)).toEqual([]);
    }),
    { seed: 1, numRuns: 40 },
  );
});
