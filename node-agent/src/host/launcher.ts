import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { z } from "zod";

/** A setting of a cgroup's that the jail writes for a container's loop device. */
export interface DeviceLimit {
  file: string;
  value: string;
}

export interface JailCommand {
  argv: string[];
  stdin: string;
}

export interface JailSpec {
  /** The instance's folder, where sockets are bound and relative paths start. */
  dir: string;
  /** The toolchain, whose /usr is the jail's. */
  toolchain: string;
  binds: { source: string; target: string; writable?: boolean }[];
  devices: string[];
  /** Listening sockets, which the program gets as descriptors 3 and up. */
  sockets: string[];
  /** Folders that it gets as descriptors after those. */
  trees?: string[];
  /** Named pipes to make, which belong to its uid. */
  pipes?: string[];
  /** It is root in a user namespace, with a second network namespace. The fields are explained in jail/guest_namespaces.go. */
  guest?: { memoryBytes: number; commands: JailCommand[] };
  /** Files that its helper serves to it by FUSE. */
  exports?: { target: string; writable: boolean }[];
  /** A second program, in a jail of its own, that ends with this one. It gets a descriptor for each export, after its sockets. */
  helper?: JailSpec;
  /**
   * Namespaces, a cgroup and a uid of its own. It gets any tap as its last descriptor, or else may open it by name. Without this, the
   * jail is runc's.
   */
  confine?: {
    uid: number;
    tap?: string;
    tapByName?: boolean;
    tapUp?: boolean;
    unifiedCgroup?: string;
    legacyCgroups?: string[];
  };
  /** A root file system that the host mounts, which appears at /rootfs. The fields are explained in jail/overlay.go. */
  overlay?: {
    layers: string[];
    boots: boolean;
    disk: string;
    firstDisk: string;
    firstUid: number;
    deviceLimits: DeviceLimit[];
  };
  argv: string[];
  env?: string[];
}

export interface Exit {
  exitCode: number;
  /** The end of its stdout and stderr. */
  output: string;
}

export interface Jailed {
  pid: number;
  /** Never rejects. */
  exited: Promise<Exit>;
}

export interface RunOptions {
  stdin?: string;
  /** A sandbox's network namespace, which the program runs in, or else gets as descriptor 3. */
  network?: { pid: number; cgroup: string; enter: boolean };
}

const Reply = z.object({ id: z.int(), pid: z.int().optional(), exitCode: z.int().optional(), output: z.string() });

/** Starts programs by way of `kilnbox-jail serve`, since forking this process would stall every call in flight. */
export class Launcher {
  readonly #program: string;
  readonly #pending = new Map<number, { started(pid: number): void; exited(exit: Exit): void }>();
  #server: ChildProcessByStdio<Writable, Readable, null> | undefined;
  #lastId = 0;

  constructor(program: string) {
    this.#program = program;
  }

  /** Gives the program's output, or throws if it fails. */
  async run(argv: string[], options: RunOptions = {}): Promise<string> {
    const { exitCode, output } = await this.#request({ run: { argv, ...options } }, () => {});
    const name = basename(argv[argv.indexOf("--library-path") < 0 ? 0 : argv.indexOf("--library-path") + 2] ?? "");
    if (exitCode !== 0) throw new Error(`${name} failed: ${output}`);
    return output;
  }

  launch(spec: JailSpec): Promise<Jailed> {
    return new Promise((resolve, reject) => {
      const exited = this.#request({ launch: spec }, (pid) => resolve({ pid, exited }));
      void exited.then(({ output }) => reject(new Error(`The jail could not be built: ${output}`)));
    });
  }

  /** Where a connection was going before the firewall redirected it to us. Node can't ask the kernel that. */
  async destinationOf(socket: Socket): Promise<{ address: string; port: number }> {
    const fd = z.int().parse(Reflect.get(Object(Reflect.get(socket, "_handle")), "fd"));
    const { exitCode, output } = await this.#request({ destinationOf: fd }, () => {});
    // If it has closed meanwhile, the answer may be about another that has its number.
    if (exitCode !== 0 || socket.destroyed) throw new Error(`A connection's destination is unknown: ${output}`);
    const [address = "", port] = output.split(":");
    return { address, port: Number(port) };
  }

  /** What it launched carries on. */
  close(): void {
    this.#server?.stdin.end();
  }

  #request(body: object, started: (pid: number) => void): Promise<Exit> {
    const id = ++this.#lastId;
    this.#server ??= this.#start();
    this.#server.stdin.write(`${JSON.stringify({ id, ...body })}\n`);
    return new Promise((exited) => this.#pending.set(id, { started, exited }));
  }

  #start(): ChildProcessByStdio<Writable, Readable, null> {
    // Detached, so that Ctrl-C at a terminal leaves it for the clean-up that follows. It ends when its stdin does.
    const server = spawn(this.#program, ["serve"], {
      stdio: ["pipe", "pipe", "inherit"],
      env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" },
      detached: true,
    });
    createInterface({ input: server.stdout }).on("line", (line) => {
      const { id, pid, exitCode, output } = Reply.parse(JSON.parse(line));
      if (pid !== undefined) this.#pending.get(id)?.started(pid);
      if (exitCode === undefined) return;
      this.#pending.get(id)?.exited({ exitCode, output });
      this.#pending.delete(id);
    });
    const lost = (cause?: unknown): void => {
      if (this.#server !== server) return;
      this.#server = undefined;
      for (const { exited } of this.#pending.values()) exited({ exitCode: 1, output: `the launcher ended (${cause})` });
      this.#pending.clear();
    };
    server.on("error", lost).on("close", lost).stdin.on("error", lost);
    return server;
  }
}
