import { ServiceError } from "@kilnbox/errors";
import { newId } from "@kilnbox/model";
import { expect, test, vi } from "vitest";
import { DEFAULT_RUNTIMES, InProcessNode } from "../../../tests/support/in-process-node.ts";
import { takeSnapshot } from "./copy.ts";
import { pause } from "./pause.ts";
import { resize } from "./resize.ts";
import { revert } from "./revert.ts";

const [MICROVM, CONTAINER] = DEFAULT_RUNTIMES;

/** Changes each handle that a runtime gives from now on. */
function changeHandles(node, name, change) {
  const runtime = node.services.runtimes.get(name);
  const recover = runtime.recover;
  runtime.recover = async (...args) => {
    const handle = await recover(...args);
    return Object.assign(handle, change({ ...handle }));
  };
}

test("a sandbox whose guest has died isn't billed while its disk is being kept", async () => {
  await using node = await InProcessNode.start();
  const { id } = await node.create({ isolation: "dedicated", runtime: MICROVM });
  const { slots, usage } = node.services;
  const remainsOf = slots.remainsOf.bind(slots);
  const billed = [usage.outbox.open.has(id)];
  slots.remainsOf = (slotId) => {
    billed.push(usage.outbox.open.has(id));
    return remainsOf(slotId);
  };
  for (const guest of node.guests.values()) guest.kill();
  await vi.waitUntil(() => node.announced.some(({ state }) => state === "failed"), 10_000);
  expect(billed).toEqual([true, false]);
  expect(usage.outbox.pending.flatMap(({ event }) => event?.type ?? [])).toEqual(["sandbox.created", "sandbox.failed"]);
});

test("a paused container whose disk broke while its node was short of disk boots from that disk", async () => {
  await using node = await InProcessNode.start();
  const spec = await node.create({ isolation: "shared", runtime: CONTAINER });
  await node.mark(spec, "kept");
  const checkDisk = vi.fn(async () => "ok");
  changeHandles(node, CONTAINER, () => ({ checkDisk }));
  const { diskSpace } = node.services;
  async function pauseThroughShortage() {
    await node.change(spec, (box) => pause(box, { memory: true }));
    await diskSpace.becomeShort();
    // The launcher here can't make the reserve file.
    await diskSpace.becomeEnough().catch(() => {});
  }

  await pauseThroughShortage();
  expect(await node.marksOf(spec)).toEqual({ disk: "kept", memory: "kept" });
  await pauseThroughShortage();
  checkDisk.mockResolvedValueOnce("failed");
  expect(await node.marksOf(spec)).toEqual({ disk: "kept", memory: undefined });
});

test("a guest that stops at a refused write while it starts is made to carry on", async () => {
  await using node = await InProcessNode.start();
  let refused = true;
  changeHandles(node, MICROVM, ({ connect, resume }) => ({
    checkDisk: async () => (refused ? "waiting" : "ok"),
    connect: () => vi.waitUntil(() => !refused, 10_000).then(connect),
    async resume() {
      refused = false;
      await resume();
    },
  }));
  const spec = await node.create({ isolation: "dedicated", runtime: MICROVM });
  expect((await node.sandboxes.get(spec)).status.state).toBe("running");
});

test.each(["EROFS", "EIO"])(
  "a start that fails with %s as the node's disk fills says that it is full",
  async (code) => {
    await using node = await InProcessNode.start();
    const settings = { isolation: "shared", runtime: CONTAINER };
    const paused = await node.create(settings);
    const request = { id: newId("t"), kind: "manual", poolSize: 0 };
    await takeSnapshot(await node.sandboxes.get(paused), request, { memory: false });
    await node.change(paused, (box) => pause(box, { memory: false }));
    const freeBytes = vi.spyOn(node.services.diskSpace, "freeBytes", "get");
    node.services.runtimes.get(CONTAINER).create = async () => {
      freeBytes.mockReturnValue(0);
      throw new ServiceError(code, "write /etc/hostname");
    };
    for (const start of [
      () => node.create(settings),
      () => node.marksOf(paused),
      () => node.change(paused, (box) => revert(box, { requestId: newId("r"), snapshotId: request.id, memory: false })),
      () => node.change(paused, (box) => resize(box, { restart: true, memoryMb: box.spec.shape.memoryMb - 1 })),
    ]) {
      freeBytes.mockReturnValue(2 ** 40);
      await expect(start()).rejects.toMatchObject({ code: "host_disk_full" });
    }
  },
);
