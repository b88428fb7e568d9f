import type { Exit } from "@kilnbox/sdk";
import type { Terminal } from "@xterm/xterm";
import { type ReactNode, useRef, useState } from "react";
import { Link } from "wouter";
import { useLoad, useStream } from "../load.ts";
import { Action } from "../ui/action.tsx";
import { Empty, Failure, Loaded } from "../ui/loaded.tsx";
import { Badge, Section, Tabs, Time, useParameter } from "../ui/parts.tsx";
import { Screen } from "../ui/screen.tsx";
import { LoadedTable } from "../ui/table.tsx";
import type { Box } from "./box.ts";

const endOf = ({ exitCode, signal, oomKilled, timedOut }: Exit): string =>
  oomKilled ? "out of memory" : timedOut ? "timed out" : (signal ?? `exit ${exitCode}`);

/** A process's output from its start, and for a terminal the keyboard too. Only typing counts as using the sandbox. */
function Attached({ box: { info, look, use }, id, typing }: { box: Box; id: string; typing?: boolean }): ReactNode {
  const [[terminal, setTerminal], [inputFailure, setInputFailure]] = [useState<Terminal>(), useState<unknown>()];
  const { current: state } = useRef({ offset: 0, hasEnded: false, isLive: false, unsent: "", isSending: false });
  const isRunning = info.state === "running";
  const resize = (size: { cols: number; rows: number }): void =>
    void (
      typing &&
      look.pty
        .attach(id)
        .resize(size)
        .catch(() => {})
    );

  const failure = useStream(
    async (signal) => {
      if (!terminal || state.hasEnded) return;
      const process = look.commands.attach(id);
      const { outputBytes } = await process.info({ signal });
      state.isLive = state.offset >= outputBytes;
      for await (const event of process.output({ offset: state.offset, signal })) {
        const shown =
          "data" in event
            ? event.data
            : event.type === "gap"
              ? `\r\n[${event.omittedBytes} bytes are no longer kept]\r\n`
              : `\r\n[${endOf(event.exit)}]\r\n`;
        Object.assign(state, { offset: event.offset, hasEnded: event.type === "exit" });
        await new Promise<void>((drawn) => terminal.write(shown, drawn));
        state.isLive = state.offset >= outputBytes;
      }
    },
    isRunning && terminal !== undefined,
  );

  /** Keystrokes go in order, and those typed meanwhile go together. */
  async function send(data: string): Promise<void> {
    // Old output may ask the terminal questions, whose answers the shell would take for typing.
    if (state.hasEnded || (!state.isLive && data.startsWith("\u001b"))) return;
    state.unsent += data;
    if (state.isSending) return;
    for (state.isSending = true; state.unsent; ) {
      const text = state.unsent;
      state.unsent = "";
      await use.pty
        .attach(id)
        .write(text)
        .then(() => setInputFailure(undefined), setInputFailure);
    }
    state.isSending = false;
  }

  return (
    <>
      {isRunning && <Failure error={failure ?? inputFailure} />}
      <Screen onReady={setTerminal} onResize={resize} onInput={typing ? send : undefined} />
    </>
  );
}

const useProcesses = ({
  info,
  look,
}: Box): ReturnType<typeof useLoad<Awaited<ReturnType<typeof look.commands.list>>>> =>
  useLoad(["processes", info.id], (signal) => look.commands.list({ signal }), 3000);

export function Terminals(box: Box): ReactNode {
  const [processes, [chosen, choose]] = [useProcesses(box), useParameter("id")];
  const open = (
    <Action tone="primary" run={async () => choose((await box.use.pty.create()).id)}>
      New terminal
    </Action>
  );
  const live = (processes.data ?? []).filter(({ pty, exit }) => pty && !exit).sort((a, b) => a.pid - b.pid);
  const id = chosen || live[0]?.id;
  if (!id) return <Loaded query={processes}>{() => <Empty>No terminal is open.{open}</Empty>}</Loaded>;
  return (
    <>
      <div className="heading">
        <Tabs
          label="Terminals"
          current={`Terminal ${live.findIndex((each) => each.id === id) + 1}`}
          links={Object.fromEntries(live.map((each, n) => [`Terminal ${n + 1}`, `${box.path}?id=${each.id}`]))}
        />
        <div className="row">
          <span className="muted">Shift-Tab leaves the terminal</span>
          <Action
            tone="danger"
            title="Close this terminal?"
            about="What runs in it is ended."
            run={() =>
              box.use.pty
                .attach(id)
                .kill("SIGKILL")
                .then(() => choose(""))
            }
          >
            Close
          </Action>
          {open}
        </div>
      </div>
      <Attached key={id} box={box} id={id} typing />
    </>
  );
}

export function Processes(box: Box): ReactNode {
  const [processes, [id, choose]] = [useProcesses(box), useParameter("id")];
  const start = (
    <Action
      title="Run a command"
      confirm="Run"
      fields={{ command: { label: "Command", required: true, hint: "It runs in the background, in a shell." } }}
      run={async ({ command }) => choose((await box.use.commands.start(command)).id)}
    >
      Run a command
    </Action>
  );
  if (id)
    return (
      <Section
        title={processes.data?.find((each) => each.id === id)?.command ?? "Output"}
        actions={<Link href={box.path}>All processes</Link>}
      >
        <Attached key={id} box={box} id={id} />
      </Section>
    );
  return (
    <Section title="Processes" about="Those that were started through Kilnbox." actions={start}>
      <LoadedTable
        label="Processes"
        query={processes}
        empty="No command has run yet."
        columns={{
          Command: (each) => <Link href={`${box.path}?id=${each.id}`}>{each.command || "A terminal"}</Link>,
          State: ({ exit }) => <Badge>{exit ? endOf(exit) : "running"}</Badge>,
          PID: ({ pid }) => pid,
          Started: ({ startedAt }) => <Time at={startedAt} />,
        }}
        actions={(each) =>
          !each.exit && (
            <Action
              tone="danger"
              title="Kill this process?"
              about={each.command}
              run={() => box.use.commands.attach(each.id).kill("SIGKILL")}
            >
              Kill
            </Action>
          )
        }
      />
    </Section>
  );
}
