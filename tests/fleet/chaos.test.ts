import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { run } from "../support/host.ts";
import { FULL } from "../support/scale.ts";
import { SELF } from "./backends.ts";

async function chaos(...flags) {
  const { code, stdout, stderr } = await run([...SELF, "loadtest", "chaos", "--json", ...flags]);
  expect(stdout, stderr).not.toBe("");
  return { code, ...JSON.parse(stdout)[0] };
}

test.concurrent("a fleet under load gets through one of every fault", { timeout: 600_000 }, async () => {
  const { code, problems, faults, calls, logs } = await chaos("--seed=3");
  expect(problems, JSON.stringify({ faults, logs }, null, 1)).toEqual([]);
  expect([code, calls.answered > 100]).toEqual([0, true]);
  expect([...new Set(faults.map(({ kind }) => kind))].sort()).toEqual([
    ...["PostgreSQL failover", "change during a move", "drain", "failed revert", "failed wake", "full host disk"],
    ...["full sandbox disk", "killed VMM", "killed service", "lost node", "partition"],
  ]);
});

test.runIf(FULL).concurrent("so does one that runs gVisor", async () => {
  const { code, problems, faults, logs } = await chaos("--seed=2", "--runtime=gvisor");
  expect([code, problems], JSON.stringify({ faults, logs }, null, 1)).toEqual([0, []]);
});

test.runIf(FULL).concurrent("without fencing, the checks find a sandbox that runs twice", async () => {
  const { code, problems, logs } = await chaos("--seed=1", "--rounds=0", "--without-fencing");
  expect([code, problems.join()]).toEqual([125, expect.stringContaining("ran twice")]);
  rmSync(dirname(logs), { recursive: true });
});
