import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { retryRefusedWrites } from "./refused-writes.ts";

const RUNTIME = { capabilities: { waitsForSpace: true } };

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A guest that answers each check only when the test says so. */
function slowGuest() {
  const answers = [];
  return {
    answers,
    handle: { checkDisk: () => new Promise((answer) => answers.push(answer)), resume: vi.fn(async () => {}) },
  };
}

test("a VMM that is slow to answer is asked nothing more until it has", async () => {
  const { answers, handle } = slowGuest();
  using _retrying = retryRefusedWrites(RUNTIME, handle);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(answers).toHaveLength(1);
  answers[0]("waiting");
  await vi.advanceTimersByTimeAsync(60_000);
  expect([answers.length, handle.resume.mock.calls.length]).toEqual([2, 1]);
});

test("an answer that comes too late doesn't set the guest running, and is the last", async () => {
  const { answers, handle } = slowGuest();
  {
    using _retrying = retryRefusedWrites(RUNTIME, handle);
    await vi.advanceTimersByTimeAsync(1000);
  }
  answers[0]("waiting");
  await vi.advanceTimersByTimeAsync(60_000);
  expect([answers.length, handle.resume.mock.calls.length]).toEqual([1, 0]);
});
