import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { canServe, Isolation } from "@kilnbox/model";
import { describe, expect, test } from "vitest";
import { DEFAULT_RUNTIMES, InProcessNode } from "../../../tests/support/in-process-node.ts";
import { capabilitiesOf } from "../runtimes/registry.ts";
import { pause } from "./pause.ts";
import { NO_SPACE, suspend } from "./suspend.ts";

describe.each(DEFAULT_RUNTIMES)("on a runtime like %s, the next agent", (runtime) => {
  const { savesMemory } = capabilitiesOf(runtime);
  const isolation = Isolation.options.find((tier) => canServe(runtime, tier));

  async function marked(node, { paused } = {}) {
    const spec = await node.create({ isolation, runtime });
    await node.mark(spec, "kept");
    if (paused) await node.change(spec, (box) => pause(box, { memory: true }));
    return spec;
  }

  test("fails a sandbox whose guest died meanwhile, and keeps all that a paused one had saved", async () => {
    await using node = await InProcessNode.start();
    const [running, paused] = [await marked(node), await marked(node, { paused: true })];
    await node.killAgent();
    for (const guest of node.guests.values()) guest.kill();
    await node.startAgent();
    expect(node.announced).toContainEqual(expect.objectContaining({ id: running.id, state: "failed" }));
    expect((await node.sandboxes.get(paused)).status).toMatchObject({
      state: "paused",
      frozen: false,
      memory: savesMemory,
    });
    expect(await node.marksOf(paused)).toEqual({ disk: "kept", memory: savesMemory ? "kept" : undefined });
    expect(node.guests.size).toBe(1);
  });

  test("suspends a guest that it can't reach, bills nothing for it, and lets it carry on once it can", async () => {
    await using node = await InProcessNode.start();
    const spec = await marked(node);
    await node.restart({ kind: "fail", match: "guest.connect", always: true });
    const sandbox = await node.sandboxes.get(spec);
    expect(sandbox.status).toMatchObject({
      state: "paused",
      frozen: true,
      reason: expect.stringContaining("can't control"),
    });
    expect([[...node.guests.values()][0].stopped, node.services.usage.outbox.open.size]).toEqual([true, 0]);
    void node.steps.plan(undefined);
    expect(await node.marksOf(spec)).toEqual({ disk: "kept", memory: "kept" });
  });

  test("doesn't tell of a start twice, though the last agent couldn't record that it had suspended the sandbox", async () => {
    await using node = await InProcessNode.start();
    const spec = await marked(node);
    void node.steps.plan({ kind: "fail", match: "sandboxes.write", always: true });
    await node.change(spec, (box) => suspend(box, NO_SPACE));
    await node.restart();
    const starts = node.services.usage.outbox.pending.filter(({ event }) => event?.type === "sandbox.created");
    expect(new Set(starts.map(({ event }) => event.id)).size).toBe(1);
  });

  test("leaves the saved state of a record that is torn, and refuses a record of a later format", async () => {
    await using node = await InProcessNode.start();
    const spec = await marked(node, { paused: true });
    const { dir } = node.services.journal;
    const [path, saved] = [join(dir, "sandboxes", `${spec.id}.json`), join(dir, "generations", `${spec.id}.1`)];
    const whole = readFileSync(path, "utf8");
    writeFileSync(path, "");
    await node.restart();
    expect([node.sandboxes.all(), existsSync(saved)]).toEqual([[], true]);
    writeFileSync(path, whole.replace('"format":1', '"format":2'));
    await expect(node.services.journal.sandboxes.load()).rejects.toThrow("newer Kilnbox");
  });

  test("gives a record that names no runtime the one that the first release had for its tier", async () => {
    await using node = await InProcessNode.start();
    const spec = await marked(node);
    const { dir } = node.services.journal;
    const [slotId] = node.guests.keys();
    for (const path of [join(dir, "sandboxes", `${spec.id}.json`), join(dir, "plots", slotId, "origin.json")]) {
      const text = readFileSync(path, "utf8");
      expect(text).toContain(`"runtime":"${runtime}"`);
      writeFileSync(
        path,
        JSON.stringify(JSON.parse(text), (key, value) => (key === "runtime" ? undefined : value)),
      );
    }
    await node.restart();
    expect((await node.sandboxes.get(spec)).instance.runtime.name).toBe(runtime);
  });
});
