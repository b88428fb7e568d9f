import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Empty, Loaded } from "./loaded.tsx";

const PAGE_ROWS = 200;

interface Props<Row> {
  label: string;
  /** By their headings. */
  columns: Record<string, (row: Row) => ReactNode>;
  actions?: ((row: Row) => ReactNode) | false;
  empty: ReactNode;
}

export function Table<Row extends object>({
  rows,
  label,
  columns,
  actions,
  empty,
}: Props<Row> & { rows: Row[] }): ReactNode {
  const [shown, setShown] = useState(PAGE_ROWS);
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  const keyOf = (row: Row, index: number): string => String("id" in row ? row.id : "name" in row ? row.name : index);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: A region that scrolls must be in reach of the keyboard.
    <section className="table" aria-label={`${label} table`} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
            {actions && (
              <th>
                <span className="hidden">Actions</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row, index) => (
            <tr key={keyOf(row, index)}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading}>{cell(row)}</td>
              ))}
              {actions && <td className="actions">{actions(row)}</td>}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button type="button" className="more" onClick={() => setShown(shown + PAGE_ROWS)}>
          Show more ({rows.length - shown} left)
        </button>
      )}
    </section>
  );
}

export function LoadedTable<Row extends object>({
  query,
  ...props
}: Props<Row> & { query: UseQueryResult<Row[]> }): ReactNode {
  return <Loaded query={query}>{(rows) => <Table rows={rows} {...props} />}</Loaded>;
}
