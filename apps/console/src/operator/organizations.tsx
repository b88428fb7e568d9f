import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useLoad } from "../load.ts";
import { admin } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Badge, Page, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

export function OrganizationsPage(): ReactNode {
  const [[, go], orgs] = [useLocation(), useLoad(["organizations"], (signal) => admin().organizations({ signal }))];
  const add = orgs.data && (
    <Action
      tone="primary"
      title="New organization"
      confirm="Create"
      fields={{
        name: { label: "Name", required: true },
        currency: {
          label: "Currency",
          hint: "Such as EUR. It can't be changed later. Leave it empty for the default.",
        },
      }}
      run={async ({ name, currency }) =>
        go(
          `/operator/organizations/${(await admin().createOrganization({ name, currency: currency.toUpperCase() || undefined })).id}`,
        )
      }
    >
      New organization
    </Action>
  );
  return (
    <Page title="Organizations" about="Your tenants, each with its own keys, limits and bill." actions={add}>
      <LoadedTable
        label="Organizations"
        query={orgs}
        empty="There are no organizations."
        columns={{
          Name: ({ id, name }) => <Link href={`/operator/organizations/${id}`}>{name}</Link>,
          State: ({ suspended }) => <Badge>{suspended ? "suspended" : "active"}</Badge>,
          Pays: ({ prepaid, currency }) => `${prepaid ? "In advance" : "By invoice"}, in ${currency}`,
          "Most sandboxes": ({ maxSandboxes }) => maxSandboxes ?? "No limit",
          "Spend limit": ({ maxSpend }) => maxSpend ?? "No limit",
          Created: ({ createdAt }) => <Time at={createdAt} />,
        }}
      />
    </Page>
  );
}
