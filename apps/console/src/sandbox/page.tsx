import { Sandbox } from "@kilnbox/sdk";
import { type ComponentType, type ReactNode, Suspense, useState } from "react";
import { useParams } from "wouter";
import { nameOf, sizeOf } from "../format.ts";
import { useLoad } from "../load.ts";
import { onDemand } from "../on-demand.ts";
import { useOrg } from "../org.ts";
import { Action } from "../ui/action.tsx";
import { Empty, Loaded, Loading } from "../ui/loaded.tsx";
import { Badge, Page, Tabs } from "../ui/parts.tsx";
import type { Box } from "./box.ts";
import { Events } from "./events.tsx";
import { Family } from "./family.tsx";
import { Lifecycle } from "./lifecycle.tsx";
import { hasEnded } from "./live-list.ts";
import { Network } from "./network.tsx";
import { Overview } from "./overview.tsx";

/** A tab that is `inside` shows what is in the sandbox, which must be running for that. */
const TABS: { name: string; path: string; Tab: ComponentType<Box>; inside?: true }[] = [
  { name: "Overview", path: "", Tab: Overview },
  { name: "Terminal", path: "terminal", Tab: onDemand(() => import("./processes.tsx"), "Terminals"), inside: true },
  { name: "Files", path: "files", Tab: onDemand(() => import("./files.tsx"), "Files"), inside: true },
  { name: "Processes", path: "processes", Tab: onDemand(() => import("./processes.tsx"), "Processes"), inside: true },
  { name: "Cells", path: "cells", Tab: onDemand(() => import("./cells.tsx"), "Cells"), inside: true },
  { name: "Network", path: "network", Tab: Network },
  { name: "Desktop", path: "desktop", Tab: onDemand(() => import("./desktop.tsx"), "Desktop"), inside: true },
  { name: "Agents", path: "agents", Tab: onDemand(() => import("./agents.tsx"), "Agents"), inside: true },
  { name: "Forks and snapshots", path: "family", Tab: Family },
  { name: "Events", path: "events", Tab: Events },
];

/** A tab that was open stays so through a pause, so that nothing typed into it is lost. */
function Inside({ box: { info, use }, children }: { box: Box; children: ReactNode }): ReactNode {
  const [hasRun, setHasRun] = useState(false);
  const [isRunning, canWrite] = [info.state === "running", useOrg().can("sandboxes:write")];
  if (isRunning && !hasRun) setHasRun(true);
  if (!canWrite)
    return (
      <Empty>
        You don't have access to this. Looking inside a sandbox needs the scope sandboxes:write, which a developer has.
      </Empty>
    );
  return (
    <>
      {!isRunning && (
        <Empty>
          {hasEnded(info) ? "This sandbox has ended." : `This sandbox is ${info.state}. Looking at it doesn't wake it.`}
          {info.state === "paused" && (
            <Action tone="primary" run={() => use.resume()}>
              Wake it
            </Action>
          )}
        </Empty>
      )}
      {hasRun && children}
    </>
  );
}

export function SandboxPage(): ReactNode {
  const [{ id = "", tab = "" }, org] = [useParams<{ id: string; tab?: string }>(), useOrg()];
  const handles = useLoad(
    ["once", "handles", org.id, id],
    async (signal) => {
      const options = { ...org.connection, signal };
      const [look, use] = await Promise.all([
        Sandbox.connect(id, { ...options, headers: { "kilnbox-passive": "true" } }),
        Sandbox.connect(id, options),
      ]);
      return { look, use };
    },
    false,
  );
  const details = useLoad(
    ["sandbox", org.id, id],
    async (signal) => (await Sandbox.connect(id, { ...org.connection, signal })).info,
    2000,
  );
  const pathOf = (each: string): string => org.path(`sandboxes/${id}/${each}`);
  const current = TABS.find(({ path }) => path === tab);
  return (
    <Loaded query={details}>
      {(info) => {
        if (!handles.data) return <Loading />;
        const box = { info, ...handles.data, path: pathOf(tab) };
        const content = current ? <current.Tab {...box} /> : <Empty>There is no such page.</Empty>;
        return (
          <Page
            title={nameOf(info)}
            about={
              <>
                <Badge>{info.state}</Badge> {info.image} · {sizeOf(info)}
              </>
            }
            actions={org.can("sandboxes:write") && <Lifecycle {...box} />}
          >
            <Tabs
              label="Sandbox"
              current={current?.name ?? ""}
              links={Object.fromEntries(TABS.map(({ name, path }) => [name, pathOf(path)]))}
            />
            <Suspense key={tab} fallback={<Loading />}>
              {current?.inside ? <Inside box={box}>{content}</Inside> : content}
            </Suspense>
          </Page>
        );
      }}
    </Loaded>
  );
}
