import { messageOf } from "@kilnbox/errors";
import { Channel } from "../../guest-client/channel.ts";
import { Guest } from "../../guest-client/guest.ts";
import { GUEST } from "../../guest-client/guest-network.ts";
import type { Host } from "../../host/host.ts";
import type { Slots } from "../../slots/slots.ts";
import type { BootedVm, Vmm } from "./hypervisor.ts";
import { limitsFor, type Machine } from "./machine.ts";

export const SHOWN_OUTPUT_CHARS = 2000;

export interface BootTools {
  host: Host;
  slots: Slots;
  vmm: Vmm;
}

/** The VMM was launched, so the fault is in it or in its guest, and not in what the host had to prepare. */
export class GuestFailure extends Error {}

/** Boots a guest that is no one's, with its memory and disk in `dir`, hands it to `work`, and then removes it. */
export async function withBooted<T>(
  { slots, vmm }: BootTools,
  { machine, dir, workdir, timeoutMs }: { machine: Machine; dir: string; workdir?: string; timeoutMs: number },
  work: (guest: Guest, vm: BootedVm) => Promise<T>,
): Promise<T> {
  await using slot = await slots.acquire({ limits: limitsFor(machine), online: false });
  const vm = await vmm.boot(slot, machine, dir);
  try {
    const guest = new Guest(new Channel(await vm.connect(), { resume: false }));
    await guest.setup({ memoryMb: machine.memoryMb, interface: GUEST, workdir }, { timeoutMs });
    return await work(guest, vm);
  } catch (cause) {
    // What the VMM printed is known only once it has ended.
    await slot.release();
    const output = (await vm.exited).output.slice(-SHOWN_OUTPUT_CHARS);
    throw new GuestFailure(`The microVM didn't start: ${messageOf(cause)} ${output}`.trim(), { cause });
  }
}
