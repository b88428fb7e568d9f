import type { Quota, SandboxSpec } from "@kilnbox/model";
import type { Trace } from "@kilnbox/telemetry";
import { z } from "zod";
import { quotaRefusal } from "./refusals.ts";
import type { RunScript } from "./scripts/index.ts";

/** By share. */
export type Quotas = Record<string, Quota>;

export interface Held {
  sandboxes: number;
  cpu: number;
  memoryMb: number;
  diskGb: number;
  storedBytes: number;
}

const Sums = z.tuple([z.int(), z.int(), z.int(), z.int(), z.int()]);

export class QuotaDirectory {
  readonly #run: RunScript;

  constructor(run: RunScript) {
    this.#run = run;
  }

  /** The node's next report of the sandbox has the last word. */
  async relabel(spec: SandboxSpec, quotas: Quotas, trace?: Trace): Promise<void> {
    const words = z.array(z.string()).parse(await this.#run("relabel", { spec, quotas }, trace));
    if (words[0] !== "reserved") throw quotaRefusal(words, quotas);
  }

  async held(orgId: string, share: string): Promise<Held> {
    const [sandboxes, milliCpu, memoryMb, diskGb, storedBytes] = Sums.parse(
      await this.#run("readSums", { orgId, share }),
    );
    return { sandboxes, cpu: milliCpu / 1000, memoryMb, diskGb, storedBytes };
  }

  /** Takes from an allowance that all gateways share. Gives how long to wait for enough of it, or 0. */
  async take(
    request: { orgId: string; name: string; perMinute: number; count: number },
    trace?: Trace,
  ): Promise<number> {
    return z.int().parse(await this.#run("takeAllowance", request, trace));
  }
}
