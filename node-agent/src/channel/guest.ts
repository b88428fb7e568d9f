import { randomBytes } from "node:crypto";
import { LIMITS } from "@kilnbox/model";
import { type GUEST, NAMESERVER } from "../network/addresses.ts";
import type { CallLimits } from "./call.ts";
import { Calls } from "./calls.ts";
import type { Channel } from "./channel.ts";
import { GuestCode } from "./guest-code.ts";
import { GuestFiles } from "./guest-files.ts";
import { GuestProcesses } from "./guest-processes.ts";

/** The calls that a guest agent answers. Each answer is parsed and bounded on its way in, and trusted no further. */
export class Guest {
  readonly channel: Channel;
  readonly processes: GuestProcesses;
  readonly files: GuestFiles;
  readonly code: GuestCode;
  readonly #calls: Calls;

  constructor(channel: Channel) {
    this.channel = channel;
    this.#calls = new Calls(channel);
    this.processes = new GuestProcesses(this.#calls);
    this.files = new GuestFiles(this.#calls);
    this.code = new GuestCode(this.#calls);
  }

  /** Once for each boot. A microVM works out its commands' memory for itself. */
  setup(options: { memoryMb: number; interface?: typeof GUEST }, limits?: CallLimits): Promise<void> {
    const { maxTasks, maxTasksPerCommand } = LIMITS;
    const request = {
      memoryBytes: options.memoryMb * 2 ** 20,
      maxTasks,
      maxTasksPerCommand,
      nameserver: NAMESERVER,
      interface: options.interface,
    };
    return this.#calls.tell("setup", request, limits);
  }

  /** After every restore, before anything else runs. */
  handshake(identity: { hostname: string; offline: boolean }): Promise<void> {
    const fresh = {
      unixMs: Date.now(),
      entropy: randomBytes(64).toString("base64"),
      machineId: randomBytes(16).toString("hex"),
    };
    return this.#calls.tell("handshake", { ...identity, ...fresh });
  }
}
