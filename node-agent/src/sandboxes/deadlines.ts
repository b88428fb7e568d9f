import type { SandboxSpec } from "@kilnbox/model";
import { isPaused, type Settled, staysStopped } from "./state.ts";

export type Due =
  | { action: "kill"; reason: string }
  | { action: "pause"; memory: boolean; reason: string }
  | { action: "resume" | "checkpoint" };

const WAS_SUSPENDED = "A timer or a spend limit paused it.";

/** It was stopped for a move, or by its node, and is to run again with no one asking. */
const wakesItself = (state: Settled): boolean =>
  isPaused(state) ? state.pause.wake === true : state.phase === "suspended" && !staysStopped(state);

/** What a sandbox's lifecycle asks for next, and in how long. */
export function nextDeadline(
  { lifecycle, createdAtMs, deadline }: SandboxSpec,
  state: Settled,
  clock: { nowMs: number; idleForMs: number; sinceCheckpointMs: number },
): { inMs: number; due: Due } | undefined {
  const { maxLifetimeMs, pausedTtlMs, idleTimeoutMs, onTimeout, checkpointIntervalMs } = lifecycle;
  const all: { inMs: number; due: Due }[] = [];
  const add = (limitMs: number | undefined, usedMs: number, due: Due): unknown =>
    limitMs !== undefined && all.push({ inMs: Math.max(0, limitMs - usedMs), due });
  const kill = (reason: string): Due => ({ action: "kill", reason });

  add(maxLifetimeMs, clock.nowMs - createdAtMs, kill(`It reached its maxLifetimeMs of ${maxLifetimeMs}.`));
  if (wakesItself(state)) add(0, 0, { action: "resume" });
  else if (state.phase !== "running") {
    const { atMs } = isPaused(state) ? state.pause : state.suspension;
    add(pausedTtlMs, clock.nowMs - atMs, kill(`It was paused for its pausedTtlMs of ${pausedTtlMs}.`));
    if (state.phase === "suspended") add(0, 0, { action: "pause", memory: true, reason: WAS_SUSPENDED });
  } else {
    const timeOut = (reason: string, memory: boolean): Due =>
      onTimeout === "kill" ? kill(reason) : { action: "pause", memory, reason };
    add(idleTimeoutMs, clock.idleForMs, timeOut(`It was idle for its idleTimeoutMs of ${idleTimeoutMs}.`, true));
    if (deadline) add(deadline.atMs, clock.nowMs, timeOut("It reached its timeout.", deadline.memory));
    add(checkpointIntervalMs, clock.sinceCheckpointMs, { action: "checkpoint" });
  }
  return all.sort((a, b) => a.inMs - b.inMs)[0];
}

/** Its spec once it runs again. A pause for a move, or for a restart of its node, earns it no time. */
export function specOnWaking(spec: SandboxSpec, state: Settled): SandboxSpec {
  if (!spec.deadline || state.phase === "running" || wakesItself(state)) return spec;
  return { ...spec, deadline: { ...spec.deadline, atMs: Date.now() + spec.deadline.renewMs } };
}
