import { hash, randomBytes } from "node:crypto";
import type { Isolation } from "@kilnbox/sdk";
import type { SmallDisk } from "../testbed/small-disk.ts";
import FILL from "./fill-disk.sh?raw";
import { spendToLimit, startSpender, untilStopped, wakeSpender } from "./spend-limit.ts";
import type { TrackedSandbox } from "./tracked-sandbox.ts";
import type { Trial } from "./trial.ts";
import type { User } from "./workload.ts";

/** The label of the node whose disk can be filled, and that of the others. */
export const SMALL_DISK = { disk: "small" };
export const HOST_DISK = { disk: "host" };

const UPLOAD = { path: "/var/tmp/upload", bytes: 2 * 2 ** 20 };

/** Uploads a file and syncs it, which has the host write. Gives a check that the disk has it, if it was acknowledged. */
async function upload(trial: Trial, sandbox: TrackedSandbox): Promise<() => Promise<void>> {
  const [{ box }, content] = [sandbox, randomBytes(UPLOAD.bytes)];
  let acknowledged = false;
  await sandbox.attempt(async () => {
    await trial.callWithRetries("upload", (options) => box.files.write(UPLOAD.path, content, options));
    acknowledged = true;
    await sandbox.run("sync");
  });
  return () =>
    sandbox.attempt(async () => {
      // Either makes it read from its disk. An emulated microVM takes long to boot.
      if (sandbox.isMicrovm) await sandbox.run("sync && echo 3 >/proc/sys/vm/drop_caches");
      else await sandbox.bootFromDisk();
      await sandbox.verify();
      if (acknowledged && !(await sandbox.run(`sha256sum ${UPLOAD.path}`)).startsWith(hash("sha256", content)))
        trial.problems.add(
          `Sandbox ${box.id} has lost an upload that was acknowledged while its host's disk was full.`,
        );
    });
}

/**
 * Fills a node's disk under a container and a microVM that write. It stays full for `ms`, and until a delete has worked
 * and a sandbox there that has a spend limit has stopped, for the limit or for the disk.
 */
export async function fillHostDisk(trial: Trial, user: User, disk: SmallDisk, ms: number): Promise<void> {
  const placement = { labels: SMALL_DISK };
  const create = (isolation: Isolation): Promise<TrackedSandbox> => user.create({ isolation, placement });
  const [unwanted, ...writers] = await Promise.all([create("shared"), create("shared"), create("dedicated")]);
  const spender = await startSpender(trial, user, { placement });
  trial.setDiskFull(true);
  await disk.fill();
  trial.note("full host disk", `a node's disk filled, for at least ${Math.round(ms)} ms`);
  const uploads = Promise.all(writers.map((sandbox) => upload(trial, sandbox)));
  // Awaited below, since a write may wait for space.
  uploads.catch(() => {});
  const stopped = untilStopped(trial, spender).then(() => performance.now());
  try {
    const pauseAndDelete = async (): Promise<void> => {
      await unwanted.attempt(() => unwanted.pause(0));
      await unwanted.delete();
    };
    await Promise.all([trial.sleep(ms), pauseAndDelete(), stopped]);
  } finally {
    await disk.free();
    trial.setDiskFull(false);
  }
  await Promise.all([
    wakeSpender(trial, spender, await stopped).then(() => spendToLimit(trial, spender)),
    uploads.then((checks) => Promise.all(checks.map((check) => check()))),
  ]);
  await Promise.all(writers.map((sandbox) => sandbox.delete()));
}

/** Fills a sandbox's own disk. Its fork, its snapshot and a boot from that disk must each start, and `rm` must free space. */
export async function fillSandboxDisk(trial: Trial, user: User): Promise<void> {
  const sandbox = await user.create();
  const { box } = sandbox;
  const copies: TrackedSandbox[] = [];
  await sandbox.attempt(async () => {
    await trial.callWithRetries("write", () => sandbox.write());
    await sandbox.run(FILL);
    trial.note("full sandbox disk", `the disk of ${box.id} filled`);
    const children = await trial.callWithRetries("fork", (options) => box.fork(options));
    copies.push(...children.map((child) => user.track(child, sandbox.writes)));
    const { id } = await trial.callWithRetries("snapshot", (options) => box.snapshot(options));
    copies.push(await user.create({ fromSnapshot: id }, sandbox.writes));
    await user.deleteSnapshot(id);
    await sandbox.bootFromDisk();
  });
  for (const each of [sandbox, ...copies]) {
    await each.attempt(async () => {
      if (each.ended) return;
      await each.verify();
      await each.run("rm -rf /var/filler");
      await trial.callWithRetries("write", () => each.write());
    });
    await each.delete();
  }
}
