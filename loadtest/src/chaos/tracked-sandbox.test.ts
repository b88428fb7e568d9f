import { expect, test } from "vitest";
import { TrackedSandbox } from "./tracked-sandbox.ts";
import { Trial } from "./trial.ts";

const EIO = "sync: error syncing 'x': Input/output error";

test.each([
  ["container", true, EIO, 0],
  ["container", false, EIO, 1],
  ["container", true, "Permission denied", 1],
  ["microvm", true, EIO, 1],
])(
  "a failed write in a %s, with a full host disk %s, that says %j, is %i problems",
  async (isolation, full, stderr, count) => {
    using trial = new Trial({ nodes: new Set() }, 1, new AbortController().signal);
    if (full) trial.setDiskFull(true);
    const box = {
      id: "s1",
      info: { authority: { isolation } },
      files: { write: async () => {} },
      commands: { run: async () => ({ exitCode: 1, stderr }) },
    };
    const sandbox = new TrackedSandbox(trial, box);
    // One goes through the files API, and the other through a command.
    for (const _ of [1, 2]) await sandbox.attempt(() => sandbox.write());
    expect([trial.problems.size, sandbox.writes.size]).toEqual([count, 1]);
  },
);
