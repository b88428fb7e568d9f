import { LIMITS } from "@kilnbox/model";
import fc from "fast-check";
import { expect, test } from "vitest";
import { refusal } from "../../../tests/support/refusal.ts";
import { checkJsonLimits } from "./json-limits.ts";

const check = (value) => () => checkJsonLimits(Buffer.from(JSON.stringify(value)));

test("entries are counted exactly, whatever the strings beside them hold", () => {
  const tricky = fc.string({ unit: fc.constantFrom('"', "\\", ",", ":", "[", "]", "{", "}", "é") });
  const property = fc.property(
    fc.oneof(tricky, fc.dictionary(tricky, tricky), fc.jsonValue({ maxDepth: 3 })),
    fc.nat(1),
    (item, extra) => {
      const list = [item, ...Array(LIMITS.maxJsonEntries - 2 + extra).fill(0), item];
      if (extra)
        expect(check({ before: item, list })).toThrow(refusal("invalid_request", 'The field "list" has more than'));
      else check({ before: item, list })();
    },
  );
  fc.assert(property, { seed: 3, numRuns: 200 });
});

test("depth and the number of values in all are limited too", () => {
  const nested = (depth) => (depth === 0 ? 0 : [nested(depth - 1)]);
  check(nested(LIMITS.maxJsonDepth))();
  expect(check(nested(LIMITS.maxJsonDepth + 1))).toThrow(refusal("invalid_request", "levels deep"));
  expect(check(Array(100).fill(Array(1000).fill(0)))).toThrow(
    refusal("invalid_request", `${LIMITS.maxJsonValues} values`),
  );
});
