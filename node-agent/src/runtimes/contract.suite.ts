// What every runtime must do. It needs no gateway, Redis or NATS: it drives a runtime through the agent's start sequence.
import { existsSync } from "node:fs";
import { canServe, Isolation, newId, RuntimeName, SavedFile } from "@kilnbox/model";
import { describe, expect, onTestFinished, test } from "vitest";
import { mark, marksOf, specOf } from "../../../tests/support/guest-marks.ts";
import { reconnect, recoverInstance } from "../instances/instance.ts";
import { planFresh, planRestore } from "../instances/plan.ts";
import { startInstance } from "../instances/start.ts";
import { GuestGone } from "../slots/slots.ts";

const KILLS = process.env.KILNBOX_TEST_ON_NESTED_HOST ? 100 : 2;

/** `node()` gives the services of an agent, and `nextRuntimes()` the runtimes of the agent after it. */
export function runtimeContract(name, capabilities, node, nextRuntimes, { runsCommands = true } = {}) {
  const isolation = Isolation.options.find((tier) => canServe(name, tier));
  const spec = () => specOf({ isolation, runtime: name });
  const hardware = spec();

  async function start(saved) {
    const plan = await (saved ? planRestore(node(), hardware, saved) : planFresh(node(), hardware));
    const instance = await startInstance(node(), plan, { spec: spec() });
    onTestFinished(() => instance.slot.release());
    return instance;
  }

  async function marked() {
    const instance = await start();
    await mark(instance.guest, "first");
    return instance;
  }

  /** Sealing fails unless the manifest lists just the files that are there. */
  async function save({ handle, guest }, options) {
    const { savedStates } = node();
    const id = newId("t");
    onTestFinished(() => savedStates.remove(id));
    const { manifest } = await handle.save(guest, await savedStates.begin(id), options);
    await savedStates.seal(id, manifest, { durable: false });
    // Or the store would refuse it.
    for (const file of manifest.files) SavedFile.shape.name.parse(file.name);
    return savedStates.open(id, { memory: true });
  }

  async function carryOn({ handle, guest }) {
    await handle.resume();
    guest.channel.release();
    await guest.handshake({});
  }

  describe(name, () => {
    test("it offers a compatibility key only if it saves memory", () => {
      const offered = node().runtimes.offered.find((each) => each.name === name);
      expect(offered.version).not.toBe("");
      expect(offered.compatibility !== undefined).toBe(capabilities.savesMemory);
    });

    test("instances of one template share no file, and each reports what it uses", async () => {
      const [first, second] = [await marked(), await start()];
      expect(await marksOf(first.guest)).toEqual({ disk: "first", memory: "first" });
      expect(await marksOf(second.guest)).toEqual({ disk: undefined, memory: undefined });
      expect((await first.handle.stats()).diskBytes).toBeGreaterThan(0);
      // The kernel updates a cgroup's figures in batches, so a small guest's can be 0 for a few seconds.
      await expect.poll(async () => (await first.handle.stats()).memoryBytes, { timeout: 10_000 }).toBeGreaterThan(0);
      expect(await first.handle.checkDisk({ flush: true })).toBe("ok");
    });

    test("a suspended guest answers only once it is resumed, and resuming is safe to repeat", async () => {
      const [{ guest, handle }, control] = [await marked(), await marked()];
      await handle.suspend();
      let answered = false;
      const reading = marksOf(guest).finally(() => {
        answered = true;
      });
      // A guest that runs answers many calls meanwhile.
      for (let round = 0; round < 5; round++) await marksOf(control.guest);
      expect(answered).toBe(false);
      await handle.resume();
      await handle.resume();
      expect(await reading).toEqual({ disk: "first", memory: "first" });
    });

    test("a disk that is saved while its guest carries on boots as it was then, with no memory", async () => {
      const original = await marked();
      const saved = await save(original, { memory: false, carryOn: true });
      await carryOn(original);
      await mark(original.guest, "later");
      await original.handle.finish(original.guest);
      expect(saved.manifest).toMatchObject({ runtime: name, memory: undefined });
      expect(await marksOf((await start(saved)).guest)).toEqual({ disk: "first", memory: undefined });
    });

    test("saved memory outlasts its slot, and gives clones that go their own ways", async ({ skip }) => {
      skip(!capabilities.savesMemory, "it lacks the capability savesMemory");
      const original = await marked();
      const saved = await save(original, { memory: true, carryOn: false });
      await original.slot.release();
      const { compatibility } = node().runtimes.offered.find((each) => each.name === name);
      expect(saved.manifest).toMatchObject({ runtime: name, memory: { compatibility } });
      const [one, other] = [await start(saved), await start(saved)];
      await mark(one.guest, "later");
      expect(await marksOf(other.guest)).toEqual({ disk: "first", memory: "first" });
      expect(await marksOf(one.guest)).toEqual({ disk: "later", memory: "later" });
    });

    test("a write that the guest has synced outlasts a pause and a kill, time after time", async ({ skip }) => {
      skip(!capabilities.bootsLinux, "it lacks the capability bootsLinux");
      skip(!runsCommands, "its guest runs no commands");
      let instance = await start();
      for (let round = 0; round < KILLS; round++) {
        await mark(instance.guest, `round ${round}`);
        await instance.guest.processes.warmUp(["sync"], {});
        const saved = await save(instance, { memory: true, carryOn: false });
        await instance.slot.release();
        instance = await start(saved);
        // Or the guest would answer from its memory.
        await instance.guest.processes.warmUp(["sh", "-c", "echo 3 >/proc/sys/vm/drop_caches"], {});
        expect((await marksOf(instance.guest)).disk).toBe(`round ${round}`);
      }
    });

    test("it says why it can't restore another runtime's memory", async () => {
      const other = RuntimeName.options.find((each) => each !== name);
      const files = [{ name: "memory", role: "memory" }];
      const manifest = {
        runtime: other,
        basis: { image: "" },
        files,
        memory: { compatibility: "", program: "", state: {} },
      };
      expect(await node().runtimes.get(name).canRestore(manifest)).toEqual({
        ok: false,
        reason: expect.stringContaining(other),
      });
    });

    test("the next agent takes a guest up from the journal, even in the middle of a save", async () => {
      const first = await marked();
      await save(first, { memory: capabilities.savesMemory, carryOn: true });
      first.guest.channel.close(new Error("The agent has died"));
      const next = await reconnect(await recoverInstance(nextRuntimes(), first.slot, hardware));
      await carryOn(next);
      expect(next.handle.record).toEqual(first.handle.record);
      expect(await marksOf(next.guest)).toEqual({ disk: "first", memory: "first" });
    });

    test("a guest that is killed is seen to exit, and is then certainly gone", async () => {
      const { slot, handle, guest, runtime } = await start();
      await slot.cgroup.kill();
      await handle.exited(AbortSignal.timeout(60_000));
      expect(await guest.channel.closed).toMatchObject({ code: "sandbox_failed" });
      await expect(runtime.recover(slot, hardware, handle.record)).rejects.toBeInstanceOf(GuestGone);
      await slot.release();
      expect(existsSync(slot.dir)).toBe(false);
    });
  });
}
