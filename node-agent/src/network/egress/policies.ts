import { type SandboxSpec, TIERS } from "@kilnbox/model";
import type { Secret } from "@kilnbox/proto";
import { addressOf, type SlotNumber } from "../addresses.ts";
import type { Network } from "../network.ts";
import { egressScript, REFUSED_SETS, refusalsIn } from "./kernel-rules.ts";
import { EgressPolicy } from "./policy.ts";
import type { Refusal } from "./refusals.ts";

export type AskSecrets = (spec: SandboxSpec) => Promise<Secret[]>;

/** What this needs of a slot. */
interface Slot {
  readonly id: string;
  readonly number: SlotNumber;
  readInstance(): Promise<{ pid: number }>;
  onRelease(undo: () => void): void;
}

/** The node's egress policies. An address that has no policy gets neither DNS nor the proxy. */
export class EgressPolicies {
  readonly #network: Network;
  readonly #askSecrets: AskSecrets;
  readonly #bySandbox = new Map<string, EgressPolicy>();
  readonly #byAddress = new Map<string, EgressPolicy>();

  constructor(network: Network, askSecrets: AskSecrets) {
    this.#network = network;
    this.#askSecrets = askSecrets;
  }

  at(address: string | undefined): EgressPolicy | undefined {
    return this.#byAddress.get(address ?? "");
  }

  /**
   * Puts a slot under a sandbox's policy, or under its new one. That must come before a guest with a user's code in it has a
   * link. `fresh` says that the slot has had no rules, so an open sandbox then costs no program.
   */
  async apply(slot: Slot, spec: SandboxSpec, { fresh, pid }: { fresh: boolean; pid?: number }): Promise<void> {
    if (!TIERS[spec.shape.isolation].network) return;
    const policy = this.#bySandbox.get(spec.id) ?? new EgressPolicy(spec, () => this.#askSecrets(spec));
    this.#bySandbox.set(spec.id, policy);
    const address = addressOf(slot.number);
    if (this.#byAddress.get(address) !== policy) slot.onRelease(() => this.#byAddress.delete(address));
    this.#byAddress.set(address, policy);
    // The kernel takes the script whole or not at all, so if it fails, the proxy keeps the old rules too.
    if (spec.egress || !fresh)
      await this.#network.nftInside(pid ?? (await slot.readInstance()).pid, slot.id, egressScript(spec.egress));
    policy.setRules(spec.egress);
  }

  /** Takes over those that the kernel has noted in the slot, which go with it. */
  async refusals(id: string, slot: Slot | undefined): Promise<Refusal[]> {
    const policy = this.#bySandbox.get(id);
    if (policy?.hasKernelRules && slot) {
      const { pid } = await slot.readInstance();
      const listings = await Promise.all(REFUSED_SETS.map((set) => this.#network.listInside(pid, slot.id, set)));
      for (const refusal of listings.flatMap((listing) => refusalsIn(listing, Date.now())))
        policy.refusals.add(refusal);
    }
    return policy?.refusals.list() ?? [];
  }

  /** For a guest that is going, and whose side of its connections would otherwise never close. */
  hangUp(id: string): void {
    this.#bySandbox.get(id)?.hangUp();
  }

  forget(id: string): void {
    this.hangUp(id);
    this.#bySandbox.delete(id);
  }
}
