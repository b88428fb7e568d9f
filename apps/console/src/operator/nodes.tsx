import type { NodeInfo } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { amount, countOf } from "../format.ts";
import { useLoad } from "../load.ts";
import { admin } from "../org.ts";
import { Emulated } from "../sandbox/create.tsx";
import { Action } from "../ui/action.tsx";
import { Badge, Copyable, Meter, Page, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

const isEmulating = ({ runtimes, acceleration }: NodeInfo): boolean =>
  runtimes?.some((each) => each.acceleration === "emulated") ?? acceleration === "emulated";

const load =
  (label: string, name: keyof NodeInfo["capacity"], perUnit = 1) =>
  ({ reserved, capacity }: NodeInfo): ReactNode => (
    <Meter label={label} used={reserved[name]} limit={capacity[name]}>
      {`${amount(reserved[name] / perUnit, 1)} of ${amount(capacity[name] / perUnit, 0)}`}
    </Meter>
  );

async function joinCommand(): Promise<ReactNode> {
  const { url, token, expiresAt } = await admin().createJoinToken();
  return (
    <>
      <p>
        Run this as root on the new host. Keep it secret. It expires <Time at={expiresAt} />.
      </p>
      <Copyable>{`kilnbox node join ${url} ${token}`}</Copyable>
    </>
  );
}

function NodeActions({ id, state }: NodeInfo): ReactNode {
  if (state === "dead") return null;
  if (state === "silent")
    return (
      <Action
        key="forget"
        tone="danger"
        title="Declare this node dead?"
        about="Make sure that its host is off. Its sandboxes go back to their last stored pause, and those with none are lost."
        run={() => admin().forgetNode(id)}
      >
        Declare dead
      </Action>
    );
  if (state === "draining")
    return (
      <Action key="cancel" run={() => admin().setDraining(id, false)}>
        Stop draining
      </Action>
    );
  return (
    <Action
      key="drain"
      title="Drain this node?"
      about="Its sandboxes move to other nodes, and it gets no new ones. A container keeps only its disk."
      run={() => admin().setDraining(id, true)}
    >
      Drain
    </Action>
  );
}

export function NodesPage(): ReactNode {
  const nodes = useLoad(["nodes"], (signal) => admin().nodes({ signal }), 3000);
  const emulating = nodes.data?.filter(isEmulating).length ?? 0;
  return (
    <Page
      title="Nodes"
      about="The hosts that run sandboxes, and how much of each is reserved."
      actions={nodes.data && <Action run={joinCommand}>Add a node</Action>}
    >
      {emulating > 0 && <Emulated>{`MicroVMs are emulated on ${countOf(emulating, "node")}.`}</Emulated>}
      <LoadedTable
        label="Nodes"
        query={nodes}
        empty="No node has joined."
        columns={{
          Node: ({ id, region, address }) => (
            <>
              <code>{id}</code>
              <div className="muted">{[address, region].filter(Boolean).join(" · ")}</div>
            </>
          ),
          State: ({ state }) => <Badge>{state === "silent" ? "unreachable" : state}</Badge>,
          Runtimes: ({ runtimes = [] }) =>
            runtimes.map(({ name, version, acceleration }) => (
              <div key={name} title={version}>
                {name} {acceleration !== "native" && <Badge>{acceleration}</Badge>}
              </div>
            )),
          Sandboxes: ({ sandboxes }) => sandboxes,
          vCPUs: load("vCPUs", "cpu"),
          "Memory, GiB": load("Memory", "memoryMb", 1024),
          "Disk, GiB": load("Disk", "diskGb"),
        }}
        actions={NodeActions}
      />
    </Page>
  );
}
