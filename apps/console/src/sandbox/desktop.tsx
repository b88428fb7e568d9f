import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { codeOf, isPassing } from "../load.ts";
import { Empty, Loaded } from "../ui/loaded.tsx";
import type { Box } from "./box.ts";

const TTL_MS = 3_600_000;

/** It opens view-only, since a view that takes input keeps the sandbox awake. */
export function Desktop({ info, look, use }: Box): ReactNode {
  const [viewOnly, setViewOnly] = useState(true);
  const view = useQuery({
    queryKey: ["once", "desktop", info.id, viewOnly],
    queryFn: async ({ signal }) =>
      new URL((await (viewOnly ? look : use).desktop.url({ viewOnly, ttlMs: TTL_MS, signal })).url).pathname,
    ...{ gcTime: 0, staleTime: 0.9 * TTL_MS, refetchInterval: 0.9 * TTL_MS, retry: (_, error) => isPassing(error) },
  });
  if (codeOf(view.error) === "unsupported")
    return <Empty>This sandbox has no screen. Make one from the image desktop or browser.</Empty>;
  return (
    <Loaded query={view}>
      {(path) => (
        <>
          <div className="row">
            <button type="button" className={viewOnly ? "primary" : ""} onClick={() => setViewOnly(!viewOnly)}>
              {viewOnly ? "Take control" : "Only watch"}
            </button>
            <span className="muted">
              {viewOnly ? "Watching doesn't keep the sandbox awake." : "Your mouse and keyboard now go to the sandbox."}
            </span>
          </div>
          <iframe className="desktop" src={path} title="The sandbox's desktop" />
        </>
      )}
    </Loaded>
  );
}
