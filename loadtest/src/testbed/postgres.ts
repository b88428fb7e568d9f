import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import IN_ROOT from "./in-root.sh?raw";
import { run, type VirtualHost } from "./network.ts";
import POSTGRES from "./postgres.sh?raw";
import type { Service } from "./service.ts";
import type { Testbed } from "./testbed.ts";

const PORT = 5432;

/** Runs postgres.sh in `root`, with its data in `dir`. The mounts, and a killed server's shared memory, end with these namespaces. */
export const postgresCommand = (root: string, dir: string, ...args: string[]): string[] => [
  ...["unshare", "--ipc", "--mount", "--propagation=private"],
  ...["bash", "-c", IN_ROOT, "bash", root, dir],
  ...["bash", "-c", POSTGRES, "bash", ...args],
];

/** A PostgreSQL server on a host of its own, which can fail over as one with a synchronous standby does. */
export class Postgres {
  readonly url: string;
  readonly #host: VirtualHost;
  readonly #server: Service;
  #failovers = 0;

  private constructor(url: string, host: VirtualHost, server: Service) {
    this.url = url;
    this.#host = host;
    this.#server = server;
  }

  /** `root` is a Debian tree that has PostgreSQL installed. */
  static async start(bed: Testbed, root: string): Promise<Postgres> {
    const [host, dir, password] = [await bed.addHost(), join(bed.dir, "postgres"), randomBytes(12).toString("hex")];
    await mkdir(dir);
    const script = (...args: string[]): string[] => [...host.enter, ...postgresCommand(root, dir, ...args)];
    await run(script("init", password));
    const server = bed.spawn("postgres", script("serve", host.address, String(PORT), "-c", "fsync=off"));
    await bed.until("PostgreSQL to start", () => run(script("ready", String(PORT))));
    return new Postgres(`postgres://kilnbox:${password}@${host.address}:${PORT}/postgres`, host, server);
  }

  /** The primary is gone, with its sessions and their locks. No client is told: their packets are dropped. */
  async vanish(): Promise<void> {
    await this.#filter("drop", "drop");
    await this.#server.stop("SIGQUIT");
  }

  /** New connections reach a server that has every commit. Those to the old primary stay unanswered for good. */
  async promoteStandby(): Promise<void> {
    const mark = ++this.#failovers;
    const dropOld = `ct mark != ${mark} drop`;
    await this.#filter(`tcp flags & (syn | ack) == syn ct mark set ${mark}; tcp dport ${PORT} ${dropOld}`, dropOld);
    this.#server.start();
  }

  #filter(input: string, output: string): Promise<unknown> {
    return this.#host.nft(`add table ip failover; delete table ip failover; table ip failover {
      chain input { type filter hook input priority 0; tcp dport ${PORT} ${input}; }
      chain output { type filter hook output priority 0; tcp sport ${PORT} ${output}; }
    }`);
  }
}
