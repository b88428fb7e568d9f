import { rename } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, messageOf } from "@kilnbox/errors";
import { DEFAULTS } from "@kilnbox/model";
import type { Random } from "../random.ts";
import type { TestbedNode } from "../testbed/testbed.ts";
import { HOST_DISK } from "./full-disks.ts";
import { namesIn } from "./observer.ts";
import type { TrackedSandbox } from "./tracked-sandbox.ts";
import type { Trial } from "./trial.ts";
import type { User } from "./workload.ts";

const DRAIN_MS = 120_000;
const STORE_MS = 120_000;
const LOOK_EVERY_MS = 10;

/** A node, and paused sandboxes on it that a drain must move. */
export interface DrainTargets {
  node: TestbedNode;
  /** A wake of one has failed, and a revert of the other. Nothing may touch them before they move, or that could mend them. */
  failed: TrackedSandbox[];
  /** Their settings are changed as they move. */
  changing: TrackedSandbox[];
}

const savedStatesOf = ({ dir }: TestbedNode, { box }: TrackedSandbox): string[] =>
  namesIn(join(dir, "generations")).filter((name) => name.startsWith(box.id));

async function expectRefusal(
  trial: Trial,
  { box }: TrackedSandbox,
  code: string,
  call: Promise<unknown>,
): Promise<void> {
  const outcome = await call.then(
    () => "It succeeded.",
    (error: unknown) => (hasCode(error, code) ? undefined : messageOf(error)),
  );
  if (outcome) trial.problems.add(`A wake or a revert of ${box.id} should have failed with ${code}. ${outcome}`);
  const { state } = await trial.callWithRetries("describe", (options) => box.refresh(options));
  if (state !== "paused") trial.problems.add(`Sandbox ${box.id} is ${state} after a wake or a revert that failed.`);
}

/** Makes a wake and a revert fail, each after the node has claimed its stored sandbox. No other fault may be under way. */
export async function failWakes(trial: Trial, user: User): Promise<DrainTargets> {
  const large = await user.create({ isolation: "shared", diskGb: DEFAULTS.diskGb + 1 });
  const otherSize = await trial.callWithRetries("snapshot", (options) => large.box.snapshot(options));
  await large.delete();
  const first = await user.create({ isolation: "shared", placement: { labels: HOST_DISK } });
  await first.write();
  const node = [...trial.bed.nodes].find(({ id }) => id === first.box.info.node);
  // Children start on their parent's node.
  const children = await trial.callWithRetries("fork", (options) => first.box.fork({ count: 3, ...options }));
  const [second, ...changing] = children.map((child) => user.track(child, first.writes));
  if (!node || second?.box.info.node !== node.id) throw new Error(`A fork of ${first.box.id} is on another node.`);
  await Promise.all([first, second, ...changing].map((sandbox) => sandbox.pause(STORE_MS, { memory: false })));

  const manifest = join(node.dir, "generations", savedStatesOf(node, first)[0] ?? "", "manifest.json");
  await rename(manifest, `${manifest}.hidden`);
  trial.note("failed wake", `${first.box.id} woken with a file of its saved state missing`);
  const waking = trial.callWithRetries("resume", (options) => first.box.resume(options));
  await expectRefusal(
    trial,
    first,
    "snapshot_damaged",
    waking.finally(() => rename(`${manifest}.hidden`, manifest)),
  );

  trial.note("failed revert", `${second.box.id} reverted to a snapshot with a larger disk`);
  const reverting = trial.callWithRetries("revert", (options) => second.box.revert(otherSize.id, options));
  await expectRefusal(trial, second, "invalid_request", reverting);
  await user.deleteSnapshot(otherSize.id);
  return { node, failed: [first, second], changing };
}

/** Changes a sandbox's settings at the worst moment: another node has begun to fetch it, and its own still answers for it. */
async function changeWhileMoving(
  trial: Trial,
  from: TestbedNode,
  sandbox: TrackedSandbox,
  over: AbortSignal,
): Promise<void> {
  const others = [...trial.bed.nodes].filter((node) => node !== from);
  while (!over.aborted && others.every((node) => savedStatesOf(node, sandbox).length === 0))
    await trial.sleep(LOOK_EVERY_MS);
  if (over.aborted) return;
  trial.note("change during a move", `the settings of ${sandbox.box.id} changed as it moved`);
  await Promise.all([sandbox.attempt(() => sandbox.changeEgress()), sandbox.attempt(() => sandbox.changeLabel())]);
}

/** Drains a node until it is empty, with one cancellation on the way. */
export async function drain(trial: Trial, { node, failed, changing }: DrainTargets, random: Random): Promise<void> {
  const { bed, problems } = trial;
  const setDraining = (draining: boolean): Promise<void> =>
    trial.callWithRetries("drain", (options) => bed.admin.setDraining(node.id, draining, options));
  const over = new AbortController();
  let changed = 0;
  const changes = Promise.allSettled(
    changing.map((sandbox) => changeWhileMoving(trial, node, sandbox, over.signal).finally(() => changed++)),
  );
  let left = "It isn't listed.";
  const isEmpty = async (): Promise<boolean> => {
    const info = await bed.infoOn(node);
    if (!info) return false;
    left = `It still has ${info.sandboxes} sandboxes and ${info.snapshots} snapshots.`;
    if (info.state !== "draining" || info.sandboxes + info.snapshots + info.volumes > 0) return false;
    // A sandbox may be in the store, and on no node, until the node that it was given to can fetch it.
    left = "It is empty, but a sandbox that it had is on no other node, or a change of its settings goes on.";
    return changed === changing.length;
  };
  try {
    trial.note("drain", `${node.name} drained`);
    await setDraining(true);
    await trial.sleep(random.between(0, 2000));
    await setDraining(false);
    await setDraining(true);
    await bed.until("a drain to end", isEmpty, DRAIN_MS).catch(() => {
      trial.signal.throwIfAborted();
      problems.add(`The drain of ${node.name} hasn't ended after ${DRAIN_MS / 1000} s. ${left}`);
    });
  } finally {
    over.abort();
    await changes;
  }
  for (const change of await changes) if (change.status === "rejected") throw change.reason;
  await setDraining(false);
  for (const sandbox of [...failed, ...changing]) {
    await sandbox.attempt(() => sandbox.verify());
    await sandbox.delete();
  }
}
