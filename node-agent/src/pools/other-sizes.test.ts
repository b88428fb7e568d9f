import { expect, test } from "vitest";
import { OtherSizes } from "./other-sizes.ts";

const usual = { isolation: "dedicated", image: "base", cpu: 1, memoryMb: 1024, diskGb: 10 };
const sized = (cpu, more) => ({ ...usual, cpu, ...more });
const MINUTE = 60_000;

function sizes(limit, operators = [{ shape: usual, min: 2, max: 6 }]) {
  const clock = { ms: 0 };
  const chooser = new OtherSizes(limit, () => clock.ms);
  chooser.beside(operators);
  const ask = (...shapes) => {
    for (const shape of shapes) chooser.note(shape);
    return chooser.beside(operators);
  };
  return { clock, chooser, ask };
}

test("a size gets a pool with its second create, within the operator's bound, and loses it after ten quiet minutes", () => {
  const { clock, ask } = sizes(4);
  expect(ask(sized(2))).toEqual([]);
  clock.ms += 10 * MINUTE;
  expect(ask(sized(2))).toEqual([]);
  expect(ask(sized(2))).toEqual([{ shape: sized(2), min: 1, max: 6 }]);
  clock.ms += 9 * MINUTE;
  ask(sized(2));
  clock.ms += 9 * MINUTE;
  expect(ask()).toHaveLength(1);
  clock.ms += MINUTE;
  expect(ask()).toEqual([]);
});

test.each([
  ["another tier", sized(2, { isolation: "shared" })],
  ["another image", sized(2, { image: "desktop" })],
  ["nested virtualization", sized(2, { nestedVirtualization: true })],
  ["a size that the operator has set to nothing", sized(3)],
  ["the operator's own size", usual],
])("%s gets none", (_, shape) => {
  const { ask } = sizes(4, [
    { shape: usual, min: 2, max: 6 },
    { shape: sized(3), min: 0, max: 0 },
  ]);
  expect(ask(shape, shape)).toEqual([]);
});

test("sizes past the limit take no one's place, and all go with the operator's pool", () => {
  const { chooser, ask } = sizes(2);
  const chosen = ask(...[2, 2, 3, 3, 4, 4, 5, 5].map((cpu) => sized(cpu)));
  expect(chosen.map(({ shape }) => shape.cpu)).toEqual([2, 3]);
  const emptied = [
    { shape: usual, min: 2, max: 2 },
    { shape: usual, min: 0, max: 0 },
  ];
  expect(chooser.beside(emptied)).toEqual([]);
  expect(sizes(0).ask(sized(2), sized(2))).toEqual([]);
});
