import { describe, expect, test } from "vitest";
import { Outages, RECOVERY_MS } from "./outages.ts";
import { BUDGET_MS, overspending, SPEND_LAG_MS, startAgain, stopDeadline } from "./overspending.ts";
import { Setting } from "./setting.ts";

/** Each span is [from, until], and one with no end is still under way. */
function outagesAt(...spans: number[][]): Outages {
  let nowMs = 0;
  const outages = new Outages(() => nowMs);
  for (const [fromMs = 0, untilMs] of spans) {
    nowMs = fromMs;
    const outage = outages.begin();
    if (untilMs === undefined) continue;
    nowMs = untilMs;
    outage[Symbol.dispose]();
  }
  return outages;
}

describe("a spend limit may be passed", () => {
  const atMs = 100_000;
  const passes = (billedMs: number, outages: Outages): boolean =>
    overspending("box", { askedAtMs: atMs, answeredAtMs: atMs }, billedMs, outages) === undefined;
  const expectMost = (mostMs: number, outages: Outages): void =>
    expect([passes(mostMs, outages), passes(mostMs + 1, outages)]).toEqual([true, false]);

  test("by the lag, and no more", () => expectMost(BUDGET_MS + SPEND_LAG_MS, outagesAt()));

  test("by no more for outages that were over before it was reached, or began after the lag", () =>
    expectMost(BUDGET_MS + SPEND_LAG_MS, outagesAt([0, 1000], [atMs + BUDGET_MS + SPEND_LAG_MS])));

  test("by the lag after the last outage that held up the stop", () =>
    expectMost(
      30_000 + RECOVERY_MS + SPEND_LAG_MS,
      outagesAt([atMs + 3000, atMs + 9000], [atMs + 25_000, atMs + 30_000]),
    ));

  test("for as long as an outage lasts", () => expect(passes(1e9, outagesAt([atMs]))).toBe(true));

  test("by the lag after a slow wake, for a sandbox that stood still", async () => {
    const start = { askedAtMs: 0, answeredAtMs: 100 };
    let nowMs = 5000;
    const wake = async () => {
      nowMs += 30_000;
    };
    await startAgain(start, 1000, wake, () => nowMs);
    expect(start.askedAtMs).toBe(4000);
    expect(stopDeadline(start, outagesAt())).toBe(35_000 + BUDGET_MS + SPEND_LAG_MS);
  });
});

test("a setting must have its last acknowledged value, or one whose answer was lost", async () => {
  const setting = new Setting();
  expect(setting.lost("inherited")).toBeUndefined();
  for (const value of ["first", "second"]) await setting.change(value, async () => {});
  await expect(setting.change("unanswered", () => Promise.reject(new Error("cut")))).rejects.toThrow("cut");
  const found = ["second", "unanswered", "first", undefined];
  expect(found.map((value) => setting.lost(value))).toEqual([undefined, undefined, "second", "second"]);
});
