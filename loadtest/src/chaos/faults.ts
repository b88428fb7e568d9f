import { hasCode } from "@kilnbox/errors";
import { Mutex } from "async-mutex";
import { Random } from "../random.ts";
import type { Postgres } from "../testbed/postgres.ts";
import type { Service } from "../testbed/service.ts";
import type { SmallDisk } from "../testbed/small-disk.ts";
import type { TestbedNode } from "../testbed/testbed.ts";
import { failOver } from "./failover.ts";
import { fillHostDisk, fillSandboxDisk } from "./full-disks.ts";
import { drain, failWakes } from "./moves.ts";
import { guestsOn } from "./observer.ts";
import { spendToLimit, startSpender } from "./spend-limit.ts";
import type { TrackedSandbox } from "./tracked-sandbox.ts";
import type { Trial } from "./trial.ts";
import type { User } from "./workload.ts";

export const FORGET_AFTER_MS = 20_000;
/** Long enough to be called unreachable, and well short of being declared dead. */
const LONGEST_CUT_MS = 12_000;
/** Time for every node to renew its lease. */
const RENEWAL_MS = 3000;

/** What the faults act on, beside the testbed's services and nodes. */
export interface Targets {
  /** It has been stored and runs again, so it must come back, once, when its node is lost. */
  canary: TrackedSandbox;
  /** Owns the sandboxes that faults make for themselves. */
  user: User;
  disk: SmallDisk;
  postgres: Postgres;
}

/** What a seed does to a fleet: one of every fault that loses nothing, in an order of its own, and then the loss of a node. */
export class Faults {
  readonly #trial: Trial;
  readonly #random: Random;
  readonly #targets: Targets;

  constructor(trial: Trial, targets: Targets) {
    this.#trial = trial;
    this.#random = new Random(trial.seed, "faults");
    this.#targets = targets;
  }

  async injectTransient(): Promise<void> {
    const [trial, random] = [this.#trial, this.#random];
    const { user, disk, postgres } = this.#targets;
    // First, while there is no outage to excuse a spend limit's lag, or to wake those sandboxes on another node.
    const spending = startSpender(trial, user).then((sandbox) => spendToLimit(trial, sandbox));
    const [drainTargets] = await Promise.all([failWakes(trial, user), spending]);
    const nodes = [...trial.bed.nodes];
    const names = [
      "gateway-1",
      "gateway-2",
      "controller",
      "meter",
      "redis",
      "nats",
      ...random
        .shuffled(nodes)
        .slice(1)
        .map(({ name }) => name),
    ];
    const cut = random.pick(nodes);
    // No lease is renewed while SQL is away, so a partition that followed at once would get its node declared dead.
    const leaseFaults = new Mutex();
    let isFirst = true;
    const inTurn = (fault: () => Promise<void>): Promise<void> =>
      leaseFaults.runExclusive(async () => {
        if (!isFirst) await trial.sleep(RENEWAL_MS);
        isFirst = false;
        await fault();
      });
    const faults = [
      ...names.map((name) => (ms: number) => this.#kill(name, ms / 5)),
      (ms: number) => cut && inTurn(() => this.#cutOff(cut, Math.max(ms, LONGEST_CUT_MS / 4))),
      () => inTurn(() => failOver(trial, postgres)),
      () => drain(trial, drainTargets, new Random(trial.seed, "drain")),
      (ms: number) => fillHostDisk(trial, user, disk, ms / 2),
      () => fillSandboxDisk(trial, user),
      () => this.#killVmm(),
    ];
    const plan = random
      .shuffled(faults)
      .map((fault) => ({ fault, ms: random.between(0, LONGEST_CUT_MS), gapMs: random.between(400, 2400) }));
    const begun: unknown[] = [];
    for (const { fault, ms, gapMs } of plan) {
      await this.#trial.sleep(gapMs);
      begun.push(fault(ms)?.catch((error: unknown) => error));
    }
    for (const error of await Promise.all(begun)) if (error) throw error;
  }

  /** Either the node is destroyed, and the operator says so, or it is cut off until its lease has run out, and comes back. */
  async loseNode(how: "destroyed" | "cut off"): Promise<void> {
    const trial = this.#trial;
    const { bed, observer } = trial;
    const { box } = this.#targets.canary;
    const runsIt = (node: TestbedNode): boolean => guestsOn(node).some(({ id }) => id === box.id);
    const wakeIt = (): Promise<unknown> => trial.callWithRetries("wake a sandbox", (options) => box.resume(options));
    await bed.until(
      "every node to be ready",
      async () => (await bed.admin.nodes()).filter(({ state }) => state === "ready").length === bed.nodes.size,
    );
    await wakeIt();
    const victim = [...bed.nodes].find(runsIt);
    if (!victim) throw new Error(`Sandbox ${box.id} was resumed, and runs on no node.`);
    trial.note("lost node", `${victim.name} ${how} for good`);
    await victim.host.setCutOff(true);
    observer.markLost(victim);
    if (how === "destroyed") {
      await bed.destroy(victim);
      await bed.until("a node to be forgotten", () => bed.admin.forgetNode(victim.id).then(() => true));
    }
    await bed.until("a node to be declared dead", async () => ((await bed.infoOn(victim))?.state ?? "dead") === "dead");
    trial.note("lost node", `${victim.name} declared dead`);
    await bed.until("a lost node's sandbox to run elsewhere", async () =>
      [...bed.nodes].some((node) => node !== victim && runsIt(node)),
    );
    observer.look();
    if (how === "destroyed") return;
    await victim.host.setCutOff(false);
    await bed.until(
      "a dead node to rejoin",
      async () => (await bed.infoOn(victim))?.state === "ready" || guestsOn(victim).some(({ frozen }) => !frozen),
    );
    observer.lostNodes.delete(victim);
    // It ends once, on being told that it is dead.
    victim.agent.crashes = Math.max(0, victim.agent.crashes - 1);
  }

  async #kill(name: string, downMs: number): Promise<void> {
    const service: Service | undefined = this.#trial.bed.services.get(name);
    // Nothing but a caller waits for a gateway.
    using _outage = name.startsWith("gateway") ? undefined : this.#trial.outages.begin();
    this.#trial.note("killed service", `${name} killed, for ${Math.round(downMs)} ms`);
    await service?.stop();
    await this.#trial.sleep(downMs);
    service?.start();
  }

  async #cutOff({ name, host }: TestbedNode, ms: number): Promise<void> {
    using _outage = this.#trial.outages.begin();
    this.#trial.note("partition", `${name} cut off, for ${Math.round(ms)} ms`);
    await host.setCutOff(true);
    await this.#trial.sleep(ms);
    await host.setCutOff(false);
  }

  async #killVmm(): Promise<void> {
    const { bed, killedGuests } = this.#trial;
    const { canary, user } = this.#targets;
    const random = new Random(this.#trial.seed, "vmm");
    await bed.until("a microVM to run", async () => {
      // Those that other faults are using must live to show what those faults do.
      const inUse = new Set([canary, ...user.sandboxes].map(({ box }) => box.id));
      const guest = random.pick(
        [...bed.nodes].flatMap(guestsOn).filter(({ id, ownKernel }) => ownKernel && !inUse.has(id)),
      );
      if (!guest) return false;
      killedGuests.add(guest.id);
      // Under gVisor there are several, and the others may end with the first.
      for (const pid of guest.pids)
        try {
          process.kill(pid, "SIGKILL");
        } catch (error) {
          if (!hasCode(error, "ESRCH")) throw error;
        }
      this.#trial.note("killed VMM", `the VMM of ${guest.id} killed`);
      return true;
    });
  }
}
