import { chmod, chown, link, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { DEFAULTS, derivedId, type EndedStatus, LIMITS, runtimeOf } from "@kilnbox/model";
import type { Logger } from "@kilnbox/telemetry";
import type { Death } from "../runtimes/runtime.ts";
import type { Runtimes } from "../runtimes/runtimes.ts";
import type { SlotRemains, Slots } from "../slots/slots.ts";
import { diskDirOf, layersIn, RAW_DISK } from "../storage/layers.ts";
import { diskFiles } from "../storage/manifest.ts";
import { FORMAT, type SandboxDetails, type SnapshotRecord } from "../storage/records.ts";
import type { Storage } from "../storage/storage.ts";

type Services = Storage & { slots: Slots; runtimes: Runtimes; log: Logger };

export interface Failed {
  status: EndedStatus;
  /** Its kept disk, which has been recorded. */
  kept?: SnapshotRecord;
}

const HOST_LOST = { kind: "host_lost", reason: "Its host restarted while it ran." } as const;

/** The guest wrote this text, and a terminal may show it. */
const shownEndOf = (console: string): string =>
  Buffer.from(console.replace(/[^\P{Cc}\n\t]/gu, ""))
    .subarray(-LIMITS.maxConsoleBytes)
    .toString();

/**
 * Says why a sandbox's guest has ended, and keeps its disk as a snapshot. `reason` is for a runtime that can't tell, and with
 * `stillRuns`, for a guest that has only broken its channel. Never fails, and is safe to repeat.
 */
export async function recordFailure(
  services: Services,
  details: SandboxDetails,
  slotId: string,
  { reason, stillRuns }: { reason: string; stillRuns?: boolean },
): Promise<Failed> {
  const [{ slots, runtimes, log }, { spec }] = [services, details];
  let status: EndedStatus = { state: "failed", reason };
  try {
    const remains = await slots.remainsOf(slotId);
    if (!remains) return { status };
    const unknown: Death = { kind: "unknown", reason, console: "" };
    const found = (await runtimes.get(runtimeOf(spec)).explainDeath?.(remains)) ?? unknown;
    const death = remains.hostRestarted ? HOST_LOST : stillRuns && found.kind === "vmm_exit" ? unknown : found;
    const failure = { kind: death.kind, console: spec.ephemeral ? "" : shownEndOf(found.console) };
    status = { state: "failed", reason: death.reason, failure };
    const { failedTtlMs = DEFAULTS.failedTtlMs } = spec.lifecycle;
    if (failedTtlMs === 0 || spec.ephemeral) return { status };
    const snapshotId = derivedId("t", spec.id, "failed", String(details.epoch));
    const ended = { ...status, failure: { ...failure, snapshotId, keptUntilMs: Date.now() + failedTtlMs } };
    return { status: ended, kept: await keepDisk(services, details, remains, { id: snapshotId, ended }) };
  } catch (err) {
    log.error({ err, sandboxId: spec.id }, "a failed sandbox's disk could not be kept");
    return { status };
  }
}

/** A disk that the host mounts is one file in the slot. A microVM's is every layer that it has. */
async function layersOfDisk({ dir }: SlotRemains): Promise<{ from: string; layers: string[] }> {
  if ((await readdir(dir)).includes(RAW_DISK)) return { from: dir, layers: [RAW_DISK] };
  const from = diskDirOf(dir);
  const layers: string[] = [];
  // A crash of the host empties a new head that nothing had been synced to.
  for (const layer of layersIn(await readdir(from), ""))
    if ((await stat(join(from, layer))).size > 0) layers.push(layer);
  return { from, layers };
}

async function keepDisk(
  { journal, savedStates }: Storage,
  { spec, context, identity, acceleration }: SandboxDetails,
  remains: SlotRemains,
  { id, ended }: { id: string; ended: EndedStatus },
): Promise<SnapshotRecord> {
  // Nothing may write to the disk any more, and a container's is unmounted by this.
  await remains.cgroup.remove();
  const { from, layers } = await layersOfDisk(remains);
  try {
    const dir = await savedStates.begin(id);
    for (const layer of layers) {
      await link(join(from, layer), join(dir, layer));
      await chown(join(dir, layer), 0, 0);
      await chmod(join(dir, layer), 0o444);
    }
    const manifest = { runtime: runtimeOf(spec), basis: remains.basis, files: diskFiles(layers) };
    const sizeBytes = await savedStates.sizeBytes(await savedStates.seal(id, manifest, { durable: true }));
    const fixed = { kind: "recovery", memory: false, poolSize: 0, epoch: 0, revision: 0, stored: false } as const;
    const snapshot = {
      id,
      source: spec,
      sizeBytes,
      createdAtMs: Date.now(),
      ended: { ...ended, acceleration },
      ...fixed,
    };
    const record = { format: FORMAT, version: 0, snapshot, context, identity } as const;
    await journal.snapshots.write(id, record, { durable: true });
    return record;
  } catch (error) {
    await journal.snapshots.erase(id, { durable: false });
    await savedStates.remove(id);
    throw error;
  }
}
