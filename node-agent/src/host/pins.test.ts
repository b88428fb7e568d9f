import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { MAX_IDLE, MAX_UNPINNED, Pins, TRANSIENT } from "./pins.ts";

const WEEK_MS = 7 * 24 * 3_600_000;
const [A, B, C] = ["a", "b", "c"].map((letter) => letter.repeat(32));
let cache;
let nowMs;
const node = (id) => new Pins(cache, id, () => nowMs);
const needing =
  (...names) =>
  async () =>
    names;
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
  await running.collect(needing(`template/${B}`));
  expect(left()).toEqual([A, B, C, "making-key"]);
  nowMs += WEEK_MS + 1000;
  await running.collect(needing(`template/${B}`));
  expect(left()).toEqual([A, B, "making-key"]);
  expect(await running.pin(C)).toBe(false);

  await node("stopped").releaseAll();
  nowMs += WEEK_MS + 1000;
  await running.collect(needing(B));
  expect(left()).toEqual([B, "making-key"]);
});

test("a template that is pinned while another node collects is either kept or reported gone", async () => {
  nowMs += 2 * WEEK_MS;
  const user = node("user");
  const [first, , ...rest] = await Promise.all([
    user.pin(A),
    node("other").collect(needing()),
    user.pin(B),
    user.pin(C),
  ]);
  await user.collect(needing());
  expect([A, B, C].map((name) => left().includes(name))).toEqual([first, ...rest]);
});

test("however many templates a tenant causes, only those in use and the last used stay", async () => {
  const pins = node("node");
  const digests = Array.from({ length: MAX_IDLE + MAX_UNPINNED + 10 }, (_, n) => String(n).padStart(32, "0"));
  mkdirSync(join(cache, "refs"));
  using _starting = pins.hold([digests[1]]);
  for (const digest of digests) {
    nowMs += 1000;
    mkdirSync(join(cache, "template", digest));
    symlinkSync(`../template/${digest}`, join(cache, "refs", `template-${digest}`));
    await pins.pin(digest);
    await pins.collect(needing(digests[0]));
  }
  const kept = [...digests.slice(0, 2), ...digests.slice(-MAX_IDLE - MAX_UNPINNED)];
  expect(left()).toEqual([...kept, "making-key"]);
  expect(readdirSync(join(cache, "refs"))).toEqual(kept.map((digest) => `template-${digest}`));
  await pins.collect(needing(digests[0]), { keepIdle: false });
  expect(left()).toEqual([...digests.slice(0, 2), "making-key"]);
});

test("what is used while a collection looks around stays, and an organization's own goes with its node", async () => {
  const pins = node("node");
  writeFileSync(join(cache, "template", A, TRANSIENT), "");
  mkdirSync(join(cache, "image", C), { recursive: true });
  await Promise.all([pins.pin(A), pins.pin(B), pins.pin(`image/${C}`)]);
  await pins.collect(async () => (await pins.pin(A)) && [`image/${C}`], { keepIdle: false });
  expect(left()).toEqual([A, C, "making-key"]);
  await pins.releaseAll();
  expect([left(), readdirSync(join(cache, "image"))]).toEqual([[C, "making-key"], []]);
});

test("the layers of an image stay for as long as the image does", async () => {
  for (const digest of [A, B, C]) mkdirSync(join(cache, "image", digest), { recursive: true });
  const layered = { format: 2, user: "root", env: {}, layers: [`image/${A}`, `image/${C}`] };
  writeFileSync(join(cache, "image", C, "image.json"), JSON.stringify(layered));
  const pins = node("one");
  await pins.pin(`image/${C}`);
  await pins.collect(needing(C), { keepIdle: false });
  expect(readdirSync(join(cache, "image"))).toEqual([A, C]);
  await pins.collect(needing(), { keepIdle: false });
  expect(readdirSync(join(cache, "image"))).toEqual([]);
});
