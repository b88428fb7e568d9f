import { setTimeout as sleep } from "node:timers/promises";
import { ServiceError } from "@kilnbox/errors";
import { LIMITS, newId, type StartCommand } from "@kilnbox/model";
import { Command } from "@kilnbox/proto";
import type { Guest } from "../guest-client/guest.ts";
import type { Image } from "../host/image-files.ts";
import AWAIT_SYSTEMD from "./await-systemd.sh?raw";
import { startDesktop } from "./desktop.ts";

/** The id of the start command's process, by which its output can be read. */
const START = "start";
const LOOK_EVERY_MS = 200;
const SHOWN_BYTES = 1500;
const NEVER = new AbortController().signal;

export const startsPrograms = ({ start, desktop }: Image): boolean => start !== undefined || desktop === true;

/** Waits for the image's init if it has been booted, starts its desktop, runs its start command, and waits until that is ready. */
export async function startPrograms(guest: Guest, image: Image, { init }: { init: boolean }): Promise<void> {
  if (init && image.init) await awaitSystemd(guest, image);
  if (image.desktop) await startDesktop(guest, image);
  const { start, user, workdir, env } = image;
  if (!start) return;
  const cwd = start.cwd ?? workdir;
  await guest.processes.start(
    Command.fromPartial({ processId: START, cmd: start.cmd, argv: start.argv, user, cwd, env }),
    NEVER,
  );
  const deadlineMs = performance.now() + start.timeoutMs;
  for (;;) {
    const ready = await isReady(guest, image, start, Math.max(1000, Math.round(deadlineMs - performance.now())));
    const { exit } = await guest.processes.get(START, false, NEVER);
    // One that ends well may have left a daemon.
    if (exit && exit.exitCode !== 0) throw await failure(guest, `ended with exit code ${exit.exitCode}`);
    if (ready) return;
    if (performance.now() > deadlineMs) throw await failure(guest, `wasn't ready after ${start.timeoutMs} ms`);
    await sleep(LOOK_EVERY_MS);
  }
}

async function isReady(
  guest: Guest,
  { user, workdir, env }: Image,
  { readyCmd: cmd, readyPort, cwd = workdir }: StartCommand,
  timeoutMs: number,
): Promise<boolean> {
  if (readyPort && (await guest.ports.list(readyPort, LOOK_EVERY_MS, NEVER)).length === 0) return false;
  if (!cmd) return true;
  const { exit } = await guest.processes.exec(
    { processId: newId("p"), cmd, user, cwd, env, timeoutMs },
    { forget: true },
  );
  return exit?.exitCode === 0;
}

/** Units that have failed are the user's to look into. An init that isn't systemd isn't waited for. */
async function awaitSystemd(guest: Guest, { env }: Image): Promise<void> {
  const timeoutMs = LIMITS.maxStartTimeoutMs;
  const { exit } = await guest.processes.exec(
    { processId: newId("p"), cmd: AWAIT_SYSTEMD, user: "root", env, timeoutMs },
    { forget: true },
  );
  if (exit?.timedOut)
    throw new ServiceError(
      "image_start_failed",
      `The image's systemd hadn't finished starting after ${timeoutMs} ms. Disable units that wait for the network.`,
    );
}

async function failure(guest: Guest, what: string): Promise<ServiceError> {
  const { outputBytes } = await guest.processes.get(START, false, NEVER);
  let text = "";
  for await (const { output } of guest.processes.output(
    START,
    Math.max(0, outputBytes - SHOWN_BYTES),
    false,
    AbortSignal.timeout(60_000),
  )) {
    text += output?.data ?? "";
    if (text.length >= SHOWN_BYTES) break;
  }
  return new ServiceError(
    "image_start_failed",
    `The image's start command ${what}. It has no network until it is ready. Mend it, and build the image again. Its output ends:\n${text.slice(0, SHOWN_BYTES)}`,
  );
}
