import { Sandbox, type SandboxInfo } from "@kilnbox/sdk";
import type { UseQueryResult } from "@tanstack/react-query";
import { useEffectEvent } from "react";
import { codeOf, queries, useLoad, useStream } from "../load.ts";
import { useOrg } from "../org.ts";

const BATCH_MS = 500;
/** With more changes than this at once, reading the whole list is cheaper. */
const MAX_SINGLE_READS = 20;
const WHOLE_EVERY_MS = 30_000;

export const hasEnded = ({ state }: Pick<SandboxInfo, "state">): boolean => state === "killed" || state === "failed";

/** The live sandboxes, or those in one ended state, kept up to date from the organization's events. */
export function useSandboxes(state?: "failed" | "killed"): UseQueryResult<SandboxInfo[]> {
  const { id: orgId, connection, account } = useOrg();
  const queryKey = ["sandboxes", orgId, state];

  // An effect event, so that the one stream serves whichever state is chosen later.
  const update = useEffectEvent(async (ids: string[], signal: AbortSignal): Promise<void> => {
    // A reading that is under way may be from before these changes.
    if (queries.isFetching({ queryKey })) await queries.refetchQueries({ queryKey }, { cancelRefetch: false });
    if (ids.length > MAX_SINGLE_READS) return queries.refetchQueries({ queryKey });
    const read = (id: string): Promise<SandboxInfo[]> =>
      Sandbox.connect(id, { ...connection, signal }).then(
        ({ info }) => ((state ? info.state === state : !hasEnded(info)) ? [info] : []),
        (error: unknown) => (codeOf(error) === "sandbox_not_found" ? [] : Promise.reject(error)),
      );
    const changed = (await Promise.all(ids.map(read))).flat();
    queries.setQueryData<SandboxInfo[]>(
      queryKey,
      (all) =>
        all &&
        [...changed, ...all.filter(({ id }) => !ids.includes(id))].sort(
          (a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt),
        ),
    );
  });

  useStream(async (signal) => {
    const changed = new Set<string>();
    let isUpdating = false;
    const timer = setInterval(async () => {
      if (changed.size === 0 || isUpdating) return;
      const ids = [...changed];
      changed.clear();
      isUpdating = true;
      // The next reading of the whole list makes up for a failure.
      await update(ids, signal).catch(() => {});
      isUpdating = false;
    }, BATCH_MS);
    try {
      for await (const { sandboxId } of account.events({ signal })) if (sandboxId) changed.add(sandboxId);
    } finally {
      clearInterval(timer);
    }
  });
  return useLoad(queryKey, (signal) => Sandbox.list({ ...connection, state, signal }), WHOLE_EVERY_MS);
}
