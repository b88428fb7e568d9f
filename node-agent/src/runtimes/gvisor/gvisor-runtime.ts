import { existsSync } from "node:fs";
import { chmod, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@kilnbox/errors";
import { canRestore, compatibilityKey, type Shape, TIERS } from "@kilnbox/model";
import type { WriteLimit } from "../../host/cgroup.ts";
import { hostCpu } from "../../host/cpu.ts";
import type { Host } from "../../host/host.ts";
import type { Image } from "../../host/image-files.ts";
import type { Jailed } from "../../host/launcher.ts";
import { firstUid } from "../../network/addresses.ts";
import type { InstanceRecord, Slot, SlotLimits } from "../../slots/slots.ts";
import { diskDirOf } from "../../storage/layers.ts";
import type { Manifest } from "../../storage/manifest.ts";
import { cpuVariables } from "../cpu-variables.ts";
import type { ImageMounts } from "../overlay/image-mounts.ts";
import { isHostMountable, overlayFor } from "../overlay/overlay-disk.ts";
import {
  basisOf,
  type Capabilities,
  type Created,
  type CreateRequest,
  type Fingerprint,
  type Hardware,
  type InstanceHandle,
  type Runtime,
  type Template,
} from "../runtime.ts";
import { CONFIG, GvisorState, IMAGE_PATH, layImage, makeOwnDir, removeImage } from "./checkpoint.ts";
import { explainDeath } from "./death.ts";
import { GvisorInstance } from "./gvisor-instance.ts";
import { alarmLevels, cpusOf, limitsFor, shownCpusOf, taskLimitsOf } from "./limits.ts";
import { linkCommands } from "./links.ts";
import { ociConfig } from "./oci-config.ts";
import { PIPES } from "./pipes.ts";
import { examineRunsc, guestFeatures, keepPrograms, type RunscSource, runscIn } from "./program.ts";
import { JAILED, OWN, runsc } from "./runsc-arguments.ts";
import { CONTROL_SOCKET, runInJail } from "./supervisor.ts";

export const GVISOR_CAPABILITIES: Capabilities = {
  ownKernel: true,
  bootsLinux: false,
  savesMemory: true,
  waitsForSpace: false,
  routed: true,
};

interface Options {
  host: Host;
  mounts: ImageMounts;
  writeLimit: WriteLimit | undefined;
  runsc?: RunscSource;
}

async function writeConfig(slot: Slot, shape: Shape): Promise<void> {
  await writeFile(join(slot.dir, CONFIG), JSON.stringify(ociConfig(shape)));
  await chmod(join(slot.dir, CONFIG), 0o444);
}

/** gVisor: a kernel that runs as a process of the host's. Every sandbox boots, since a restore is no quicker and shares no memory. */
export class GvisorRuntime implements Runtime {
  readonly name = "gvisor";
  readonly capabilities = GVISOR_CAPABILITIES;
  readonly explainDeath = explainDeath;
  readonly #options: Options;
  #found: GvisorState | undefined;

  constructor(options: Options) {
    this.#options = options;
  }

  async fingerprint(): Promise<Fingerprint> {
    const { host, runsc: source } = this.#options;
    if (!source) return { usable: false, reason: "No runsc was given." };
    try {
      const path = "path" in source ? source.path : runscIn(await source.build());
      const [version, features] = [await examineRunsc(host, path), await guestFeatures(host, path)];
      const dir = await keepPrograms(host, path);
      this.#found = { runtime: host.cache.nameOf(dir), cpu: compatibilityKey("gvisor", hostCpu().model, features) };
      return { usable: true, version, acceleration: "native", compatibility: this.#found.cpu };
    } catch (error) {
      return { usable: false, reason: `gVisor can't be used here. ${messageOf(error)}` };
    }
  }

  limitsFor({ shape }: Hardware): SlotLimits {
    return limitsFor(shape);
  }

  envFor({ shape }: Hardware): Record<string, string> {
    return cpuVariables(shape);
  }

  async prepare(_hardware: Hardware, image: Image): Promise<Template> {
    return { basis: { image: this.#options.host.cache.nameOf(image.dir) }, start: "boot", programsRunning: false };
  }

  async canRestore(manifest: Manifest): ReturnType<Runtime["canRestore"]> {
    const reason = this.#objection(manifest);
    return reason ? { ok: false, reason } : { ok: true };
  }

  async create(slot: Slot, request: CreateRequest): Promise<Created> {
    const { hardware, image, source } = request;
    const saved = source.kind === "saved" && source.manifest.memory ? source : undefined;
    const state = saved ? GvisorState.parse(saved.manifest.memory?.state) : this.#state;
    const programDir = this.#options.host.cache.dirOf(state.runtime);
    await makeOwnDir(slot);
    await (saved ? layImage(slot, saved) : writeConfig(slot, hardware.shape));
    const { pid, exited } = await this.#jail(slot, request, programDir);

    const pidFile = join(JAILED.own, OWN.pid);
    const options = ["--detach", `--bundle=${JAILED.bundle}`, `--pid-file=${pidFile}`];
    const argv = runsc(programDir, ...(saved ? ["restore", IMAGE_PATH] : ["run"]), ...options);
    const cpus = cpusOf(hardware.shape);
    const memory = {
      stat: JAILED.memoryStat,
      tasks: JAILED.taskCount,
      kills: JAILED.oomKills,
      cpus,
      ...alarmLevels(hardware.shape),
    };
    const pipes = { stdin: `/${PIPES.toGuest}`, stdout: `/${PIPES.fromGuest}` };
    return {
      handle: new GvisorInstance(this.#options.host, slot, { pid, basis: basisOf(source), state }, exited),
      async start() {
        await runInJail(slot, { argv, start: { ...pipes, pidFile, cpus: shownCpusOf(hardware.shape), memory } });
        if (saved) await removeImage(slot);
      },
      setup: saved
        ? undefined
        : { request: { memoryMb: hardware.shape.memoryMb, workdir: image.workdir, ...taskLimitsOf(hardware.shape) } },
    };
  }

  async recover(slot: Slot, _hardware: Hardware, record: InstanceRecord): Promise<InstanceHandle> {
    await slot.requireProcess(record.pid);
    return new GvisorInstance(this.#options.host, slot, record);
  }

  #objection(manifest: Manifest): string | undefined {
    const { runtime, memory } = manifest;
    if (!isHostMountable(manifest) || (memory && runtime !== this.name)) return `${runtime} saved it`;
    if (!memory) return undefined;
    if (!existsSync(this.#options.host.cache.dirOf(memory.program)))
      return `the runsc that saved it, ${memory.program}, is no longer in the cache`;
    return canRestore(this.#state.cpu, memory.compatibility) ? undefined : "it was saved on a host with another CPU";
  }

  async #jail(slot: Slot, request: CreateRequest, programDir: string): Promise<Jailed> {
    const { host, writeLimit } = this.#options;
    const { shape } = request.hardware;
    const deviceLimits = writeLimit ? await slot.cgroup.writeLimits(writeLimit, "") : [];
    const { memoryStat, taskCount, oomKills } = slot.cgroup.usageFiles();
    const pipes = Object.values(PIPES);
    return host.launcher.launch({
      dir: slot.dir,
      toolchain: host.assets.dirs.toolchainDir,
      binds: [
        { source: host.assets.jail, target: JAILED.jail },
        { source: programDir, target: JAILED.program },
        { source: CONFIG, target: join(JAILED.bundle, "config.json") },
        { source: memoryStat, target: JAILED.memoryStat },
        { source: taskCount, target: JAILED.taskCount },
        { source: oomKills, target: JAILED.oomKills },
        { source: diskDirOf(slot.dir), target: JAILED.own, writable: true },
        ...pipes.map((name) => ({ source: name, target: `/${name}` })),
      ],
      devices: ["/dev/null", "/dev/urandom"],
      sockets: [CONTROL_SOCKET],
      pipes,
      confine: { uid: firstUid(slot.number), ...slot.cgroup.membership() },
      overlay: await overlayFor(this.#options, slot, request, deviceLimits),
      guest: {
        memoryBytes: shape.memoryMb * 2 ** 20,
        commands: linkCommands({ online: TIERS[shape.isolation].network }),
      },
      argv: [JAILED.jail, "supervise"],
      env: ["GOMAXPROCS=1"],
    });
  }

  get #state(): GvisorState {
    if (!this.#found) throw new Error("The runtime gvisor hasn't been found usable");
    return this.#found;
  }
}
