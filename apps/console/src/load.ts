import { KilnboxError } from "@kilnbox/sdk";
import { QueryCache, QueryClient, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useState, useSyncExternalStore } from "react";

const RETRY_MS = 2000;

export const codeOf = (error: unknown): string | undefined => (error instanceof KilnboxError ? error.code : undefined);
export const isPassing = (error: unknown): boolean => error instanceof KilnboxError && error.retryable;

export const queries: QueryClient = new QueryClient({
  // The SDK has tried again already. The browser may call itself offline while a local gateway works.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
  queryCache: new QueryCache({
    onError: (error) =>
      void (codeOf(error) === "unauthenticated" && queries.invalidateQueries({ queryKey: ["session"] })),
  }),
});

/** Reads something, again every `everyMs` while the page is visible, and soon after a failure that may pass. */
export function useLoad<T>(
  key: unknown[],
  read: (signal: AbortSignal) => Promise<T>,
  everyMs: number | false = 10_000,
): UseQueryResult<T> {
  return useQuery({
    queryKey: key,
    queryFn: ({ signal }) => read(signal),
    refetchInterval: ({ state }) => (isPassing(state.error) ? RETRY_MS : everyMs),
  });
}

function watchVisibility(changed: () => void): () => void {
  document.addEventListener("visibilitychange", changed);
  return () => document.removeEventListener("visibilitychange", changed);
}

/**
 * Runs `follow` until it returns, and anew after a failure that may pass, so it must carry on where it stopped. A hidden page
 * follows nothing, since a browser has only six connections to a server that speaks HTTP/1.1. Gives the last failure.
 */
export function useStream(follow: (signal: AbortSignal) => Promise<unknown>, enabled = true): unknown {
  const [failure, setFailure] = useState<unknown>();
  const isVisible = useSyncExternalStore(watchVisibility, () => !document.hidden);
  const start = useEffectEvent(follow);
  useEffect(() => {
    if (!enabled || !isVisible) return undefined;
    const stop = new AbortController();
    function attempt(): void {
      if (stop.signal.aborted) return;
      setFailure(undefined);
      start(stop.signal).catch((error: unknown) => {
        if (stop.signal.aborted) return;
        setFailure(error);
        if (isPassing(error) || codeOf(error) === "paused") setTimeout(attempt, RETRY_MS);
      });
    }
    attempt();
    return () => stop.abort();
  }, [enabled, isVisible]);
  return failure;
}
