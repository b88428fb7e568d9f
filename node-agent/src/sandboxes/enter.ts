import { once } from "node:events";
import { ServiceError } from "@kilnbox/errors";
import type { Trace } from "@kilnbox/telemetry";
import type { Guest } from "../guest-client/guest.ts";
import { endedError } from "./errors.ts";
import { resume } from "./resume.ts";
import type { Sandbox } from "./sandbox.ts";
import { staysStopped } from "./state.ts";

/** Hands a sandbox's guest to `use` once no transition is under way, having woken it if need be. */
export async function enter<T>(
  sandbox: Sandbox,
  use: (guest: Guest) => T,
  trace: Trace,
  { wake } = { wake: true },
): Promise<T> {
  if (!sandbox.busy && sandbox.instance) return use(sandbox.instance.guest);
  return sandbox.call(trace, async () => {
    const { id, lifecycle } = sandbox.spec;
    if (staysStopped(sandbox.settled) && !(wake && lifecycle.autoResume))
      throw new ServiceError(
        "paused",
        `Sandbox ${id} is paused, and ${wake ? "its autoResume is off" : "this URL or call doesn't wake it"}. Resume it first.`,
      );
    return use((await resume(sandbox, { memory: true })).guest);
  });
}

/** Waits until something else has woken it. Gives nothing once it is paused without its memory, since its processes are then gone. */
export async function whenRunning(sandbox: Sandbox, signal: AbortSignal): Promise<Guest | undefined> {
  for (;;) {
    signal.throwIfAborted();
    const { state } = sandbox;
    if (state.phase === "ended") throw endedError(sandbox.spec.id, state);
    if (state.phase === "running") return state.instance.guest;
    if (state.phase === "saved" && sandbox.details.memory === false) return undefined;
    await once(sandbox.events, "changed", { signal }).catch(() => {});
  }
}
