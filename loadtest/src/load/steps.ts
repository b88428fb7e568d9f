import type { Sandbox } from "@kilnbox/sdk";
import type { Call, Run } from "./run.ts";

class WrongAnswer extends Error {
  readonly code = "wrong_answer";
}

export function check(what: string, answer: string | undefined, wanted: string | RegExp): void {
  if (typeof wanted === "string" ? answer === wanted : wanted.test(answer ?? "")) return;
  throw new WrongAnswer(`${what} gave ${JSON.stringify(answer?.slice(0, 100))}, and not ${wanted}.`);
}

export async function ask(
  box: Sandbox,
  command: string | string[],
  wanted: string | RegExp,
  { signal }: Call,
): Promise<void> {
  const { stdout, stderr, exitCode } = await box.commands.run(command, { signal });
  check(String(command), exitCode === 0 ? stdout.trim() : `exit code ${exitCode}: ${stderr}`, wanted);
}

/** Makes a sandbox and uses it, both timed from when it was due. It goes into `made`, also if that fails. */
export function start(
  run: Run,
  dueMs: number,
  made: Sandbox[],
  use: (box: Sandbox, call: Call) => Promise<void>,
): Promise<Sandbox> {
  const work = async (call: Call): Promise<Sandbox> => {
    const box = await run.time("create", () => run.create(), dueMs);
    made.push(box);
    await use(box, call);
    return box;
  };
  return run.time("ready", work, dueMs);
}

/** Deletes what the work has made only once all of it is over, so that no delete competes with a burst. */
export async function thenDelete(run: Run, work: (made: Sandbox[]) => Promise<unknown>): Promise<void> {
  const made: Sandbox[] = [];
  try {
    await work(made);
  } finally {
    if (!run.options.signal.aborted)
      await run.all(made.map((box) => run.time("delete", ({ signal }) => box.kill({ signal }))));
  }
}

/** For what a scenario prepares: a few at a time, and at least one. */
export async function several<T>(run: Run, make: () => Promise<T>): Promise<T[]> {
  const made: T[] = [];
  for (let left = Math.max(1, run.size); left > 0; left -= 8)
    made.push(...(await run.all(Array.from({ length: Math.min(8, left) }, make))));
  return made;
}
