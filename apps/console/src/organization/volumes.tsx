import { Volumes } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action, Delete } from "../ui/action.tsx";
import { Page, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

const NAME = { label: "Name", required: true };

export function VolumesPage(): ReactNode {
  const { id, connection, can } = useOrg();
  const [volumes, canWrite] = [new Volumes(connection), can("sandboxes:write")];
  const add = canWrite && (
    <Action
      tone="primary"
      title="New volume"
      confirm="Create"
      fields={{ name: NAME, size: { label: "Size, GiB", type: "number", value: 10, required: true } }}
      run={({ name, size }) => volumes.create({ name, sizeGb: Number(size) })}
    >
      New volume
    </Action>
  );
  return (
    <Page title="Volumes" about="Disks that outlive the sandboxes that mount them." actions={add}>
      <LoadedTable
        label="Volumes"
        query={useLoad(["volumes", id], (signal) => volumes.list({ signal }))}
        empty="There are no volumes."
        columns={{
          Name: ({ name }) => name,
          Size: ({ sizeGb }) => `${sizeGb} GiB`,
          "Last saved": ({ savedAt }) => <Time at={savedAt} />,
          Created: ({ createdAt }) => <Time at={createdAt} />,
        }}
        actions={
          canWrite &&
          ((each) => (
            <>
              <Action
                title={`Clone ${each.name}`}
                fields={{ name: NAME }}
                run={(values) => volumes.clone(each.id, values)}
              >
                Clone
              </Action>
              <Delete what={each.name} about="Its data is lost for good." run={() => volumes.delete(each.id)} />
            </>
          ))
        }
      />
    </Page>
  );
}
