import { join } from "node:path";
import { Account, Sandbox, Snapshots } from "@kilnbox/sdk";
import { cgroupOf, foldersIn, namesIn, textOf, UNREPORTED_MS } from "./observer.ts";
import { overspending } from "./overspending.ts";
import type { TrackedSandbox } from "./tracked-sandbox.ts";
import type { Trial } from "./trial.ts";

const SETTLE_MS = 60_000;
/** How far a node's clock and the observer's looks may be apart, at each start or stop. */
const SLACK_MS = 500;

/** All that the fleet or its hosts still hold, a line each. */
async function leftovers({ bed }: Trial): Promise<string[]> {
  const { connection } = bed;
  const { sandboxes, cpu, memoryMb, diskGb, storedBytes } = await new Account(connection).quota();
  const counts: Record<string, number> = { sandboxes, cpu, memoryMb, diskGb, storedBytes };
  const infos = await bed.admin.nodes();
  counts["nodes that were destroyed"] = infos.length - bed.nodes.size;
  for (const node of bed.nodes) {
    const info = infos.find(({ id }) => id === node.id);
    const warm = info?.pools.reduce((sum, { ready }) => sum + ready, 0) ?? 0;
    const own = {
      ...info?.reserved,
      ...Object.fromEntries(
        ["sandboxes", "snapshots", "forks", "generations"].map((name) => [
          `files in ${name}`,
          namesIn(join(node.dir, name)).length,
        ]),
      ),
      slots: namesIn(join(node.dir, "plots")).length - warm,
      cgroups: foldersIn(cgroupOf(node) ?? "").filter((name) => !["watchdog", "services"].includes(name)).length - warm,
      links: (await node.host.links()).filter((name) => /^kiln\d+v/.test(name)).length - warm,
    };
    for (const [name, count] of Object.entries(own)) counts[`${name} on ${node.name}`] = count;
  }
  const blobs = join(bed.dir, "store/blobs-1");
  counts["blobs in the store"] = namesIn(blobs).flatMap((name) => namesIn(join(blobs, name))).length;
  return Object.entries(counts).flatMap(([name, count]) => (count === 0 ? [] : `${name}: ${count}`));
}

/** Deletes everything, and finds what is held all the same. */
export async function auditLeaks(trial: Trial): Promise<void> {
  const { bed, problems } = trial;
  const snapshots = new Snapshots(bed.connection);
  let left: string[] = [];
  const clear = async (): Promise<boolean> => {
    // Also those whose creation was never acknowledged, which may take a while to show.
    for (const state of ["running", "paused", "failed"]) await Sandbox.killAll({ ...bed.connection, state });
    for (const { id } of await snapshots.list()) await snapshots.delete(id);
    left = await leftovers(trial);
    return left.length === 0;
  };
  await bed.until("nothing to be left", clear, SETTLE_MS).catch((error: unknown) => {
    if (left.length === 0) throw error;
    problems.add(`With everything deleted, these are still held: ${left.join("; ")}.`);
  });
}

/** Once nothing runs. Each sandbox is billed for the time that it was seen to run, within its spend limit, and was created and ended once. */
export async function auditLedger(trial: Trial, sandboxes: TrackedSandbox[]): Promise<void> {
  const { bed, problems, observer, killedGuests } = trial;
  const [account, endedAtMs] = [new Account(bed.connection), Date.now()];
  await bed.until(
    "the ledger to be complete",
    async () => Date.parse((await account.usage()).completeThrough) > endedAtMs,
    SETTLE_MS,
  );
  const { items } = await account.usage({ groupBy: ["sandbox"] });
  const billed = new Map(
    items.flatMap(({ sandboxId, snapshotId, seconds }) =>
      sandboxId && !snapshotId ? [[sandboxId, 1000 * seconds]] : [],
    ),
  );
  const told = new Map<string | undefined, string[]>();
  for await (const { sandboxId, type } of account.events({ after: 0, follow: false }))
    if (/^sandbox\.(created|killed|failed)/.test(type)) told.set(sandboxId, [...(told.get(sandboxId) ?? []), type]);
  const known = new Map(sandboxes.map((sandbox) => [sandbox.box.id, sandbox]));
  const unreported = (id: string): boolean => observer.mayBeUnreported(id, known.get(id)?.box.info.node);
  for (const id of new Set([...billed.keys(), ...observer.times.keys()])) {
    const [billedMs, { surelyMs = 0, perhapsMs = 0 } = {}] = [billed.get(id) ?? 0, observer.times.get(id)];
    const slackMs = SLACK_MS * (1 + (known.get(id)?.changes ?? 1));
    const unreportedMs = unreported(id) || killedGuests.has(id) ? UNREPORTED_MS : 0;
    // The guests of a start that failed when its agent was killed run on until the next agent, and are rightly free.
    const failedToStart = !known.has(id) && told.get(id)?.join() === "sandbox.failed";
    const dueMs = failedToStart ? 0 : surelyMs;
    if (billedMs > perhapsMs + slackMs || billedMs < dueMs - slackMs - unreportedMs)
      problems.add(
        `Sandbox ${id} ran for ${Math.round(surelyMs)} to ${Math.round(perhapsMs)} ms, and is billed for ${billedMs}.`,
      );
  }
  for (const [id, start] of trial.spenders) {
    const problem = overspending(id, start, billed.get(id) ?? 0, trial.outages);
    if (problem) problems.add(problem);
  }
  for (const id of known.keys()) {
    const story = told.get(id)?.sort().join(", ") ?? "none";
    const whole = unreported(id)
      ? /^(none|(sandbox\.created, )?sandbox\.\w+)$/
      : /^sandbox\.created, sandbox\.(killed|failed)$/;
    if (!whole.test(story)) problems.add(`The events of sandbox ${id}'s start and end are: ${story}.`);
  }
}

export function mountsAndLoopsIn(dir: string): string[] {
  const loops = namesIn("/sys/block").map((name) => textOf(`/sys/block/${name}/loop/backing_file`));
  return [...textOf("/proc/self/mountinfo").split("\n"), ...loops].filter((text) => text.includes(dir));
}
