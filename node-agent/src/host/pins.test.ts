import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { Pins } from "./pins.ts";

const WEEK_MS = 7 * 24 * 3_600_000;
const [A, B, C] = ["a", "b", "c"].map((letter) => letter.repeat(32));
let cache;
let nowMs;
const node = (id) => new Pins(cache, id, () => nowMs);
const left = () => readdirSync(join(cache, "template"));

beforeEach(() => {
  cache = mkdtempSync(join(tmpdir(), "kilnbox-pins-"));
  for (const name of [A, B, C, "making-key"]) mkdirSync(join(cache, "template", name), { recursive: true });
  nowMs = Date.now();
});
afterEach(() => rmSync(cache, { recursive: true }));

test("a template goes only when no node, running or not, has wanted it for a week", async () => {
  const running = node("running");
  await Promise.all([node("stopped").pin(A), running.pin(B), running.pin(C)]);
  nowMs += 2 * WEEK_MS;
  await running.collect([`template/${B}`]);
  expect(left()).toEqual([A, B, C, "making-key"]);
  nowMs += WEEK_MS + 1000;
  await running.collect([`template/${B}`]);
  expect(left()).toEqual([A, B, "making-key"]);
  expect(await running.pin(C)).toBe(false);

  await node("stopped").releaseAll();
  nowMs += WEEK_MS + 1000;
  await running.collect([B]);
  expect(left()).toEqual([B, "making-key"]);
});

test("a template that is pinned while another node collects is either kept or reported gone", async () => {
  nowMs += 2 * WEEK_MS;
  const user = node("user");
  const [first, , ...rest] = await Promise.all([user.pin(A), node("other").collect([]), user.pin(B), user.pin(C)]);
  await user.collect([]);
  expect([A, B, C].map((name) => left().includes(name))).toEqual([first, ...rest]);
});
