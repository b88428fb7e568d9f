import { continueTrace, type Logger } from "@kilnbox/telemetry";
import { Channel } from "./channel/channel.ts";
import { Guest } from "./channel/guest.ts";
import { CHANNEL_SOCKET } from "./drivers/driver.ts";
import type { Journal } from "./journal.ts";
import type { Plots } from "./plots.ts";
import type { Sandboxes, SandboxesOptions } from "./sandboxes.ts";

export interface RecoveryOptions {
  journal: Journal;
  plots: Plots;
  sandboxes: Sandboxes;
  /** The block of addresses that the node holds now. */
  block: number;
  announce: SandboxesOptions["announce"];
  log: Logger;
}

/** Reattaches to the sandboxes that the last agent left running, and clears away all else that it left. */
export async function recover({ journal, plots, sandboxes, block, announce, log }: RecoveryOptions): Promise<void> {
  for (const { id, plot: record, claim } of await journal.plots()) {
    // After the host has restarted, a slot of another block may be another node's.
    const plot = record?.slot.block === block ? plots.adopt(id, record) : undefined;
    const socket = claim && (await plot?.connect(CHANNEL_SOCKET).catch(() => undefined));
    if (claim && plot && socket) {
      sandboxes.adopt(claim, plot, new Guest(new Channel(socket, { resume: true })));
      log.info({ sandboxId: claim.spec.id }, "sandbox reattached");
      continue;
    }
    await (plot ? plot.release() : plots.sweep(id));
    if (claim)
      announce(
        claim.spec,
        { state: "failed", reason: "Its machine stopped while its node agent was down." },
        continueTrace(),
      );
  }
}
