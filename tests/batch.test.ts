import { mapSandboxes, Sandbox } from "@kilnbox/sdk";
import { expect, test } from "vitest";
import { onHost } from "./support/host.ts";
import { cluster, sh } from "./support/shared-cluster.ts";

const settingsFor = (run) => ({ ...cluster.connection, isolation: "shared", metadata: { run } });
const list = (run, state) => Sandbox.list({ ...cluster.connection, metadata: { run }, state });

test("a batch waits for its quota, tries again after a crash that it didn't cause, and tells of its progress", async () => {
  await cluster.account.setLimit({ label: "run", value: "batch", maxSandboxes: 2 });
  const [tries, progress] = [[], []];
  async function work(box, number) {
    tries.push(number);
    if (number === 1) throw new Error("its own");
    if (number === 2 && tries.indexOf(2) === tries.length - 1) {
      await onHost(`kill -KILL ${(await cluster.slotOf(box)).pids[0]}`);
      await expect.poll(async () => (await box.refresh()).state).toBe("failed");
    }
    return sh(box, `echo ${number}`);
  }
  const options = { ...settingsFor("batch"), concurrency: 4, onProgress: (each) => progress.push(each) };
  expect(await mapSandboxes([0, 1, 2, 3, 4], work, options)).toMatchObject([
    { ok: true, value: "0", attempts: 1 },
    { ok: false, error: { message: "its own" }, attempts: 1 },
    { ok: true, value: "2", attempts: 2 },
    { value: "3" },
    { value: "4" },
  ]);
  expect([progress.at(-1), await list("batch")]).toEqual([{ done: 5, failed: 1, total: 5 }, []]);
  await cluster.account.deleteLimit({ label: "run", value: "batch" });
});

test("an abort ends a batch and its sandboxes, even if its work doesn't listen", async () => {
  const stop = new AbortController();
  const options = { ...settingsFor("aborted"), concurrency: 3, signal: stop.signal };
  const batch = mapSandboxes(Array(50).keys(), () => new Promise(() => {}), options).catch(({ name }) => name);
  await expect.poll(() => list("aborted", "running")).toHaveLength(3);
  stop.abort();
  expect([await batch, await list("aborted")]).toEqual(["AbortError", []]);
});

test("deleting by label says how many went", async () => {
  await Promise.all([1, 2].map(() => Sandbox.create(settingsFor("counted"))));
  const killAll = () => Sandbox.killAll({ ...cluster.connection, metadata: { run: "counted" } });
  expect([await killAll(), await killAll()]).toEqual([2, 0]);
});
