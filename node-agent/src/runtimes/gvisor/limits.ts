import { LIMITS, type Shape } from "@kilnbox/model";
import type { SlotLimits } from "../../slots/slots.ts";

// gVisor enforces no memory limit of its own, and passing one of the host's ends the whole sandbox. So the host's limits are set
// well above the sandbox's, and the jail has the guest agent kill something first.

const MB = 2 ** 20;
/** For the guest agent, on top of the sandbox's memory. */
const AGENT_MB = 32;
/** For gVisor itself. */
const OVERHEAD_MB = 160;
/** What gVisor and the host keep of a process even after it has ended, for the next one. */
const KEPT_MB_PER_TASK = 0.2;
/** What each CPU could still fill while the guest agent looks for something to kill. */
const REACTION_MB = 192;
/** A process of the guest's takes two or three tasks of the host's, and gVisor keeps those of ended processes for later ones. */
const HOST_TASKS_PER_TASK = 4;

/** A save reads these into gVisor's memory, and the overhead must hold them twice. */
export const MAX_DELETED_BYTES = 128 * MB;

export const cpusOf = ({ cpu }: Shape): number => Math.ceil(cpu);

/** With one, gVisor hands every system call from thread to thread through the host's scheduler, which is several times slower. */
export const shownCpusOf = (shape: Shape): number => Math.max(2, cpusOf(shape));

/** A process costs nearly a megabyte here, so a small sandbox may have fewer. A fork bomb then meets this limit first. */
export const taskLimitsOf = ({ memoryMb }: Shape): { maxTasks: number; maxTasksPerCommand: number } => ({
  maxTasks: Math.min(LIMITS.maxTasks, 2 * memoryMb),
  maxTasksPerCommand: Math.min(LIMITS.maxTasksPerCommand, memoryMb),
});

/** The levels at which the guest agent kills its largest process, and its largest command. */
export function alarmLevels(shape: Shape): { guestBytes: number; totalBytes: number } {
  const { memoryMb } = shape;
  const overheadMb = OVERHEAD_MB + KEPT_MB_PER_TASK * taskLimitsOf(shape).maxTasks;
  return { guestBytes: (memoryMb + AGENT_MB) * MB, totalBytes: Math.ceil(memoryMb * 1.01 + overheadMb) * MB };
}

export const limitsFor = (shape: Shape): SlotLimits => ({
  memoryMb: alarmLevels(shape).totalBytes / MB + REACTION_MB * cpusOf(shape),
  tasks: HOST_TASKS_PER_TASK * LIMITS.maxTasks,
});
