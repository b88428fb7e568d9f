import { randomBytes } from "node:crypto";
import { hasCode } from "@kilnbox/errors";
import { Id, LIMITS, type Mount } from "@kilnbox/model";
import { z } from "zod";
import type { CallLimits } from "./call.ts";
import { Calls } from "./calls.ts";
import type { Channel } from "./channel.ts";
import { GuestCode } from "./guest-code.ts";
import { GuestFiles } from "./guest-files.ts";
import { type GUEST, NAMESERVER } from "./guest-network.ts";
import { GuestPorts } from "./guest-ports.ts";
import { Count, GuestProcesses } from "./guest-processes.ts";

/** The guest sets its clock to when a handshake was sent, so one that took longer than this is followed by another. */
const CLOCK_TOLERANCE_MS = 500;
const FREEZE_TIMEOUT_MS = 5000;
const SYNC_TIMEOUT_MS = 10 * 60_000;

const Resources = z.object({ memoryUsedBytes: Count, memoryCacheBytes: Count.default(0), diskUsedBytes: Count });

export const Identity = z.object({ hostname: z.string(), machineId: z.string() });
export type Identity = z.infer<typeof Identity>;

export const newIdentity = (hostname: string): Identity => ({ hostname, machineId: randomBytes(16).toString("hex") });

/** The fields are explained in guest/handshake.go. */
export interface Handshake extends Partial<Identity> {
  offline?: boolean;
  restored?: boolean;
  disconnect?: boolean;
  env?: Record<string, string>;
  rehearsal?: boolean;
}

export interface Setup {
  memoryMb: number;
  /** For a guest that shares the host's kernel, and has to be told. */
  cpus?: number;
  interface?: typeof GUEST;
  workdir?: string;
  /** Where they are lower than usual. */
  maxTasks?: number;
  maxTasksPerCommand?: number;
}

/** The calls that a guest agent answers. Each answer is parsed and bounded on its way in, and trusted no further. */
export class Guest {
  readonly channel: Channel;
  readonly processes: GuestProcesses;
  readonly files: GuestFiles;
  readonly code: GuestCode;
  readonly ports: GuestPorts;
  readonly #calls: Calls;

  constructor(channel: Channel) {
    this.channel = channel;
    this.#calls = new Calls(channel);
    this.processes = new GuestProcesses(this.#calls);
    this.files = new GuestFiles(this.#calls);
    this.ports = new GuestPorts(this.#calls);
    this.code = new GuestCode(this.#calls);
  }

  /** Once for each boot. A microVM works out its commands' memory for itself. */
  setup(options: Setup, limits?: Partial<CallLimits>): Promise<void> {
    const { maxTasks, maxTasksPerCommand } = { ...LIMITS, ...options };
    const request = {
      memoryBytes: options.memoryMb * 2 ** 20,
      cpus: options.cpus,
      maxTasks,
      maxTasksPerCommand,
      nameserver: NAMESERVER,
      interface: options.interface,
      workdir: options.workdir,
    };
    return this.#calls.tell("setup", request, limits);
  }

  /** For a guest that shares the host's kernel. */
  resize({ memoryMb, cpus }: { memoryMb: number; cpus: number }): Promise<void> {
    return this.#calls.tell("resize", { memoryBytes: memoryMb * 2 ** 20, cpus });
  }

  /** Outer paths first, so that one can be inside another. */
  async mount(volumes: (Mount & { layers?: number[] })[]): Promise<void> {
    const requests = volumes.map(({ path, readOnly, layers }, slot) => ({ slot, path, readOnly, layers }));
    for (const request of requests.sort((a, b) => a.path.length - b.path.length))
      await this.#calls.tell("mount", request, { timeoutMs: SYNC_TIMEOUT_MS });
  }

  trust(request: { certificate: string; own: string; bundle: string }): Promise<void> {
    return this.#calls.tell("trust", request);
  }

  measure(signal: AbortSignal): Promise<z.infer<typeof Resources>> {
    return this.#calls.ask("measure", {}, Resources, { signal });
  }

  /** After every restore and every stop, before anything else runs. Gives the processes that keep the sandbox awake. */
  async handshake(request: Handshake, limits: Partial<CallLimits> = {}): Promise<string[]> {
    const send = (fields: Handshake): Promise<string[]> => {
      const fresh = { unixMs: Date.now(), entropy: randomBytes(64).toString("base64") };
      return this.#calls.ask("handshake", { ...fields, ...fresh }, z.array(Id).max(256), { ...limits, urgent: true });
    };
    const sentMs = performance.now();
    const awake = await send(request);
    return request.rehearsal || performance.now() - sentMs < CLOCK_TOLERANCE_MS ? awake : send({});
  }

  /**
   * Stops a microVM's programs until the next handshake, and holds the channel. The answer also shows that the guest has
   * read all that was sent before. One that gives none is saved as it is, unless its disk had to be synced.
   */
  async freeze({ sync }: { sync: boolean }): Promise<{ answered: boolean }> {
    const limits = { timeoutMs: sync ? SYNC_TIMEOUT_MS : FREEZE_TIMEOUT_MS, urgent: true };
    const told = this.#calls.tell("freeze", { sync }, limits);
    this.channel.hold();
    try {
      await told;
      return { answered: true };
    } catch (error) {
      if (sync || !hasCode(error, "sandbox_unresponsive")) throw error;
      return { answered: false };
    }
  }
}
