import { chmod, chown, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "@kilnbox/errors";
import { fingerprint, imageIdIn, LIMITS } from "@kilnbox/model";
import { type Guest, newIdentity } from "../../guest-client/guest.ts";
import { GUEST, NAMESERVER } from "../../guest-client/guest-network.ts";
import { INTERPRETERS } from "../../guest-client/interpreters/interpreters.ts";
import type { Image } from "../../host/image-files.ts";
import { TRANSIENT } from "../../host/pins.ts";
import { startPrograms, startsPrograms } from "../../images/image-programs.ts";
import type { Hardware, Template } from "../runtime.ts";
import { type BootTools, GuestFailure, withBooted } from "./boot.ts";
import { type Machine, machineFor } from "./machine.ts";

const TEMPLATE_FORMAT = 1;
/** An emulated boot now and then hangs, and a second try costs less than waiting. A busy host needs the longer one. */
export const [FIRST_BOOT_TIMEOUT_MS, BOOT_TIMEOUT_MS] = [120_000, 300_000];
/** What the kernel has put off, such as freeing what the last command used, every clone would otherwise do for itself. */
const SETTLE_MS = 300;

const hasOwnPrograms = (image: Image): boolean => startsPrograms(image) || image.init !== undefined;

/** Each image and size is booted once and saved, and every sandbox is a clone of that. */
export async function obtainTemplate(
  tools: BootTools,
  hardware: Hardware,
  image: Image,
  queueForBoot: () => Promise<Disposable | undefined>,
): Promise<Template> {
  const { assets, cache, pins } = tools.host;
  const machine = machineFor(hardware, image);
  const { kernelDir, programsDir } = assets.dirs;
  const guestSettings = [GUEST, NAMESERVER, LIMITS.maxTasks, LIMITS.maxTasksPerCommand];
  const software = [image.digest, basename(kernelDir), basename(programsDir), image.kernel && INTERPRETERS.python];
  const key = fingerprint([TEMPLATE_FORMAT, machine.diskGb, software, guestSettings, tools.vmm.templateKey(machine)]);
  const make = async (work: string): Promise<string[]> => {
    if (imageIdIn(hardware.shape.image)) await writeFile(join(work, TRANSIENT), "");
    return makeTemplate(tools, machine, image, work, FIRST_BOOT_TIMEOUT_MS);
  };
  const { dir, made } = await cache.obtain("template", key, make, queueForBoot);
  // It was collected just now, so the next look won't find it, and will make another.
  if (!(await pins.pin(dir))) return obtainTemplate(tools, hardware, image, queueForBoot);
  return {
    basis: { image: cache.nameOf(image.dir), template: cache.nameOf(dir) },
    start: made ? "boot" : "snapshot",
    programsRunning: hasOwnPrograms(image),
  };
}

async function makeTemplate(
  tools: BootTools,
  machine: Machine,
  image: Image,
  dir: string,
  timeoutMs: number,
): Promise<string[]> {
  const { log } = tools.host;
  log.info({ vcpus: machine.vcpus, memoryMb: machine.memoryMb, diskGb: machine.diskGb }, "booting a template");
  try {
    return await withBooted(tools, { machine, dir, workdir: image.workdir, timeoutMs }, async (guest, vm) => {
      await warmUp(guest, image);
      const names = await vm.save();
      await Promise.all(names.flatMap((name) => [chown(join(dir, name), 0, 0), chmod(join(dir, name), 0o444)]));
      return names;
    });
  } catch (err) {
    if (err instanceof GuestFailure && hasCode(err.cause, "image_start_failed")) {
      // Whoever asked for it may have stopped waiting.
      log.warn({ err: err.cause }, "a template's programs failed to start");
      throw err.cause;
    }
    if (timeoutMs === BOOT_TIMEOUT_MS) throw err;
    log.warn({ err }, "a template failed to boot; trying again");
    return makeTemplate(tools, machine, image, dir, BOOT_TIMEOUT_MS);
  }
}

/** Whatever is loaded or written now, no clone has to load or write for itself. */
async function warmUp(guest: Guest, image: Image): Promise<void> {
  await guest.handshake(newIdentity("template"));
  await startPrograms(guest, image, { init: true });
  await guest.code.warmUp(image);
  await guest.processes.warmUp(["bash", "-c", `${image.warmUp ?? ":"}; /bin/true; sync`], image.env);
  if (hasOwnPrograms(image)) await guest.freeze({ sync: true });
  await sleep(SETTLE_MS);
}
