import type { LifecycleEvent } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";
import type { Box } from "./box.ts";

export function Events({ info: { id: sandboxId } }: Box): ReactNode {
  const { account } = useOrg();
  const events = useLoad(
    ["events", sandboxId],
    async (signal) => {
      const all: LifecycleEvent[] = [];
      for await (const event of account.events({ sandboxId, after: 0, follow: false, signal })) all.push(event);
      return all.reverse();
    },
    3000,
  );
  return (
    <LoadedTable
      label="Events"
      query={events}
      empty="Events show a second or two after they happen."
      columns={{
        When: ({ at }) => <Time at={at} exact />,
        Event: ({ type }) => <code>{type}</code>,
        Why: ({ reason }) => <span className="wrap">{reason}</span>,
      }}
    />
  );
}
