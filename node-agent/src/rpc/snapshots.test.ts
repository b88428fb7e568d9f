import { newId } from "@kilnbox/model";
import { expect, test } from "vitest";
import { DEFAULT_RUNTIMES, InProcessNode } from "../../../tests/support/in-process-node.ts";
import { snapshotHandlers } from "./snapshots.ts";

test("each change of a snapshot has a higher revision, and a request to offer it again undoes none", async () => {
  await using node = await InProcessNode.start();
  const sandbox = await node.create({ isolation: "shared", runtime: DEFAULT_RUNTIMES[1] });
  const { createSnapshot, updateSnapshot } = snapshotHandlers(node.sandboxes, node.snapshots);
  const snapshot = { id: newId("t"), orgId: sandbox.orgId };
  const answers = [
    await createSnapshot({ sandbox, snapshotId: snapshot.id, name: "x", poolSize: 1, diskOnly: true }),
    await updateSnapshot({ snapshot, poolSize: 0 }),
    await updateSnapshot({ snapshot, poolSize: 1, offerOnly: true }),
    await updateSnapshot({ snapshot, poolSize: 1, dropName: true }),
  ];
  expect(answers.map(({ snapshot: { revision, poolSize, name } }) => [revision, poolSize, name])).toEqual([
    [0, 1, "x"],
    [1, 0, "x"],
    [2, 0, "x"],
    [3, 0, undefined],
  ]);
});
