import { Snapshots } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { bytes, nameOf } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { useCreate } from "../sandbox/create.tsx";
import { Action, Delete } from "../ui/action.tsx";
import { Page, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

export function SnapshotsPage(): ReactNode {
  const [{ id, connection, can, path }, create] = [useOrg(), useCreate()];
  const snapshots = new Snapshots(connection);
  return (
    <Page title="Snapshots" about="Saved sandboxes, from which new ones can start.">
      <LoadedTable
        label="Snapshots"
        query={useLoad(["snapshots", id], (signal) => snapshots.list({ signal }))}
        empty="There are no snapshots. Open a sandbox, and choose Snapshot."
        columns={{
          Name: nameOf,
          Of: ({ sandboxId }) => <Link href={path(`sandboxes/${sandboxId}/family`)}>{sandboxId}</Link>,
          Keeps: ({ memory, kind }) => `${memory ? "Disk and memory" : "Disk"}${kind === "manual" ? "" : ` (${kind})`}`,
          Size: ({ sizeBytes }) => bytes(sizeBytes),
          Pool: ({ poolSize }) => poolSize,
          Taken: ({ createdAt }) => <Time at={createdAt} />,
        }}
        actions={
          can("sandboxes:write") &&
          ((each) => (
            <>
              <Action run={() => create({ fromSnapshot: each.id })}>Start a sandbox</Action>
              <Action
                title={`Pool of ${nameOf(each)}`}
                confirm="Save"
                fields={{
                  size: {
                    label: "Warm instances",
                    type: "number",
                    value: each.poolSize,
                    required: true,
                    hint: "They start at once, and count against your quota.",
                  },
                }}
                run={({ size }) => snapshots.update(each.id, { poolSize: Number(size) })}
              >
                Pool
              </Action>
              <Delete what={nameOf(each)} run={() => snapshots.delete(each.id)} />
            </>
          ))
        }
      />
    </Page>
  );
}
