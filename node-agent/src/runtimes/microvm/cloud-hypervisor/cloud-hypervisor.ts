import { chmod, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { pollUntil } from "../../../host/retry.ts";
import type { Slot } from "../../../slots/slots.ts";
import { JAILED } from "../jailed.ts";
import { callVmm } from "../rust-vmm/api.ts";
import type { BootRequest, Driver, Launch, Monitor } from "../rust-vmm/driver.ts";
import { inRunFolder, readFromVmm } from "../rust-vmm/run-folder.ts";
import { BOOT_LINKS, bootArguments, CONSOLE_LINK, RESTORE_ARGUMENTS } from "./arguments.ts";

const START_TIMEOUT_MS = 120_000;

/** The files of its snapshots. */
const [CONFIG, STATE, MEMORY] = ["config.json", "state.json", "memory-ranges"];

const Status = z.object({ state: z.string() });
const Config = z.looseObject({
  memory: z.looseObject({ zones: z.tuple([z.looseObject({ shared: z.boolean() })]) }),
  payload: z.looseObject({ initramfs: z.string().nullish() }),
  serial: z.looseObject({ mode: z.string() }),
});
/** A saved state's `devices`. The state stays text, since it has numbers that a double would round. */
const Devices = z.object({ config: Config, state: z.string() });

const call = (slot: Slot, name: string, body?: object): Promise<unknown> =>
  callVmm(slot, "PUT", `/api/v1/vm.${name}`, body);
const statusOf = async (slot: Slot): Promise<string> =>
  Status.parse(await callVmm(slot, "GET", "/api/v1/vm.info")).state;

async function put(slot: Slot, name: string, content: string): Promise<void> {
  await writeFile(inRunFolder(slot, name), content, { flag: "wx" });
  await chmod(inRunFolder(slot, name), 0o444);
}

/**
 * Cloud Hypervisor would write all of a guest's memory to this file at each snapshot, used or not, and copy it all back at a restore.
 * An empty one that it can't replace prevents both. The memory is then a mapping of a file that clones share, and only its changed
 * pages are saved.
 */
const declineMemory = (slot: Slot): Promise<void> => put(slot, MEMORY, "");

/** It does what its command line says after it has opened its API, and has no machine to describe until then. */
async function untilStatus(slot: Slot, wanted: string): Promise<void> {
  async function holds(): Promise<boolean> {
    await callVmm(slot, "GET", "/api/v1/vmm.ping");
    return (await statusOf(slot).catch(() => undefined)) === wanted;
  }
  if (!(await pollUntil(holds, { signal: AbortSignal.timeout(START_TIMEOUT_MS), maxWaitMs: 20 })))
    throw new Error(`The machine never became ${wanted}`);
}

/**
 * Makes links that are only for its start, and returns how to remove them. When a guest crashes, Cloud Hypervisor empties the
 * console's file and reboots the guest. Without the links, the console is kept, and it exits because it finds no kernel.
 */
async function linkForStart(slot: Slot, targets: Record<string, string> = {}): Promise<() => Promise<unknown>> {
  const links = Object.entries({ ...targets, [CONSOLE_LINK]: JAILED.console });
  await Promise.all(links.map(([name, target]) => symlink(target, inRunFolder(slot, name))));
  return () => Promise.all(links.map(([name]) => rm(inRunFolder(slot, name))));
}

async function boot({ slot, machine, memoryFile, isTemplate }: BootRequest): Promise<Launch> {
  await declineMemory(slot);
  const removeLinks = await linkForStart(slot, BOOT_LINKS);
  async function start(): Promise<void> {
    await untilStatus(slot, "Running");
    await removeLinks();
  }
  const binds = [{ source: memoryFile, target: JAILED.memory, writable: isTemplate }];
  return { args: bootArguments(machine, { isTemplate }), binds, start };
}

async function restore(slot: Slot, devicesFile: string): Promise<Launch> {
  const { config, state } = Devices.parse(JSON.parse(await readFile(devicesFile, "utf8")));
  // It would open this, though it has no use for it.
  config.payload.initramfs = null;
  // The two ways in which a template differs from its clones.
  config.memory.zones[0].shared = false;
  config.serial = { ...config.serial, mode: "File", file: join(JAILED.run, CONSOLE_LINK) };
  await Promise.all([put(slot, CONFIG, JSON.stringify(config)), put(slot, STATE, state), declineMemory(slot)]);
  const removeLinks = await linkForStart(slot);
  async function start(): Promise<void> {
    await untilStatus(slot, "Paused");
    await removeLinks();
    await call(slot, "resume");
  }
  return { args: RESTORE_ARGUMENTS, binds: [], start };
}

async function saveDevices(slot: Slot): Promise<Buffer> {
  for (const name of [CONFIG, STATE]) await rm(inRunFolder(slot, name), { force: true });
  // It fails when it comes to the memory, which is last. So the two files before that are judged by whether they are whole.
  const failure = await call(slot, "snapshot", { destination_url: `file://${JAILED.run}` }).catch(
    (error: unknown) => error,
  );
  try {
    const [config, state] = [String(await readFromVmm(slot, CONFIG)), String(await readFromVmm(slot, STATE))];
    JSON.parse(state);
    return Buffer.from(JSON.stringify(Devices.parse({ config: JSON.parse(config), state })));
  } catch (error) {
    throw new AggregateError([failure, error], "Cloud Hypervisor didn't save its devices");
  }
}

const monitor = (slot: Slot): Monitor => ({
  pause: async () => void (await call(slot, "pause")),
  saveDevices: () => saveDevices(slot),
  async resume() {
    if ((await statusOf(slot)) === "Paused") await call(slot, "resume");
  },
  announceSize: async (id, bytes) => void (await call(slot, "resize-disk", { id, desired_size: bytes })),
});

export const CLOUD_HYPERVISOR: Driver = {
  name: "cloud-hypervisor",
  title: "Cloud Hypervisor",
  testedVersion: "53.0",
  versionPattern: /^cloud-hypervisor v(\d+\.\d+)/,
  nests: true,
  opensTapByName: false,
  needsTapUp: true,
  bootsOnMappedFile: true,
  kernel: (assets) => assets.kernel,
  hardware: (machine) => bootArguments(machine, { isTemplate: true }),
  boot,
  restore,
  monitor,
};
