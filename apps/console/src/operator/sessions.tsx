import type { ReactNode } from "react";
import { useLoad } from "../load.ts";
import { admin } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Page, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

export function SessionsPage(): ReactNode {
  return (
    <Page title="Sessions" about="Who is signed in to this console.">
      <LoadedTable
        label="Sessions"
        query={useLoad(["sessions"], (signal) => admin().consoleSessions({ signal }))}
        empty="No one is signed in."
        columns={{
          Who: ({ name }) => name,
          Operator: ({ operator }) => (operator ? "Yes" : "No"),
          From: ({ address }) => address,
          "Signed in": ({ createdAt }) => <Time at={createdAt} />,
          Expires: ({ expiresAt }) => <Time at={expiresAt} />,
        }}
        actions={({ id, name }) => (
          <Action
            tone="danger"
            title={`Sign ${name} out?`}
            about="The session ends within a second."
            run={() => admin().revokeConsoleSession(id)}
          >
            Revoke
          </Action>
        )}
      />
    </Page>
  );
}
