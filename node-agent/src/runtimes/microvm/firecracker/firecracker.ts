import { existsSync } from "node:fs";
import { chown, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { Slot } from "../../../slots/slots.ts";
import { JAILED } from "../jailed.ts";
import { callVmm, JAILED_API_SOCKET } from "../rust-vmm/api.ts";
import type { BootRequest, Driver, Launch, Monitor } from "../rust-vmm/driver.ts";
import { readFromVmm, vmmUid } from "../rust-vmm/run-folder.ts";
import { pathOfDisk } from "../rust-vmm/storage-daemon.ts";
import { configurationOf } from "./configuration.ts";
import { hasSeccomp } from "./seccomp-check.ts";

// Firecracker's output is a pipe that breaks when the agent ends. A line of log would then raise SIGPIPE, whose handler waits for the
// logger's lock for ever. An error that ends Firecracker is printed anyway, and its API answers with the others.
const ARGS = ["--api-sock", JAILED_API_SOCKET, "--level", "Off"];
const STATE_FILE = "state";
/** Each snapshot writes the pages that have changed since the last one here. After a boot, that adds up to the whole memory. */
const JAILED_DIFF = "/vm/diff";
/** Enough to write the largest guest's memory to a slow disk. */
const SNAPSHOT_TIMEOUT_MS = 30 * 60_000;

const Status = z.object({ state: z.string() });

/** A restored guest's pages are read from its mapping, so what Firecracker writes of them is thrown away. */
const unusedDiffOf = (slot: Slot): string => join(slot.dir, "diff");

const keepConsole = (slot: Slot): Promise<unknown> =>
  callVmm(slot, "PUT", "/serial", { serial_out_path: JAILED.console });

async function boot({ slot, machine, memoryFile, isTemplate }: BootRequest): Promise<Launch> {
  async function start(): Promise<void> {
    if (!isTemplate) await keepConsole(slot);
    for (const [path, body] of configurationOf(machine)) await callVmm(slot, "PUT", path, body);
    await callVmm(slot, "PUT", "/actions", { action_type: "InstanceStart" });
  }
  return { args: ARGS, binds: [{ source: memoryFile, target: JAILED_DIFF, writable: true }], start };
}

async function restore(slot: Slot, devicesFile: string): Promise<Launch> {
  await writeFile(unusedDiffOf(slot), "", { mode: 0o600 });
  await chown(unusedDiffOf(slot), vmmUid(slot), vmmUid(slot));
  async function start(): Promise<void> {
    await keepConsole(slot);
    await callVmm(slot, "PUT", "/snapshot/load", {
      snapshot_path: JAILED.devices,
      mem_backend: { backend_type: "File", backend_path: JAILED.memory },
      track_dirty_pages: true,
      resume_vm: true,
    });
  }
  const binds = [
    { source: devicesFile, target: JAILED.devices },
    { source: unusedDiffOf(slot), target: JAILED_DIFF, writable: true },
  ];
  return { args: ARGS, binds, start };
}

class FirecrackerMonitor implements Monitor {
  readonly #slot: Slot;
  /** Whether a snapshot is known to have been made since the guest was paused. */
  #snapshotMade = false;

  constructor(slot: Slot) {
    this.#slot = slot;
  }

  async pause(): Promise<void> {
    this.#snapshotMade = false;
    await callVmm(this.#slot, "PATCH", "/vm", { state: "Paused" });
  }

  async saveDevices(): Promise<Buffer> {
    await this.#snapshot();
    return readFromVmm(this.#slot, STATE_FILE);
  }

  async resume(): Promise<void> {
    if (Status.parse(await callVmm(this.#slot, "GET", "/")).state !== "Paused") return;
    // After any pause, its vsock waits for the guest to confirm a reset that only a snapshot announces. It does so before it writes,
    // so one that finds the disk full will do.
    if (!this.#snapshotMade) await this.#snapshot().catch(() => {});
    await callVmm(this.#slot, "PATCH", "/vm", { state: "Resumed" });
  }

  async announceSize(device: string): Promise<void> {
    await callVmm(this.#slot, "PATCH", `/drives/${device}`, { drive_id: device, path_on_host: pathOfDisk(device) });
  }

  async #snapshot(): Promise<void> {
    const files = { snapshot_path: join(JAILED.run, STATE_FILE), mem_file_path: JAILED_DIFF };
    try {
      await callVmm(this.#slot, "PUT", "/snapshot/create", { snapshot_type: "Diff", ...files }, SNAPSHOT_TIMEOUT_MS);
      this.#snapshotMade = true;
    } finally {
      if (existsSync(unusedDiffOf(this.#slot))) await truncate(unusedDiffOf(this.#slot));
    }
  }
}

export const FIRECRACKER: Driver = {
  name: "firecracker",
  title: "Firecracker",
  testedVersion: "1.16.1",
  versionPattern: /^Firecracker v(\d+\.\d+\.\d+)/,
  nests: false,
  opensTapByName: true,
  needsTapUp: false,
  bootsOnMappedFile: false,
  hasSeccomp,
  kernel: (assets) => assets.unpackedKernel,
  hardware: configurationOf,
  boot,
  restore,
  monitor: (slot) => new FirecrackerMonitor(slot),
};
