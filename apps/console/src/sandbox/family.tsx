import { type SandboxInfo, type SnapshotInfo, Snapshots } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { bytes, nameOf } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Badge, Time } from "../ui/parts.tsx";
import type { Box } from "./box.ts";
import { useCreate } from "./create.tsx";
import { useSandboxes } from "./live-list.ts";

const MAX_BRANCHES = 200;

interface Member {
  id: string;
  parentId?: string | null;
  sandbox?: SandboxInfo;
  snapshot?: SnapshotInfo;
}

/** A fork hangs under its parent, a snapshot under its sandbox, and a sandbox under the snapshot that it started from. */
function treeOf(
  id: string,
  sandboxes: SandboxInfo[],
  snapshots: SnapshotInfo[],
): { root: Member; children: Map<string, Member[]> } {
  const members = new Map<string, Member>([
    ...sandboxes.map((sandbox): [string, Member] => [
      sandbox.id,
      { id: sandbox.id, parentId: sandbox.parentId ?? sandbox.snapshotId, sandbox },
    ]),
    ...snapshots.map((snapshot): [string, Member] => [
      snapshot.id,
      { id: snapshot.id, parentId: snapshot.sandboxId, snapshot },
    ]),
  ]);
  const line = new Set([id]);
  for (const each of line) line.add(members.get(each)?.parentId ?? each);
  const rootId = [...line].at(-1) ?? id;
  const children = new Map<string, Member[]>();
  // A sandbox that was recovered from its own snapshot makes a circle, which is cut at the root.
  for (const member of [...members.values()].reverse())
    if (member.parentId && member.id !== rootId && !children.get(member.parentId)?.push(member))
      children.set(member.parentId, [member]);
  return { root: members.get(rootId) ?? { id: rootId }, children };
}

function Branch({
  member: { id, sandbox, snapshot },
  below,
  box,
}: {
  member: Member;
  below: Map<string, Member[]>;
  box: Box;
}): ReactNode {
  const [{ path, can }, create, children = []] = [useOrg(), useCreate(), below.get(id)];
  return (
    <li>
      <div className="row">
        {sandbox &&
          (id === box.info.id ? (
            <strong>{nameOf(sandbox)}</strong>
          ) : (
            <Link href={path(`sandboxes/${id}/family`)}>{nameOf(sandbox)}</Link>
          ))}
        {!sandbox && nameOf(snapshot ?? { id })}
        <Badge>
          {sandbox?.state ?? (snapshot ? (snapshot.kind === "checkpoint" ? "checkpoint" : "snapshot") : "gone")}
        </Badge>
        <span className="muted">
          <Time at={(sandbox ?? snapshot)?.createdAt} otherwise="" /> {snapshot && `· ${bytes(snapshot.sizeBytes)}`}
        </span>
        {snapshot && can("sandboxes:write") && (
          <span className="actions">
            <Action run={() => create({ fromSnapshot: id })}>Start a sandbox</Action>
            {snapshot.sandboxId === box.info.id && (
              <Action
                tone="danger"
                title={`Go back to ${nameOf(snapshot)}?`}
                about="What the sandbox has done since then is lost."
                run={() => box.use.revert(id)}
              >
                Revert
              </Action>
            )}
          </span>
        )}
      </div>
      {children.length > 0 && (
        <ul>
          {children.slice(0, MAX_BRANCHES).map((member) => (
            <Branch key={member.id} {...{ member, below, box }} />
          ))}
          {children.length > MAX_BRANCHES && <li className="muted">And {children.length - MAX_BRANCHES} more</li>}
        </ul>
      )}
    </li>
  );
}

export function Family(box: Box): ReactNode {
  const { id, connection } = useOrg();
  const [sandboxes, snapshots] = [
    useSandboxes(),
    useLoad(["snapshots", id], (signal) => new Snapshots(connection).list({ signal })),
  ];
  return (
    <Loaded query={snapshots}>
      {(kept) => {
        const { root, children } = treeOf(box.info.id, [...(sandboxes.data ?? []), box.info], kept);
        return (
          <>
            <ul className="card tree" aria-label="Forks and snapshots">
              <Branch member={root} below={children} box={box} />
            </ul>
            {!children.has(root.id) && <p className="muted">This sandbox has no forks or snapshots yet.</p>}
          </>
        );
      }}
    </Loaded>
  );
}
