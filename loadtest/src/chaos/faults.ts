import { Random } from "../random.ts";
import type { Service } from "../testbed/service.ts";
import type { TestbedNode } from "../testbed/testbed.ts";
import { guestsOn } from "./observer.ts";
import type { Subject } from "./subject.ts";
import type { Trial } from "./trial.ts";

export const FORGET_AFTER_MS = 20_000;
/** Long enough to be called silent, and well short of being declared dead. */
const LONGEST_CUT_MS = 12_000;

/** What a seed does to a fleet: one of every fault that loses nothing, in an order of its own, and then the loss of a node. */
export class Faults {
  readonly #trial: Trial;
  readonly #random: Random;
  /** It has been stored and runs again, so it must come back, once, when its node is lost. */
  readonly #sentinel: Subject;

  constructor(trial: Trial, sentinel: Subject) {
    this.#trial = trial;
    this.#random = new Random(trial.seed, "faults");
    this.#sentinel = sentinel;
  }

  async passing(): Promise<void> {
    const { bed } = this.#trial;
    const random = this.#random;
    const nodes = [...bed.nodes];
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
    const [cut, drained] = [random.pick(nodes), random.pick(nodes)];
    const faults = [
      ...names.map((name) => (ms: number) => this.#kill(name, ms / 5)),
      (ms: number) => cut && this.#cutOff(cut, Math.max(ms, LONGEST_CUT_MS / 4)),
      (ms: number) => drained && this.#drain(drained, ms / 2),
      () => this.#shoot(),
    ];
    const plan = random
      .shuffled(faults)
      .map((fault) => ({ fault, ms: random.between(0, LONGEST_CUT_MS), gapMs: random.between(500, 3000) }));
    const begun: unknown[] = [];
    for (const { fault, ms, gapMs } of plan) {
      await this.#trial.sleep(gapMs);
      begun.push(fault(ms)?.catch((error: unknown) => error));
    }
    for (const error of await Promise.all(begun)) if (error) throw error;
  }

  /** Either the node burns, and the operator says so, or it is cut off until its lease has run out, and comes back. */
  async fatal(how: "destroyed" | "cut off"): Promise<void> {
    const trial = this.#trial;
    const { bed, observer } = trial;
    const { box } = this.#sentinel;
    const runsIt = (node: TestbedNode): boolean => guestsOn(node).some(({ id }) => id === box.id);
    const wakeIt = (): Promise<unknown> => trial.insist("wake a sandbox", (options) => box.resume(options));
    await bed.until(
      "every node to be heard",
      async () => (await bed.admin.nodes()).filter(({ state }) => state === "ready").length === bed.nodes.size,
    );
    await wakeIt();
    const victim = [...bed.nodes].find(runsIt);
    if (!victim) throw new Error(`Sandbox ${box.id} was resumed, and runs on no node.`);
    trial.note(`${victim.name} ${how} for good`);
    await victim.host.setCutOff(true);
    observer.doom(victim);
    if (how === "destroyed") {
      await bed.destroy(victim);
      await bed.until("a node to be forgotten", () => bed.admin.forgetNode(victim.id).then(() => true));
    }
    await bed.until("a node to be declared dead", async () => ((await bed.infoOn(victim))?.state ?? "dead") === "dead");
    trial.note(`${victim.name} declared dead`);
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
    observer.doomed.delete(victim);
    // It ends once, on being told that it is dead.
    victim.agent.crashes = Math.max(0, victim.agent.crashes - 1);
  }

  async #kill(name: string, downMs: number): Promise<void> {
    const service: Service | undefined = this.#trial.bed.services.get(name);
    this.#trial.note(`${name} killed, for ${Math.round(downMs)} ms`);
    await service?.stop();
    await this.#trial.sleep(downMs);
    service?.start();
  }

  async #cutOff({ name, host }: TestbedNode, ms: number): Promise<void> {
    this.#trial.note(`${name} cut off, for ${Math.round(ms)} ms`);
    await host.setCutOff(true);
    await this.#trial.sleep(ms);
    await host.setCutOff(false);
  }

  async #drain({ id, name }: TestbedNode, ms: number): Promise<void> {
    const trial = this.#trial;
    trial.note(`${name} drained, for ${Math.round(ms)} ms`);
    await trial.insist("drain", (options) => trial.bed.admin.setDraining(id, true, options));
    await trial.sleep(ms);
    await trial.insist("end a drain", (options) => trial.bed.admin.setDraining(id, false, options));
  }

  async #shoot(): Promise<void> {
    const { bed, shot } = this.#trial;
    const random = new Random(this.#trial.seed, "vmm");
    await bed.until("a microVM to run", async () => {
      const guest = random.pick(
        [...bed.nodes].flatMap(guestsOn).filter(({ id, microvm }) => microvm && id !== this.#sentinel.box.id),
      );
      if (!guest) return false;
      shot.add(guest.id);
      for (const pid of guest.pids) process.kill(pid, "SIGKILL");
      this.#trial.note(`the VMM of ${guest.id} killed`);
      return true;
    });
  }
}
