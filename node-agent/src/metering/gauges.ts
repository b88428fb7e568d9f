import { readFileSync } from "node:fs";
import { setImmediate as turn } from "node:timers/promises";
import { linkOf } from "../network/addresses.ts";
import type { Slot } from "../slots/slots.ts";
import type { Counters } from "./outbox.ts";

const READS_IN_A_TURN = 32;

/** As its sandbox sees it. */
export interface LinkBytes {
  sentBytes: number;
  receivedBytes: number;
}

/** What the host has received on a link is what a sandbox has sent. */
export function readLinks(): Map<string, LinkBytes> {
  const lines = readFileSync("/proc/self/net/dev", "latin1").matchAll(/^\s*(kiln\S+): *(\d+)(?: +\d+){7} +(\d+)/gm);
  return new Map(
    [...lines].map(([, link = "", from, to]) => [link, { sentBytes: Number(from), receivedBytes: Number(to) }]),
  );
}

/** Both are counted by the host's kernel, out of a guest's reach. `unused` spares looking at a link that has carried nothing. */
export function readGauge(slot: Slot, links: Map<string, LinkBytes> | "unused" = readLinks()): Counters {
  return {
    cpuUs: slot.cgroup.usedCpuUs(),
    egressBytes: links === "unused" ? 0 : (links.get(linkOf(slot.number))?.sentBytes ?? 0),
  };
}

/** By slot, a few at a time, so that a full node's calls don't wait. */
export async function readGauges(slots: Slot[]): Promise<Map<string, Counters>> {
  const all = new Map<string, Counters>();
  const links = slots.length > 0 ? readLinks() : undefined;
  for (const slot of slots) if (all.set(slot.id, readGauge(slot, links)).size % READS_IN_A_TURN === 0) await turn();
  return all;
}
