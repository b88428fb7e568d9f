import { ServiceError } from "@kilnbox/errors";
import { LIMITS, newId } from "@kilnbox/model";
import type { Guest } from "../guest-client/guest.ts";
import type { Image } from "../host/image-files.ts";

// The programs that these run are in node-agent/desktop.

const PROGRAMS = "/usr/lib/kilnbox-desktop";
const SHOWN_BYTES = 1500;

/** Gives what it printed if it failed. */
async function run(guest: Guest, { env }: Image, user: string, argv: string[]): Promise<string | undefined> {
  const command = { processId: newId("p"), argv, user, cwd: "/", env, timeoutMs: LIMITS.maxStartTimeoutMs };
  const { exit, stdout, stderr } = await guest.processes.exec(command, { forget: true });
  return exit?.exitCode === 0 ? undefined : Buffer.concat([stdout, stderr]).subarray(-SHOWN_BYTES).toString();
}

/** Gives once the desktop is drawn. */
export async function startDesktop(guest: Guest, image: Image): Promise<void> {
  const seconds = String(LIMITS.maxStartTimeoutMs / 2000);
  const output = await run(guest, image, "root", [`${PROGRAMS}/start`, seconds]);
  if (output === undefined) return;
  throw new ServiceError(
    "image_start_failed",
    `The image's desktop didn't start. Give the sandbox more memory, or mend the image. Its output ends:\n${output}`,
  );
}

/** A failure is left alone: the sandbox's user may have removed the browser, and must still be able to use the rest. */
export async function trustInBrowser(guest: Guest, image: Image, certificateFile: string): Promise<void> {
  await run(guest, image, "user", [`${PROGRAMS}/trust`, certificateFile]);
}
