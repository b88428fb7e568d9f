import fc from "fast-check";
import { expect, test } from "vitest";
import { layersToKeep, TIDY_LAYERS } from "./merge-plan.ts";

const DISK = 1e9;

test("however layers pile up, the chain stays short and within twice the disk", () => {
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 1000 }), fc.integer({ min: 1, max: DISK })), {
    maxLength: 200,
    size: "max",
  });
  const property = fc.property(sizes, (written) => {
    const sealed = [];
    let head = 0;
    for (const size of written) {
      sealed.push(Math.min(DISK, head + size));
      head = sealed.splice(layersToKeep(sealed, DISK)).reduce((sum, each) => sum + each, 0);
      expect(sealed.length).toBeLessThanOrEqual(TIDY_LAYERS);
      expect(sealed.reduce((sum, each) => sum + each, 0)).toBeLessThanOrEqual(2 * DISK);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("a large layer under small ones is not copied", () => {
  expect(layersToKeep([5e8, ...Array(TIDY_LAYERS).fill(1000)], DISK)).toBe(1);
});
