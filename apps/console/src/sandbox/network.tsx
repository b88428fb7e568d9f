import type { ReactNode } from "react";
import { wordsIn } from "../format.ts";
import { useLoad } from "../load.ts";
import { useOrg } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Empty, Loaded } from "../ui/loaded.tsx";
import { Badge, Copyable, Facts, Section, Time } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";
import type { Box } from "./box.ts";
import { hasEnded } from "./live-list.ts";

const Address = ({ url, children }: { url: string; children: ReactNode }): ReactNode => (
  <>
    <p>{children}</p>
    <Copyable>{url}</Copyable>
    <a className="button primary" href={url} target="_blank" rel="noopener noreferrer">
      Open it
    </a>
  </>
);

function Ports({ info, look, use }: Box): ReactNode {
  const ports = useLoad(
    ["ports", info.id],
    async (signal) => {
      const listening = (await look.ports.list({ signal })).map(({ port }) => port);
      return [...new Set([...listening, ...info.publicPorts])].sort((a, b) => a - b).map((port) => ({ id: port }));
    },
    3000,
  );
  const isPublic = (port: number): boolean => info.allPortsPublic || info.publicPorts.includes(port);
  async function preview(port: number): Promise<ReactNode> {
    const { url, expiresAt } = await use.previewUrl(port);
    return (
      <Address url={url}>
        Anyone with this link can open port {port}. It expires <Time at={expiresAt} />.
      </Address>
    );
  }
  async function toggle(port: number): Promise<ReactNode> {
    const { url, public: isOpen } = await use.setPublic(port, !isPublic(port));
    return isOpen && <Address url={url}>Port {port} is public.</Address>;
  }
  return (
    <LoadedTable
      label="Ports"
      query={ports}
      empty="Nothing is listening. Start a server in the sandbox, and its port shows here."
      columns={{ Port: ({ id }) => id, Access: ({ id }) => <Badge>{isPublic(id) ? "public" : "private"}</Badge> }}
      actions={({ id }) => (
        <>
          <Action run={() => preview(id)}>Preview</Action>
          <Action
            title={isPublic(id) ? undefined : `Make port ${id} public?`}
            about="Anyone who knows its address can then open it, with no token."
            run={() => toggle(id)}
          >
            {isPublic(id) ? "Make private" : "Make public"}
          </Action>
        </>
      )}
    />
  );
}

export function Network(box: Box): ReactNode {
  const [{ info, look, use }, canWrite] = [box, useOrg().can("sandboxes:write")];
  const egress = useLoad(["egress", info.id], (signal) => look.egress({ signal }));
  const refusals = useLoad(["refusals", info.id], (signal) => look.refusals({ signal }), 3000);
  if (hasEnded(info)) return <Empty>This sandbox has ended.</Empty>;
  const edit = canWrite && egress.data && (
    <Action
      title="Egress rules"
      confirm="Save"
      fields={{
        limited: { label: "Allow only these", type: "checkbox", value: egress.data.allow !== null },
        allow: {
          label: "Allowed",
          type: "textarea",
          value: egress.data.allow?.join("\n"),
          hint: "One on each line: a host, *.domain, an address or a range, with an optional :port.",
        },
        deny: { label: "Denied", value: egress.data.deny?.join(", ") },
      }}
      run={async ({ limited, allow, deny }) => {
        if (!limited && allow.trim()) throw new Error('Tick "Allow only these", or empty the list of what is allowed.');
        await use.setEgress({ allow: limited ? wordsIn(allow) : null, deny: wordsIn(deny) });
      }}
    >
      Edit rules
    </Action>
  );
  return (
    <>
      <Section title="Ports">
        {info.state === "running" ? <Ports {...box} /> : <Empty>Its ports show while it runs.</Empty>}
      </Section>
      <Section title="Egress" actions={edit}>
        <Loaded query={egress}>
          {({ allow, deny }) => (
            <Facts
              of={{
                "May reach":
                  info.authority.network === "none"
                    ? "Nothing"
                    : allow
                      ? allow.join(", ") || "Nothing"
                      : "The internet, but no private address",
                "May not reach": deny?.join(", "),
              }}
            />
          )}
        </Loaded>
      </Section>
      <Section title="Refused">
        <LoadedTable
          label="Refusals"
          query={refusals}
          empty="Its rules have refused nothing."
          columns={{
            When: ({ at }) => <Time at={at} exact />,
            Target: ({ target, port }) => <code>{port ? `${target}:${port}` : target}</code>,
            Protocol: ({ protocol }) => protocol,
            Why: ({ reason }) => reason.replaceAll("_", " "),
          }}
        />
      </Section>
    </>
  );
}
