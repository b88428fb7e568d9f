import type { AuditEntry } from "@kilnbox/sdk";
import type { ReactNode } from "react";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Badge, Filter, Page, Time, useParameter } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";

const PAGE_ROWS = 100;
const ACTORS: Record<string, string> = { key: "Key", admin: "Operator", controlUrl: "Signed URL", person: "" };

export function AuditPage(): ReactNode {
  const { id, account } = useOrg();
  const [actor, action, target, [to, setTo]] = [
    useParameter("actor"),
    useParameter("action"),
    useParameter("target"),
    useParameter("to"),
  ];
  const filter = {
    actorId: actor[0] || undefined,
    action: action[0] || undefined,
    target: target[0] || undefined,
    to: to || undefined,
  };
  const entries = useLoad(["audit", id, filter], async (signal) => {
    const found: AuditEntry[] = [];
    for await (const entry of account.audit({ ...filter, signal })) {
      // A page ends between two instants, since the next is asked for by time.
      if (found.length >= PAGE_ROWS && entry.at !== found.at(-1)?.at) break;
      found.push(entry);
    }
    return found;
  });
  return (
    <Page title="Audit log" about="Who did what, newest first.">
      <div className="row">
        <Filter label="Person or key id" state={actor} />
        <Filter label="Action" state={action} />
        <Filter label="Target id" state={target} />
      </div>
      <LoadedTable
        label="Audit log"
        query={entries}
        empty="No entry matches."
        columns={{
          When: ({ at }) => <Time at={at} exact />,
          Who: ({ actor: { type, id: name, address } }) => (
            <>
              {`${ACTORS[type] ?? type} ${name ?? ""}`}
              <div className="muted">{address}</div>
            </>
          ),
          Action: (each) => <code>{each.action}</code>,
          Outcome: ({ outcome }) => <Badge>{outcome}</Badge>,
          On: ({ targets }) => <code className="wrap">{targets.join(" ")}</code>,
        }}
      />
      <div className="row">
        {to && (
          <button type="button" onClick={() => setTo("")}>
            Newest
          </button>
        )}
        {(entries.data?.length ?? 0) >= PAGE_ROWS && (
          <button type="button" onClick={() => setTo(entries.data?.at(-1)?.at ?? "")}>
            Older
          </button>
        )}
      </div>
    </Page>
  );
}
