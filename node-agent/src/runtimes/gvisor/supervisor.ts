import { text } from "node:stream/consumers";
import { ServiceError } from "@kilnbox/errors";
import { z } from "zod";
import type { Slot } from "../../slots/slots.ts";

/** The socket in a slot's folder at which `kilnbox-jail supervise` answers. */
export const CONTROL_SOCKET = "control";

/** Paths are the jail's. */
export interface SupervisorRequest {
  argv: string[];
  /** For the command that starts the sandbox. */
  start?: {
    /** Named pipes. */
    stdin: string;
    stdout: string;
    pidFile: string;
    /** How many the guest sees. */
    cpus: number;
    /** The fields are explained in jail/memory_watch.go. */
    memory: { stat: string; tasks: string; kills: string; guestBytes: number; totalBytes: number; cpus: number };
  };
  /** The command isn't run if the sandbox has more than this open in deleted files. */
  maxDeletedBytes?: number;
}

const Reply = z.object({ exitCode: z.int(), output: z.string(), deletedBytes: z.int().optional() });

const megabytes = (bytes: number): number => Math.ceil(bytes / 2 ** 20);

/** Runs a program in the sandbox's jail, after any that is still running there. Gives its output, or throws if it fails. */
export async function runInJail(slot: Slot, request: SupervisorRequest): Promise<string> {
  const socket = await slot.connect(CONTROL_SOCKET);
  socket.write(`${JSON.stringify(request)}\n`);
  const answer = await text(socket);
  if (!answer) throw new Error("The sandbox ended while runsc was at work");
  const { exitCode, output, deletedBytes } = Reply.parse(JSON.parse(answer));
  if (deletedBytes)
    throw new ServiceError(
      "invalid_request",
      `The sandbox's programs have ${megabytes(deletedBytes)} MB of deleted files open, and under gVisor its memory can be saved with at most ${megabytes(request.maxDeletedBytes ?? 0)} MB. Close those files, or ask again with memory: false.`,
    );
  if (exitCode !== 0) throw new Error(`runsc failed: ${output.slice(-2000)}`);
  return output;
}
