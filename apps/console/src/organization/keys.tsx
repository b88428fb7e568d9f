import type { KeyInfo } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Badge, Page, ShownOnce, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

const ACCESS: Record<string, string[] | undefined> = {
  "Use sandboxes": ["sandboxes:write"],
  "Read only": ["sandboxes:read", "usage:read"],
  Everything: undefined,
};

const stateOf = ({ revokedAt, expiresAt }: KeyInfo): string =>
  revokedAt ? "revoked" : Date.parse(expiresAt ?? "") <= Date.now() ? "expired" : "active";

export function KeysPage(): ReactNode {
  const { id, account, can } = useOrg();
  const add = can("keys:write") && (
    <Action
      tone="primary"
      title="New API key"
      confirm="Create"
      fields={{
        name: { label: "Name", required: true },
        access: { label: "Access", options: Object.keys(ACCESS) },
        expires: { label: "Expires", type: "date", hint: "Optional." },
      }}
      run={async ({ name, access, expires }) => (
        <ShownOnce>
          {
            (
              await account.createKey({
                name,
                scopes: ACCESS[access],
                expiresAt: expires ? new Date(expires) : undefined,
              })
            ).secret
          }
        </ShownOnce>
      )}
    >
      New key
    </Action>
  );
  return (
    <Page title="API keys" about="For the SDKs, the CLI and the HTTP API." actions={add}>
      <LoadedTable
        label="API keys"
        query={useLoad(["keys", id], async (signal) =>
          (await account.keys({ signal })).sort((a, b) => b.createdAt.localeCompare(a.createdAt)),
        )}
        empty="There are no keys."
        columns={{
          Name: ({ name }) => name,
          Id: (each) => <code>{each.id}</code>,
          State: (each) => <Badge>{stateOf(each)}</Badge>,
          Scopes: ({ scopes }) => scopes?.join(", ") ?? "All",
          "Last used": ({ lastUsedAt }) => <Time at={lastUsedAt} />,
          Expires: ({ expiresAt }) => <Time at={expiresAt} />,
        }}
        actions={(each) =>
          !each.revokedAt && (
            <Action
              tone="danger"
              title={`Revoke ${each.name}?`}
              about="It stops working within a second, for good."
              fields={{ cascade: { label: "Also revoke the keys and URLs that came from it", type: "checkbox" } }}
              run={({ cascade }) => account.revokeKey(each.id, { cascade: Boolean(cascade) })}
            >
              Revoke
            </Action>
          )
        }
      />
    </Page>
  );
}
