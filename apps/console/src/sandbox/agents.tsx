import type { AgentEvent, AgentSessionInfo } from "@kilnbox/sdk";
import { type ReactNode, useRef, useState } from "react";
import { Link } from "wouter";
import { useLoad, useStream } from "../load.ts";
import { Action, Delete } from "../ui/action.tsx";
import { Empty, Failure } from "../ui/loaded.tsx";
import { Badge, Output, Section, Time, useParameter } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";
import type { Box } from "./box.ts";

const MAX_SHOWN = 1000;
const POLICIES = ["ask", "allow", "deny"] as const;

/** A message comes in pieces, and a tool call comes again at each change. */
function withEvent(shown: AgentEvent[], event: AgentEvent): AgentEvent[] {
  const last = shown.at(-1);
  if (last?.type === event.type && (event.type === "message" || event.type === "thought"))
    return shown.with(-1, { ...last, text: `${last.text}${event.text}` });
  const earlier =
    event.type === "tool_call"
      ? shown.findLastIndex(({ type, toolCall }) => type === event.type && toolCall?.id === event.toolCall?.id)
      : -1;
  return earlier < 0 ? [...shown.slice(1 - MAX_SHOWN), event] : shown.with(earlier, event);
}

function Entry({ event: { type, text, toolCall, diff, stopReason, failure } }: { event: AgentEvent }): ReactNode {
  if (type === "prompt") return <p className="notice message">{text}</p>;
  if (failure) return <p className="notice bad">{failure.message}</p>;
  if (type === "turn_end")
    return <p className="muted">{stopReason === "end_turn" ? "Finished." : `Stopped: ${stopReason}.`}</p>;
  if (diff)
    return (
      <details>
        <summary>Changes to {diff.path}</summary>
        <div className="columns">
          <Output>{diff.oldText ?? "A new file"}</Output>
          <Output>{diff.newText}</Output>
        </div>
      </details>
    );
  if (toolCall)
    return (
      <div className="stack">
        <p className="message">
          <Badge>{type === "tool_call" ? toolCall.status.replace("_", " ") : type}</Badge> <code>{toolCall.title}</code>
        </p>
        {type === "tool_call" && toolCall.output && <Output>{toolCall.output}</Output>}
      </div>
    );
  return (
    <p className={type === "message" ? "message" : "message muted"}>
      {type === "gap" ? "Earlier events are no longer kept." : text}
    </p>
  );
}

function Conversation({ box: { info, look, use, path }, session }: { box: Box; session: AgentSessionInfo }): ReactNode {
  const [[shown, setShown], offset, agent] = [useState<AgentEvent[]>([]), useRef(0), use.agents.attach(session.id)];
  const failure = useStream(async (signal) => {
    for await (const event of look.agents.attach(session.id).events({ offset: offset.current, signal })) {
      offset.current = event.offset;
      setShown((earlier) => withEvent(earlier, event));
    }
  }, info.state === "running");
  return (
    <Section
      title={session.agent}
      about={<Badge>{session.state}</Badge>}
      actions={<Link href={path}>All sessions</Link>}
    >
      <Failure error={failure} />
      <div role="log" aria-label="Conversation" className="card stack">
        {shown.map((event) => (
          <Entry key={event.offset} event={event} />
        ))}
        {shown.length === 0 && <p className="muted">Nothing has been said yet.</p>}
      </div>
      {session.pendingPermissions.map(({ id, toolCall }) => (
        <div key={id} className="notice warning row">
          <span className="grow">
            <strong>The agent asks to {toolCall.kind}:</strong> <code>{toolCall.title}</code>
          </span>
          <Action run={() => agent.answer(id, false)}>Deny</Action>
          <Action tone="primary" run={() => agent.answer(id, true)}>
            Allow
          </Action>
        </div>
      ))}
      <div className="row">
        {session.state === "idle" ? (
          <Action
            key="prompt"
            tone="primary"
            title="Send a prompt"
            confirm="Send"
            fields={{ text: { label: "Prompt", type: "textarea", required: true } }}
            run={({ text }) => agent.prompt(text)}
          >
            Send a prompt
          </Action>
        ) : (
          <Action key="cancel" run={() => agent.cancel()}>
            Stop this turn
          </Action>
        )}
      </div>
    </Section>
  );
}

export function Agents(box: Box): ReactNode {
  const [{ info, look, use, path }, [chosen, choose]] = [box, useParameter("id")];
  const sessions = useLoad(["agent sessions", info.id], (signal) => look.agents.sessions({ signal }), 2000);
  const { data: installed, error } = useLoad(["agents", info.id], (signal) => look.agents.list({ signal }), false);
  const session = sessions.data?.find(({ id }) => id === chosen);
  if (session) return <Conversation key={session.id} box={box} session={session} />;
  if (installed?.length === 0 && sessions.data?.length === 0)
    return <Empty>This sandbox has no coding agent. Make one from the image agents.</Empty>;
  const start = installed && (
    <Action
      title="New session"
      confirm="Start"
      fields={{
        agent: { label: "Agent", options: installed.map(({ name }) => name) },
        cwd: { label: "Folder", hint: "Optional." },
        policy: { label: "When it wants to edit or run something", options: [...POLICIES] },
      }}
      run={async ({ agent, cwd, policy }) =>
        choose(
          (
            await use.agents.start(agent, {
              cwd: cwd || undefined,
              permissions: POLICIES.find((each) => each === policy),
            })
          ).id,
        )
      }
    >
      New session
    </Action>
  );
  return (
    <Section title="Agent sessions" actions={start}>
      {!sessions.error && <Failure error={error} />}
      <LoadedTable
        label="Agent sessions"
        query={sessions}
        empty="No session has been started."
        columns={{
          Agent: ({ id, agent }) => <Link href={`${path}?id=${id}`}>{agent}</Link>,
          State: ({ state }) => <Badge>{state}</Badge>,
          Folder: ({ cwd }) => <code>{cwd}</code>,
          Turns: ({ turns }) => turns,
          Started: ({ createdAt }) => <Time at={createdAt} />,
        }}
        actions={({ id }) => <Delete what="this session" run={() => use.agents.attach(id).delete()} />}
      />
    </Section>
  );
}
