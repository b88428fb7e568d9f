import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { LIMITS } from "@kilnbox/model";
import { CONTAINER_CGROUP, type WriteLimit } from "../../host/cgroup.ts";
import type { Host } from "../../host/host.ts";
import type { Image } from "../../host/image-files.ts";
import { firstUid } from "../../network/addresses.ts";
import type { InstanceRecord, Slot, SlotLimits } from "../../slots/slots.ts";
import type { Manifest } from "../../storage/manifest.ts";
import { cpuVariables } from "../cpu-variables.ts";
import type { ImageMounts } from "../overlay/image-mounts.ts";
import { isHostMountable, overlayFor } from "../overlay/overlay-disk.ts";
import {
  basisOf,
  type Capabilities,
  CHANNEL_SOCKET,
  type Created,
  type CreateRequest,
  type Fingerprint,
  type Hardware,
  type InstanceHandle,
  type Runtime,
  type Template,
} from "../runtime.ts";
import { AGENT_IN_JAIL, ociConfig } from "./oci-config.ts";
import { RuncInstance } from "./runc-instance.ts";
import { loadSeccompProfile } from "./seccomp.ts";

/** On top of what commands may use, so that they can't starve the guest agent. */
const AGENT_MEMORY_MB = 96;
const AGENT_TASKS = 512;
const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);

export const RUNC_CAPABILITIES: Capabilities = {
  ownKernel: false,
  bootsLinux: false,
  savesMemory: false,
  waitsForSpace: false,
  routed: false,
};

/**
 * Containers. runc runs once, in a throwaway mount namespace that holds the sandbox's disk and overlay. So the host's mount table
 * never grows, and killing the container's cgroup is all that it takes to free them.
 */
export class RuncRuntime implements Runtime {
  readonly name = "runc";
  readonly capabilities = RUNC_CAPABILITIES;
  readonly #host: Host;
  readonly #mounts: ImageMounts;
  readonly #writeLimit: WriteLimit | undefined;
  #seccomp: object | undefined;

  constructor({ host, mounts, writeLimit }: { host: Host; mounts: ImageMounts; writeLimit: WriteLimit | undefined }) {
    this.#host = host;
    this.#mounts = mounts;
    this.#writeLimit = writeLimit;
  }

  async fingerprint(): Promise<Fingerprint> {
    return { usable: true, version: basename(this.#host.assets.dirs.toolchainDir), acceleration: "native" };
  }

  limitsFor({ shape }: Hardware): SlotLimits {
    return { memoryMb: shape.memoryMb + AGENT_MEMORY_MB, tasks: LIMITS.maxTasks + AGENT_TASKS };
  }

  /** Many programs count the host's CPUs, whatever their cgroup's quota is. */
  envFor({ shape }: Hardware): Record<string, string> {
    return cpuVariables(shape);
  }

  async prepare(_hardware: Hardware, image: Image): Promise<Template> {
    return { basis: { image: this.#host.cache.nameOf(image.dir) }, start: "boot", programsRunning: false };
  }

  async canRestore(manifest: Manifest): ReturnType<Runtime["canRestore"]> {
    if (isHostMountable(manifest) && !manifest.memory) return { ok: true };
    return {
      ok: false,
      reason: `${manifest.runtime} saved it, and a container can start only from a container's disk`,
    };
  }

  async create(slot: Slot, request: CreateRequest): Promise<Created> {
    const { hardware, image, source } = request;
    const record = { pid: await this.#run(slot, request), basis: basisOf(source) };
    return {
      handle: new RuncInstance(this.#host, slot, record),
      // Its only process is the guest agent, which already waits for its first call.
      start: async () => {},
      setup: {
        request: { memoryMb: hardware.shape.memoryMb, cpus: Math.ceil(hardware.shape.cpu), workdir: image.workdir },
      },
    };
  }

  async recover(slot: Slot, _hardware: Hardware, record: InstanceRecord): Promise<InstanceHandle> {
    await slot.requireProcess(record.pid);
    return new RuncInstance(this.#host, slot, record);
  }

  /** The mounts are those of every runtime whose disk the host mounts. */
  collect(): Promise<void> {
    return this.#mounts.unmountRemoved(this.#host.assets.dirs.cacheDir);
  }

  uninstall(): Promise<void> {
    return this.#mounts.unmountAll();
  }

  /** Gives the pid of its PID 1. */
  async #run(slot: Slot, request: CreateRequest): Promise<number> {
    const [{ shape }, { hostname }] = [request.hardware, request];
    const { assets, launcher } = this.#host;
    const uid = firstUid(slot.number);
    const { binds, trees } = await slot.cgroup.delegate(uid);
    const deviceLimits = this.#writeLimit ? await slot.cgroup.writeLimits(this.#writeLimit, CONTAINER_CGROUP) : [];
    const config = join(slot.dir, "config.json");
    const hierarchies = trees.map(({ name }) => name);
    this.#seccomp ??= loadSeccompProfile(assets.dirs.toolchainDir);
    await writeFile(config, JSON.stringify(ociConfig({ hostname, shape, uid, hierarchies, seccomp: this.#seccomp })));

    const run = ["run", "--detach", "--bundle=/bundle", `--preserve-fds=${1 + trees.length}`, slot.id];
    const runc = await launcher.launch({
      dir: slot.dir,
      toolchain: assets.dirs.toolchainDir,
      binds: [
        ...binds,
        { source: config, target: "/bundle/config.json" },
        { source: assets.guestAgent, target: AGENT_IN_JAIL },
      ],
      devices: DEVICES,
      sockets: [CHANNEL_SOCKET],
      trees: trees.map(({ dir }) => dir),
      overlay: await overlayFor({ host: this.#host, mounts: this.#mounts }, slot, request, deviceLimits),
      argv: ["/usr/sbin/runc", "--root=/run/runc", ...run],
    });
    const { exitCode, output } = await runc.exited;
    if (exitCode !== 0) throw new Error(`runc failed: ${output}`);

    return slot.cgroup.containerPid();
  }
}
