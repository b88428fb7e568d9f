import type { EndedStatus, SandboxSpec } from "@kilnbox/model";
import type { Logger } from "@kilnbox/telemetry";
import { reconnect, recoverInstance } from "../instances/instance.ts";
import { UsageRecorder } from "../metering/recorder.ts";
import type { Runtimes } from "../runtimes/runtimes.ts";
import { GuestGone, type Slot, type Slots } from "../slots/slots.ts";
import {
  Pause,
  type ReturnRecord,
  returnOf,
  type SandboxDetails,
  type SandboxRecord,
  type SnapshotRecord,
  savedStateOf,
} from "../storage/records.ts";
import type { Storage } from "../storage/storage.ts";
import { stageReturn } from "../volumes/returns.ts";
import { type Failed, recordFailure } from "./failure.ts";
import { isPaused, type Settled, slotOf } from "./state.ts";
import { UNREACHABLE } from "./suspend.ts";
import { recordOf, recordUsage } from "./views.ts";

export interface RecoveryServices extends Storage {
  slots: Slots;
  runtimes: Runtimes;
  log: Logger;
  /** The block of addresses that the node holds now. */
  block: number | undefined;
}

export interface Recovered {
  sandboxes: { details: SandboxDetails; state: Settled }[];
  snapshots: SnapshotRecord[];
  returns: ReturnRecord[];
  lost: { spec: SandboxSpec; status: EndedStatus }[];
}

const LOST = "Its machine stopped while its node agent was down.";

/** Finds what the records name, and clears away all else that the last agent left. Guests may still be suspended. */
export async function recover(services: RecoveryServices): Promise<Recovered> {
  const { journal, savedStates, slots, block, log } = services;
  for (const [id, fork] of await journal.forks.load()) {
    for (const child of fork?.children ?? []) await journal.sandboxes.erase(child, { durable: false });
    await journal.forks.erase(id, { durable: false });
  }
  const unused = new Map<string, Slot>();
  const strays: string[] = [];
  for (const { id, slot } of await journal.slots()) {
    // After the host has restarted, a slot of another block may be another node's.
    if (slot && slot.slot.block === block) unused.set(id, slots.adopt(id, slot));
    else strays.push(id);
  }

  const found: Recovered = { sandboxes: [], snapshots: [], returns: [], lost: [] };
  const [sandboxes, snapshots] = [await journal.sandboxes.load(), await journal.snapshots.load()];
  const onDisk = await savedStates.names();
  const named = new Set<string>();
  const keepTorn = (id: string): boolean => {
    const own = onDisk.filter((name) => name.split(".")[0] === id);
    for (const name of own) named.add(name);
    if (own.length > 0) log.error({ id, savedStates: own }, "a record is damaged; what it had saved is left on disk");
    return own.length > 0;
  };

  const returns = await journal.returns.load();
  for (const [id, record] of sandboxes) {
    const ended = record && returns.get(returnOf({ id, epoch: record.epoch })) !== undefined;
    const state = record && !ended && (await stateOf(services, record, unused.get(record.home.plotId ?? "")));
    if (state) {
      found.sandboxes.push({ details: await detailsOf(services, record, state), state });
      unused.delete(slotOf(state)?.id ?? "");
      if (isPaused(state)) named.add(savedStateOf(record));
    } else if (record || !keepTorn(id)) {
      const failed = record && (await failureOf(services, record, Boolean(ended)));
      if (failed?.kept) snapshots.set(failed.kept.snapshot.id, failed.kept);
      const staged = record && !ended && (await stageReturn(services, record));
      if (staged) returns.set(returnOf(staged), staged);
      await journal.sandboxes.erase(id, { durable: Boolean(staged || ended) });
      if (failed) found.lost.push({ spec: record.spec, status: failed.status });
    }
  }
  for (const [id, record] of snapshots) {
    if (record) found.snapshots.push(record);
    if (record || keepTorn(id)) named.add(id);
  }
  for (const [name, record] of returns) {
    if (record) found.returns.push(record);
    named.add(name);
  }
  for (const id of strays) await slots.sweep(id);
  await Promise.all([...unused.values()].map((slot) => slot.release()));
  for (const name of onDisk) if (!named.has(name)) await savedStates.remove(name);
  return found;
}

/** One that `hasEnded` had given its volumes back, so it was deleted, or its disk has been kept already. */
async function failureOf(services: RecoveryServices, record: SandboxRecord, hasEnded: boolean): Promise<Failed> {
  const { plotId } = record.home;
  if (hasEnded || !plotId) return { status: { state: "failed", reason: LOST } };
  return recordFailure(services, record, plotId, { reason: LOST });
}

/** What has changed since the last agent's last tick is taken to have changed at that tick. */
export async function recoverUsage(
  dir: string,
  { sandboxes, snapshots, lost }: Recovered,
  log: Logger,
): Promise<UsageRecorder> {
  const usage = await UsageRecorder.load(dir, log);
  for (const { details, state } of sandboxes) recordUsage(usage, details, state);
  for (const { snapshot } of snapshots) usage.snapshot(snapshot);
  for (const { spec, status } of lost) usage.ended(spec, status);
  usage.carryOn(
    new Set([...sandboxes.map(({ details }) => details.spec.id), ...snapshots.map(({ snapshot }) => snapshot.id)]),
  );
  return usage;
}

/** Gives nothing only if the sandbox is certainly lost. One that merely can't be reached now is suspended, and tried again later. */
async function stateOf(
  { runtimes, log }: RecoveryServices,
  { spec, home }: SandboxRecord,
  slot: Slot | undefined,
): Promise<Settled | undefined> {
  const withoutGuest = home.state === "paused" ? ({ phase: "saved", pause: Pause.parse(home) } as const) : undefined;
  if (!slot) return withoutGuest;
  try {
    const found = await recoverInstance(runtimes, slot, spec);
    if (home.state === "running" && !home.suspended) return { phase: "running", instance: await reconnect(found) };
  } catch (err) {
    if (err instanceof GuestGone) {
      log.warn({ sandboxId: spec.id }, "a sandbox's guest ended while no agent ran");
      return withoutGuest;
    }
    log.error({ err, sandboxId: spec.id }, "a sandbox's guest can't be reached, so it is kept suspended");
  }
  // Again for one that is recorded as suspended, since the last agent may have died while it tried to save it.
  await slot.cgroup.freeze().catch((err: unknown) => log.error({ err, sandboxId: spec.id }, "a guest won't freeze"));
  if (home.state === "paused") return { phase: "frozen", slot, pause: Pause.parse(home) };
  return { phase: "suspended", slot, suspension: home.suspended ?? { ...UNREACHABLE, atMs: Date.now() } };
}

/** A frozen sandbox whose guest has gone is recorded as having only its disk. */
async function detailsOf(
  { journal }: Storage,
  { home, ...old }: SandboxRecord,
  state: Settled,
): Promise<SandboxDetails> {
  if (state.phase !== "saved" || !home.plotId) return old;
  const details = { ...old, memory: false, version: old.version + 1 };
  await journal.sandboxes.write(old.spec.id, recordOf(details, state), { durable: true });
  return details;
}
