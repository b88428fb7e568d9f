import type { SandboxStatus } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import type { UsageRecorder } from "../metering/recorder.ts";
import type { SandboxDetails, SandboxRecord } from "../storage/records.ts";
import { type Ended, isPaused, type SandboxState, type Settled, settledOf } from "./state.ts";

// What the journal, the cluster and the meter are told of a state.

export function recordOf(details: SandboxDetails, state: Settled): SandboxRecord {
  switch (state.phase) {
    case "running":
      return { ...details, home: { state: "running", plotId: state.instance.slot.id } };
    case "suspended":
      return { ...details, home: { state: "running", plotId: state.slot.id, suspended: state.suspension } };
    case "frozen":
      return { ...details, home: { ...state.pause, state: "paused", plotId: state.slot.id } };
    case "saved":
      return { ...details, home: { ...state.pause, state: "paused" } };
  }
}

export function statusOf(details: SandboxDetails, state: SandboxState, revision: number): SandboxStatus {
  const { start, acceleration, memory, epoch, recoveredFromMs } = details;
  const common = { revision, start, acceleration, memory, epoch, recoveredFromMs };
  const [settled, passing] = [settledOf(state), "settled" in state ? state.phase : undefined];
  switch (settled.phase) {
    case "ended":
      return settled.status;
    case "running":
      return { ...common, state: passing ?? "running" };
    case "suspended": {
      const { atMs: pausedAtMs, reason } = settled.suspension;
      return { ...common, state: passing ?? "paused", memory: true, pausedAtMs, reason, frozen: true, stored: false };
    }
    case "frozen":
    case "saved": {
      const { atMs: pausedAtMs, reason, stored } = settled.pause;
      const frozen = settled.phase === "frozen";
      return { ...common, state: passing ?? "paused", pausedAtMs, reason, frozen, stored: stored === true && !passing };
    }
  }
}

/** Call it before the slot that the sandbox leaves is released. Safe to repeat. */
export function recordUsage(
  usage: UsageRecorder,
  details: SandboxDetails,
  state: Settled | Ended,
  trace?: Trace,
): void {
  const { spec } = details;
  if (state.phase === "running") usage.running(details, state.instance.slot, trace);
  else if (state.phase !== "ended")
    usage.paused(spec, (isPaused(state) ? state.pause : state.suspension).reason, trace);
  else if (state.departed) usage.stopBilling(spec.id);
  else usage.ended(spec, state.status, trace);
}
