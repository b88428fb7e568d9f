import { resume } from "./resume.ts";
import type { Sandbox } from "./sandbox.ts";
import { changeSettings } from "./settings.ts";
import { isPaused } from "./state.ts";
import { stopAndSave } from "./stop.ts";
import { suspend, UNSAVED } from "./suspend.ts";

export interface PauseRequest {
  memory: boolean;
  /** For a limit, which has to stop the sandbox one way or another. */
  suspendOnFailure?: boolean;
  /** If its user didn't ask for it. */
  reason?: string;
}

/** Safe to repeat. */
export async function pause(sandbox: Sandbox, { memory, suspendOnFailure, reason }: PauseRequest): Promise<void> {
  const state = sandbox.settled;
  try {
    if (!isPaused(state)) await stopAndSave(sandbox, state, { memory, reason });
    else if (!memory && sandbox.details.memory) {
      // To give up its memory, what the guest has cached must first reach its disk.
      const instance = await resume(sandbox, { memory: true });
      await stopAndSave(sandbox, { phase: "running", instance }, { memory });
    } else if (state.pause.wake) await changeSettings(sandbox, {}, { pause: { wake: false } });
  } catch (err) {
    if (!suspendOnFailure || isPaused(sandbox.state) || sandbox.state.phase === "ended") throw err;
    sandbox.services.log.error({ err, sandboxId: sandbox.spec.id }, "a sandbox could not be saved, so it is suspended");
    await suspend(sandbox, UNSAVED);
  }
}
