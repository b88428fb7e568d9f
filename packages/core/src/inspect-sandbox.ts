import { setTimeout as sleep } from "node:timers/promises";
import type { Entry } from "@kilnbox/directory";
import { hasCode, messageOf, ServiceError } from "@kilnbox/errors";
import { hasEnded, isLive, SandboxReport } from "@kilnbox/model";
import type { GetSandboxResponse, MeasureSandboxResponse } from "@kilnbox/proto";
import { callOptions } from "@kilnbox/transport";
import type { Caller } from "./caller.ts";
import { listSandboxes } from "./list-sandboxes.ts";
import { entryOf, type FindServices, findLive, findSandbox, nodeOf } from "./locate.ts";
import type { Services } from "./services.ts";

// None of these wakes a sandbox, or counts as activity.

const DESCRIBE_TIMEOUT_MS = 2000;
const END_POLL_MS = 25;
const MEASURED_AT_ONCE = 50;

export type InspectServices = FindServices & Pick<Services, "nodes">;

/** A node knows of a sandbox's end a moment before the directory does, which is where the reason is then kept. */
async function awaitEnd(services: InspectServices, caller: Caller, entry: Entry, refusal: unknown): Promise<Entry> {
  for (let waitedMs = 0; waitedMs < DESCRIBE_TIMEOUT_MS; waitedMs += END_POLL_MS) {
    const latest = await findSandbox(services, caller, entry.spec.id);
    if (hasEnded(latest.status) || latest.node.id !== entry.node.id) return latest;
    await sleep(END_POLL_MS, undefined, { signal: caller.signal });
  }
  return { ...entry, status: { state: "killed", reason: messageOf(refusal) } };
}

/** As its node sees it now, or as the directory last heard if the node doesn't answer. */
export async function describeSandbox(
  services: InspectServices,
  caller: Caller,
  id: string,
): Promise<Omit<GetSandboxResponse, "report"> & { entry: Entry }> {
  const entry = await findSandbox(services, caller, id);
  if (!isLive(entry.status) || entry.node.unreachable) return { entry, holds: [] };
  const signal = AbortSignal.timeout(DESCRIBE_TIMEOUT_MS);
  try {
    const { report, ...activity } = await nodeOf(services, entry).getSandbox(
      { sandbox: entry.spec },
      callOptions(caller.trace, signal),
    );
    const live = SandboxReport.safeParse(report).data;
    return { entry: live ? entryOf(live, entry.node) : entry, ...activity };
  } catch (error) {
    if (hasCode(error, "not_running")) return { entry: await awaitEnd(services, caller, entry, error), holds: [] };
    if (!signal.aborted && !hasCode(error, "unavailable")) throw error;
    return { entry, holds: [] };
  }
}

/** Like `findLive`, but it asks the node, which knows of a timeout or a kill before the directory does. */
export async function confirmLive(services: InspectServices, caller: Caller, id: string): Promise<Entry> {
  const entry = await findLive(services, caller, id);
  try {
    const { report } = await nodeOf(services, entry).getSandbox(
      { sandbox: entry.spec },
      callOptions(caller.trace, caller.signal),
    );
    const live = SandboxReport.safeParse(report).data;
    if (live) return entryOf(live, entry.node);
    throw new ServiceError("not_running", `Sandbox ${id} has ended. Create another.`);
  } catch (error) {
    if (hasCode(error, "unavailable")) return entry;
    throw error;
  }
}

/** What it uses now. Unless it is running, `used` has only the history. */
export async function measureSandbox(
  services: InspectServices,
  caller: Caller,
  id: string,
  { withHistory = false } = {},
): Promise<{ entry: Entry; used: MeasureSandboxResponse }> {
  const entry = await findLive(services, caller, id);
  const options = callOptions(caller.trace, caller.signal);
  return { entry, used: await nodeOf(services, entry).measureSandbox({ sandbox: entry.spec, withHistory }, options) };
}

type Measured = { entry: Entry; used: Partial<MeasureSandboxResponse> };

/** One page of the running sandboxes. One that doesn't answer soon is listed with no figures. */
export async function measureRunning(
  services: InspectServices,
  caller: Caller,
  query: { metadata?: Record<string, string>; limit: number; cursor?: string },
): Promise<{ measured: Measured[]; nextCursor?: string | undefined }> {
  const { entries, nextCursor } = await listSandboxes(services, caller, { ...query, state: "running" });
  const measure = async (entry: Entry): Promise<Measured> => {
    const options = callOptions(caller.trace, AbortSignal.timeout(DESCRIBE_TIMEOUT_MS));
    try {
      return { entry, used: await nodeOf(services, entry).measureSandbox({ sandbox: entry.spec }, options) };
    } catch {
      return { entry, used: {} };
    }
  };
  const measured: Measured[] = [];
  for (let at = 0; at < entries.length && !caller.signal.aborted; at += MEASURED_AT_ONCE)
    measured.push(...(await Promise.all(entries.slice(at, at + MEASURED_AT_ONCE).map(measure))));
  return { measured, nextCursor };
}
