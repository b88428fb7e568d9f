import { uptime } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { PoolSetting } from "@kilnbox/model";
import type { Logger } from "@kilnbox/telemetry";
import type { Bus } from "@kilnbox/transport";
import { Cgroup } from "../host/cgroup.ts";
import type { Lease } from "../host/lease.ts";
import type { Journal } from "../storage/journal.ts";

const ASK_EVERY_MS = 2000;
const RETRY_MS = 500;

interface Options {
  bus: Bus;
  journal: Journal;
  lease: Lease;
  log: Logger;
  /** For showing what fencing is for. */
  withoutFencing: boolean;
}

/** What the controllers want of this node: its pools, its lease, what it must erase, and whether it has been declared dead. */
export class Orders {
  pools: PoolSetting[] = [];
  /** The organizations that it has been told to erase, and those of them that it has. */
  erase: string[] = [];
  readonly erased = new Set<string>();
  /** Settles if the node is declared dead while it runs. Its agent must then end, and the next one removes what it had. */
  readonly dismissed: Promise<void>;
  readonly #options: Options;
  readonly #stop = new AbortController();

  private constructor(options: Options) {
    this.#options = options;
    this.dismissed = new Promise((resolve) => {
      this.#dismiss = resolve;
    });
  }

  #dismiss = (): void => {};

  /** Call it before any guest is touched. A node that is under a lease waits here until it has a new one. */
  static async first(options: Options): Promise<Orders> {
    const orders = new Orders(options);
    let answer = await orders.#ask(false);
    for (; answer === "none" && options.lease.limited; answer = await orders.#ask(false)) await sleep(RETRY_MS);
    if (answer === "dead") {
      await orders.#wipe();
      while ((await orders.#ask(true)) !== "alive") await sleep(RETRY_MS);
    }
    void orders.#follow();
    return orders;
  }

  close(): void {
    this.#stop.abort();
  }

  async #follow(): Promise<void> {
    const { signal } = this.#stop;
    for (let waitMs = RETRY_MS; await sleep(waitMs, true, { signal }).catch(() => false); ) {
      const answer = await this.#ask(false);
      if (answer === "dead") return this.#dismiss();
      waitMs = answer === "none" ? RETRY_MS : ASK_EVERY_MS;
    }
  }

  async #ask(wiped: boolean): Promise<"alive" | "dead" | "none"> {
    const { bus, journal, lease, log, withoutFencing } = this.#options;
    const askedAt = uptime();
    const orders = await bus.ask(journal.nodeId, "orders", { wiped, erased: [...this.erased] }).catch(() => undefined);
    if (!orders || this.#stop.signal.aborted) return "none";
    if (orders.dead && !withoutFencing) return "dead";
    try {
      if (orders.leaseMs && !withoutFencing) await lease.extend(askedAt + orders.leaseMs / 1000);
      else if (lease.limited) lease.lift();
      this.pools = orders.pools.map((pool) => PoolSetting.parse(pool));
      this.erase = orders.erase;
      for (const orgId of this.erased) if (!orders.erase.includes(orgId)) this.erased.delete(orgId);
    } catch (err) {
      log.error({ err }, "the controller's orders could not be followed");
    }
    return "alive";
  }

  async #wipe(): Promise<void> {
    const { journal, lease, log } = this.#options;
    log.warn("this node was declared dead, so it removes all its sandboxes and snapshots, and starts again empty");
    await journal.wipe();
    for (const { id } of await journal.slots()) await new Cgroup(journal.cgroupRoot, id).kill();
    lease.lift();
  }
}
