import type { Filter } from "@kilnbox/api-schema/sandbox";
import type { Entry } from "@kilnbox/directory";
import { hasCode } from "@kilnbox/errors";
import { recordSandboxEnd } from "@kilnbox/fleet";
import { isLive } from "@kilnbox/model";
import { callOptions } from "@kilnbox/transport";
import type { Caller } from "./caller.ts";
import { evenIfDiskIsFull } from "./full-disk.ts";
import { discardKeptDisk } from "./kept-disk.ts";
import { listSandboxes } from "./list-sandboxes.ts";
import { nodeOf } from "./locate.ts";
import type { Services } from "./services.ts";

export type DeleteServices = Pick<Services, "directory" | "catalogue" | "nodes" | "ledger" | "recent" | "log">;

const BULK_BATCH = 16;
const DELETED = { state: "killed", reason: "It was deleted." } as const;

/** Works from any state. If the node can't be told now, the controller removes the sandbox when it is back. */
export async function deleteSandbox(services: DeleteServices, caller: Caller, entry: Entry): Promise<void> {
  const [{ spec, status, node }, { trace }] = [entry, caller];
  if (status.state === "killed") return;
  if (status.state === "failed") return discardKeptDisk(services, caller, entry);
  // The node comes first, so that the quota isn't freed while the sandbox still holds its share of the host.
  let [orphaned, absent] = [false, true];
  try {
    ({ absent } = await nodeOf(services, entry).deleteSandbox({ sandbox: spec }, callOptions(trace)));
  } catch (error) {
    if (!hasCode(error, "unavailable")) throw error;
    orphaned = true;
  }
  const tombstone = { stillOn: orphaned ? node.id : undefined };
  if (absent && isLive(status)) await evenIfDiskIsFull(services, recordSandboxEnd(services, spec, DELETED, tombstone));
  // Also after an event, since a full disk may have refused that together with its tombstone.
  await services.catalogue.tombstone(spec.id, tombstone);
  await services.directory.sandboxes.end(spec, DELETED, { orphaned, trace });
  services.recent.drop(spec.id);
}

/** Says how many matched. */
export async function deleteMatching(services: DeleteServices, caller: Caller, filter: Filter): Promise<number> {
  let cursor: string | undefined;
  let count = 0;
  do {
    const page = await listSandboxes(services, caller, { ...filter, limit: BULK_BATCH, cursor });
    await Promise.all(page.entries.map((entry) => deleteSandbox(services, caller, entry)));
    cursor = page.nextCursor;
    count += page.entries.length;
  } while (cursor);
  return count;
}
