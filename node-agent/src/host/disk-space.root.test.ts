import { ServiceError } from "@kilnbox/errors";
import { expect, test } from "vitest";
import { smallDisk } from "../../../tests/support/small-disk.ts";
import { DiskSpace } from "./disk-space.ts";

test("a failure that doesn't name its cause is a full disk's only while the disk is nearly full", async () => {
  await using disk = await smallDisk(1024);
  const space = new DiskSpace(disk.dir, disk.dir);
  // What Node's recursive mkdir reports when there is no space.
  const [unclear, clear] = [
    Object.assign(new Error("No such file"), { code: "ENOENT" }),
    new ServiceError("paused", ""),
  ];
  expect(space.explain(unclear)).toBe(unclear);
  await disk.fill(100);
  expect([space.explain(unclear).code, space.explain(clear).code]).toEqual(["host_disk_full", "paused"]);
});

test("a guest's write that fails for space is put down to the node's disk only while that is nearly full", async () => {
  await using disk = await smallDisk(1024);
  const space = new DiskSpace(disk.dir, disk.dir);
  const explained = () =>
    ["ENOSPC", "EIO", "EACCES"].map((code) => space.explainGuestWrite(new ServiceError(code, "")).code);
  expect(explained()).toEqual(["ENOSPC", "EIO", "EACCES"]);
  await disk.fill(100);
  expect(explained()).toEqual(["host_disk_full", "host_disk_full", "EACCES"]);
});
