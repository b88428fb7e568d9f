import { hash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { refusal } from "../../../tests/support/refusal.ts";
import { decrypt, encrypt, getPart, newDataKey, putPart } from "./index.ts";

test("an object opens only whole, with its key and for its purpose", () =>
  fc.assert(
    fc.asyncProperty(fc.uint8Array({ maxLength: 200 }), fc.nat(), async (bytes, at) => {
      const key = newDataKey();
      const sealed = await encrypt(key, bytes, "a");
      expect(await decrypt(key, sealed, "a")).toEqual(Buffer.from(bytes));
      const altered = Buffer.from(sealed);
      altered[at % sealed.length] ^= 1;
      const cut = sealed.subarray(0, at % sealed.length);
      for (const wrong of [
        [key, altered, "a"],
        [key, cut, "a"],
        [key, sealed, "b"],
        [newDataKey(), sealed, "a"],
      ])
        expect(await decrypt(...wrong)).toBeUndefined();
    }),
    { seed: 20_261_231, numRuns: 50 },
  ));

test("a part can't be replaced, even by a holder of its key, or by one that isn't encrypted", async () => {
  const objects = new Map();
  const store = { put: async (name, data) => objects.set(name, data), get: async (name) => objects.get(name) };
  const [where, content] = [{ folder: "f", key: newDataKey() }, Buffer.from("a tenant's memory")];
  const name = await putPart(store, where, content);
  expect([await getPart(store, where, name), objects.get(`f/${name}`).includes(content)]).toEqual([content, false]);
  objects.set(`f/${name}`, await encrypt(where.key, content, "part"));
  objects.set(`f/${hash("sha256", content)}`, content);
  for (const part of [name, hash("sha256", content), "missing"])
    await expect(getPart(store, where, part)).rejects.toThrow(refusal("snapshot_damaged"));
});
