import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { codeOf, isPassing } from "../load.ts";

const TITLES: Record<string, string> = {
  forbidden: "You don't have access to this",
  organization_suspended: "This organization is suspended",
  paused: "The sandbox is paused",
  not_found: "Not found",
  sandbox_not_found: "Not found",
};

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function Failure({ error }: { error: unknown }): ReactNode {
  if (!error) return null;
  const title = TITLES[codeOf(error) ?? ""] ?? (isPassing(error) ? "Trying again…" : "That didn't work");
  return (
    <div role="alert" className={`notice ${isPassing(error) ? "warning" : "bad"}`}>
      <strong>{title}</strong> {messageOf(error)}
    </div>
  );
}

export const Loading = (): ReactNode => (
  <p role="status" className="empty loading">
    Loading…
  </p>
);

export const Empty = ({ children }: { children: ReactNode }): ReactNode => <div className="empty">{children}</div>;

/** While a failure may pass, what was loaded before stays on the page. */
export function Loaded<T>({
  query: { data, error },
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}): ReactNode {
  if (data === undefined) return error ? <Failure error={error} /> : <Loading />;
  return (
    <>
      <Failure error={error} />
      {(!error || isPassing(error)) && children(data)}
    </>
  );
}
