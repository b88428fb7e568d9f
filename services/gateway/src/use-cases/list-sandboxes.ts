import type { Entry } from "@kilnbox/directory";
import { ServiceError } from "@kilnbox/errors";
import { type Filter, stateOf } from "../schemas/sandbox.ts";
import type { Caller, Services } from "../services.ts";

/** A filter that matches little gives a short page with a cursor, rather than holding Redis up. */
const MAX_SCANNED = 10_000;

function matches(entry: Entry, { state, name, metadata = {} }: Filter): boolean {
  if ((state && state !== stateOf(entry)) || (name && name !== entry.spec.name)) return false;
  return Object.entries(metadata).every(([key, value]) => entry.spec.metadata[key] === value);
}

export async function listSandboxes(
  { directory }: Services,
  { org }: Caller,
  query: Filter & { limit: number; cursor?: string },
): Promise<{ entries: Entry[]; nextCursor?: string }> {
  if (query.cursor !== undefined && !/^\d{13}:[a-z0-9]+$/.test(query.cursor)) {
    throw new ServiceError("invalid_request", "The cursor isn't one of ours. Pass the nextCursor of the last page.");
  }
  const index = query.state === "killed" || query.state === "failed" ? "ended" : "live";
  const entries: Entry[] = [];
  let scanned = 0;
  let nextCursor: string | undefined;
  for await (const { entry, cursor } of directory.sandboxes.scan(org.id, index, query.cursor)) {
    const wanted = matches(entry, query);
    if ((wanted && entries.length === query.limit) || ++scanned > MAX_SCANNED) return { entries, nextCursor };
    if (wanted) entries.push(entry);
    nextCursor = cursor;
  }
  return { entries };
}
