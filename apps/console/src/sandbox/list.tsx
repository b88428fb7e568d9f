import { Sandbox, type SandboxInfo } from "@kilnbox/sdk";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useDeferredValue, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import { countOf, nameOf, sizeOf, wordsIn } from "../format.ts";
import { useOrg } from "../org.ts";
import { Action, Delete } from "../ui/action.tsx";
import { Empty, Loaded, messageOf } from "../ui/loaded.tsx";
import { Badge, Choice, Labels, Page, Time, useParameter } from "../ui/parts.tsx";
import { CreateSandbox, EmulationWarning, FirstSandbox } from "./create.tsx";
import { useSandboxes } from "./live-list.ts";

const ROW_HEIGHT = 42;
const AT_ONCE = 4;
const STATES = { "": "All live", running: "Running", paused: "Paused", failed: "Failed", killed: "Ended" };

/** KEY=VALUE matches a label exactly. Any other word is looked for in the id, the name, the image and the labels. */
function matches({ id, name, image, metadata }: SandboxInfo, word: string): boolean {
  const [key = "", value] = word.split(/=(.*)/, 2);
  if (value !== undefined) return metadata[key] === value;
  return [id, name, image, ...Object.entries(metadata).flat()].some((text) =>
    text?.toLowerCase().includes(word.toLowerCase()),
  );
}

function BulkActions({ chosen }: { chosen: SandboxInfo[] }): ReactNode {
  const { connection } = useOrg();
  /** One that fails stops no other. */
  const forEach = (change: (box: Sandbox) => Promise<unknown>) => async (): Promise<void> => {
    const [waiting, failures] = [chosen.values(), [] as string[]];
    async function work(): Promise<void> {
      for (const info of waiting)
        await Sandbox.connect(info.id, connection)
          .then(change)
          .catch((error: unknown) => failures.push(`${nameOf(info)}: ${messageOf(error)}`));
    }
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    if (failures.length > 0) throw new Error(`${failures.length} of ${chosen.length} failed. ${failures[0]}`);
  };
  return (
    <>
      <strong>{chosen.length} selected</strong>
      <Action run={forEach((box) => box.pause())}>Pause</Action>
      <Action run={forEach((box) => box.resume())}>Resume</Action>
      <Delete
        what={countOf(chosen.length, "sandbox", "sandboxes")}
        about="Their files and memory are lost for good. Their snapshots stay."
        run={forEach((box) => box.kill())}
      />
    </>
  );
}

/** Only the rows that are in view are on the page. */
function Rows({
  rows,
  selected,
  select,
}: {
  rows: SandboxInfo[];
  selected: Set<string>;
  select(ids: Set<string>): void;
}): ReactNode {
  const { path } = useOrg();
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 20,
    initialRect: { width: 0, height: innerHeight },
  });
  const shown = virtual.getVirtualItems();
  const [first, last] = [shown[0]?.index ?? 0, shown.at(-1)?.index ?? -1];
  const hasAll = rows.every(({ id }) => selected.has(id));
  const toggle = (id: string): void =>
    select(new Set(selected.has(id) ? [...selected].filter((each) => each !== id) : [...selected, id]));
  return (
    <div className="table long" ref={scroller}>
      <table aria-label="Sandboxes" aria-rowcount={rows.length + 1}>
        <thead>
          <tr aria-rowindex={1}>
            <th>
              <input
                type="checkbox"
                aria-label="Select all"
                checked={hasAll}
                onChange={() => select(new Set(hasAll ? [] : rows.map(({ id }) => id)))}
              />
            </th>
            {["Name", "State", "Image", "Size", "Labels", "Created"].map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: first * ROW_HEIGHT }} />
          {rows.slice(first, last + 1).map((box, index) => (
            <tr key={box.id} aria-rowindex={first + index + 2}>
              <td>
                <input
                  type="checkbox"
                  aria-label={`Select ${nameOf(box)}`}
                  checked={selected.has(box.id)}
                  onChange={() => toggle(box.id)}
                />
              </td>
              <td>
                <Link href={path(`sandboxes/${box.id}`)}>{nameOf(box)}</Link>
              </td>
              <td title={box.reason}>
                <Badge>{box.state}</Badge>
              </td>
              <td>{box.image}</td>
              <td className="muted">{sizeOf(box)}</td>
              <td>
                <Labels of={box.metadata} />
              </td>
              <td className="muted">
                <Time at={box.createdAt} />
              </td>
            </tr>
          ))}
          <tr style={{ height: (rows.length - last - 1) * ROW_HEIGHT }} />
        </tbody>
      </table>
    </div>
  );
}

function List(): ReactNode {
  const [state, setState] = useParameter("state");
  const canWrite = useOrg().can("sandboxes:write");
  const [[search, setSearch], [selected, select]] = [useParameter("q"), useState(new Set<string>())];
  const query = useSandboxes(state === "failed" || state === "killed" ? state : undefined);
  const words = useDeferredValue(search);
  const rows = useMemo(() => {
    const wanted = wordsIn(words);
    return (query.data ?? []).filter(
      (box) => (!state || box.state === state) && wanted.every((word) => matches(box, word)),
    );
  }, [query.data, state, words]);
  // What a filter hides is never acted on.
  const chosen = rows.filter(({ id }) => selected.has(id));
  return (
    <>
      <div className="row">
        <input
          type="search"
          className="grow"
          aria-label="Search"
          placeholder="Search, or filter by label: team=evals"
          defaultValue={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <Choice label="State" options={STATES} state={[state, setState]} />
        {chosen.length > 0 && canWrite ? (
          <BulkActions chosen={chosen} />
        ) : (
          query.data && <span className="muted">{countOf(rows.length, "sandbox", "sandboxes")}</span>
        )}
      </div>
      <Loaded query={query}>
        {(all) => {
          if (rows.length > 0) return <Rows {...{ rows, selected, select }} />;
          if (all.length > 0 || state) return <Empty>No sandbox matches.</Empty>;
          return canWrite ? <FirstSandbox /> : <Empty>This organization has no live sandbox.</Empty>;
        }}
      </Loaded>
    </>
  );
}

export function Sandboxes(): ReactNode {
  return (
    <Page title="Sandboxes" actions={useOrg().can("sandboxes:write") && <CreateSandbox />}>
      <EmulationWarning />
      <List />
    </Page>
  );
}
