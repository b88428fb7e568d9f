import { ServiceError } from "@kilnbox/errors";
import {
  canServe,
  firstReleaseRuntime,
  type ImageConfig,
  type Isolation,
  microvmNeed,
  needsMicrovm,
  type RuntimeName,
  type RuntimeReport,
  TIERS,
} from "@kilnbox/model";
import type { Manifest } from "../storage/manifest.ts";
import type { LocalState } from "../storage/saved-states.ts";
import type { Hardware, Runtime } from "./runtime.ts";

/** What a node offers for the tiers that have a kernel of their own, in order of preference. */
export type WantedRuntimes = "auto" | RuntimeName[];

/** A node's runtimes. Any of them can recover a guest, and those that it offers can start one. */
export class Runtimes {
  readonly all: Runtime[];
  /** In order of preference. */
  offered: RuntimeReport[] = [];

  constructor(all: Runtime[]) {
    this.all = all;
  }

  /** Two organizations never share a kernel, so only a node that serves one may offer a runtime that would share it. */
  async fingerprint({
    oneOrganization,
    wanted = [firstReleaseRuntime({ ownKernel: true })],
  }: {
    oneOrganization: boolean;
    wanted?: WantedRuntimes;
  }): Promise<void> {
    const own = wanted === "auto" ? await this.#bestHere() : await requireAll(wanted.map((name) => this.get(name)));
    const sharing = this.all.filter(({ capabilities }) => !capabilities.ownKernel && oneOrganization);
    this.offered = [...own, ...(await requireAll(sharing))];
  }

  /** The VMMs, if KVM works. Else those that need no KVM, and then any emulated VMM, for what only a microVM can do. */
  async #bestHere(): Promise<RuntimeReport[]> {
    const vmms: RuntimeReport[] = [];
    for (const runtime of this.all.filter(({ capabilities }) => capabilities.bootsLinux)) {
      const found = await reportOf(runtime);
      if ("name" in found) vmms.push(found);
    }
    if (vmms.some(({ acceleration }) => acceleration === "kvm")) return vmms;
    const others = this.all.filter(({ capabilities }) => capabilities.ownKernel && !capabilities.bootsLinux);
    return [...(await requireAll(others)), ...vmms];
  }

  requireNesting(): void {
    if (this.offered.some(({ nestedVirtualization }) => nestedVirtualization)) return;
    throw new Error(
      "No runtime of this node can give a guest KVM. That takes qemu or cloud-hypervisor under KVM, and kvm_intel or kvm_amd loaded with nested=1. Mend that, or leave --allow-nested-virtualization out.",
    );
  }

  get(name: RuntimeName): Runtime {
    const runtime = this.all.find((each) => each.name === name);
    if (!runtime) throw new Error(`This agent has no runtime named ${name}. Upgrade it.`);
    return runtime;
  }

  serves(tier: Isolation): boolean {
    return this.offered.some(({ name }) => canServe(name, tier));
  }

  /**
   * The runtime that is named, or else the first that serves the tier and has what the volumes and the image need. A name that
   * belongs to another tier doesn't count.
   */
  choose(
    {
      runtime,
      shape: { isolation, nestedVirtualization },
      volumes = [],
    }: Pick<Hardware, "runtime" | "shape"> & Partial<Hardware>,
    image?: ImageConfig,
  ): RuntimeReport {
    const named = runtime && canServe(runtime, isolation) ? runtime : undefined;
    const fitting = this.offered
      .filter(({ name }) => (named ? name === named : canServe(name, isolation)))
      .filter((report) => !nestedVirtualization || report.nestedVirtualization);
    const need = TIERS[isolation].ownKernel ? microvmNeed({ volumes, image }) : undefined;
    const found = fitting.find(({ name }) => !need || this.get(name).capabilities.bootsLinux);
    if (found) return found;
    if (need && fitting.length > 0) throw new ServiceError("placement_unmet", needsMicrovm(need));
    throw new ServiceError(
      "placement_unmet",
      `This node doesn't run the ${isolation} tier${named ? ` on ${named}` : ""}${nestedVirtualization ? " with nested virtualization" : ""}. Ask for another tier or runtime.`,
    );
  }

  async shareMemory(unsealed: LocalState, clones: number): Promise<Manifest> {
    return (await this.get(unsealed.manifest.runtime).shareMemory?.(unsealed, clones)) ?? unsealed.manifest;
  }
}

async function reportOf(runtime: Runtime): Promise<RuntimeReport | { reason: string }> {
  const found = await runtime.fingerprint();
  if (!found.usable) return { reason: found.reason };
  const { usable: _, ...facts } = found;
  return { name: runtime.name, ...facts };
}

async function requireAll(runtimes: Runtime[]): Promise<RuntimeReport[]> {
  const reports: RuntimeReport[] = [];
  for (const runtime of runtimes) {
    const found = await reportOf(runtime);
    if ("reason" in found) throw new Error(found.reason);
    reports.push(found);
  }
  return reports;
}
