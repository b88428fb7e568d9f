import { type SecretInfo, Secrets } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { wordsIn } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action, Delete, type Field } from "../ui/action.tsx";
import { Page, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

const fieldsFor = (secret?: SecretInfo): Record<"value" | "hosts" | "header", Field> => ({
  value: {
    label: "Value",
    type: "password",
    required: true,
    hint: "The header's whole value, such as Bearer and a token. It is never shown again.",
  },
  hosts: {
    label: "Hosts",
    value: secret?.hosts.join(", "),
    required: true,
    hint: "It is added only to requests to these.",
  },
  header: { label: "Header", value: secret?.header ?? "Authorization", required: true },
});

export function SecretsPage(): ReactNode {
  const { id, connection, can } = useOrg();
  const [secrets, canWrite] = [new Secrets(connection), can("secrets:write")];
  const add = canWrite && (
    <Action
      tone="primary"
      title="New secret"
      confirm="Create"
      fields={{ name: { label: "Name", required: true }, ...fieldsFor() }}
      run={({ name, hosts, ...rest }) => secrets.create(name, { ...rest, hosts: wordsIn(hosts) })}
    >
      New secret
    </Action>
  );
  return (
    <Page title="Secrets" about="Keys that a sandbox can use in its requests, but can never read." actions={add}>
      <LoadedTable
        label="Secrets"
        query={useLoad(["secrets", id], (signal) => secrets.list({ signal }))}
        empty="There are no secrets."
        columns={{
          Name: ({ name }) => name,
          Hosts: ({ hosts }) => hosts.join(", "),
          Header: ({ header }) => <code>{header}</code>,
          Changed: ({ updatedAt }) => <Time at={updatedAt} />,
        }}
        actions={
          canWrite &&
          ((each) => (
            <>
              <Action
                title={`Replace ${each.name}`}
                fields={fieldsFor(each)}
                run={({ hosts, ...rest }) => secrets.set(each.name, { ...rest, hosts: wordsIn(hosts) })}
              >
                Replace
              </Action>
              <Delete what={each.name} run={() => secrets.delete(each.name)} />
            </>
          ))
        }
      />
    </Page>
  );
}
