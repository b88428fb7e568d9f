import type { CodeResult, Language, RichResult } from "@kilnbox/sdk";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useRef, useState } from "react";
import { Editor } from "../ui/editor.tsx";
import { Failure } from "../ui/loaded.tsx";
import { Choice, Output, useParameter } from "../ui/parts.tsx";
import type { Box } from "./box.ts";

const LANGUAGES: { id: Language; name: string; file: string }[] = [
  { id: "python", name: "Python", file: "cell.py" },
  { id: "javascript", name: "JavaScript", file: "cell.js" },
  { id: "typescript", name: "TypeScript", file: "cell.ts" },
  { id: "bash", name: "Bash", file: "cell.sh" },
  { id: "r", name: "R", file: "cell.r" },
];
const FRAME_STYLE =
  "<style>body{font:14px system-ui,sans-serif}table{border-collapse:collapse;border:0}td,th{padding:3px 10px;border:1px solid #ddd}</style>";

/** A sandbox wrote this. An image runs no script, and neither does a frame with an empty `sandbox`, whose origin is no one's. */
function Result({ result: { png, jpeg, svg, html, markdown, text = "" } }: { result: RichResult }): ReactNode {
  const image =
    (png && `png;base64,${png}`) ||
    (jpeg && `jpeg;base64,${jpeg}`) ||
    (svg && `svg+xml,${encodeURIComponent(svg.toWellFormed())}`);
  if (image) return <img className="result" src={`data:image/${image}`} alt={text || "The cell's picture"} />;
  if (html) return <iframe className="result" sandbox="" srcDoc={FRAME_STYLE + html} title="The cell's HTML" />;
  return <Output>{markdown ?? text}</Output>;
}

function Outcome({
  code,
  result: { stdout, stderr, results, error, timedOut, stateLost },
}: {
  code: string;
  result: CodeResult;
}): ReactNode {
  return (
    <article className="card stack">
      <pre className="message muted">{code}</pre>
      {stdout + stderr && <Output>{stdout + stderr}</Output>}
      {results.map((result, index) => (
        <Result key={index} result={result} />
      ))}
      {error && <Output>{error.traceback || `${error.name}: ${error.value}`}</Output>}
      {(timedOut || stateLost) && (
        <p className="notice warning">{`${timedOut ? "The cell timed out. " : ""}${stateLost ? "Its variables are lost." : ""}`}</p>
      )}
    </article>
  );
}

export function Cells({ use }: Box): ReactNode {
  const choice = useParameter("language", "python");
  const language = LANGUAGES.find(({ id }) => id === choice[0]);
  const [code, [done, setDone]] = [useRef(""), useState<{ id: number; code: string; result: CodeResult }[]>([])];
  const { mutate, error, isPending } = useMutation({
    mutationFn: (text: string) => use.runCode(text, { language: language?.id }),
    onSuccess: (result, text) => setDone((earlier) => [{ id: earlier.length, code: text, result }, ...earlier]),
  });
  const run = (): void => void (isPending || mutate(code.current));
  return (
    <>
      <Editor
        fileName={language?.file ?? ""}
        label="Code"
        initial=""
        onChange={(text) => {
          code.current = text;
        }}
        onSubmit={run}
      />
      <div className="row">
        <button type="button" className="primary" aria-busy={isPending} onClick={run}>
          {isPending ? "Running…" : "Run"}
        </button>
        <Choice
          label="Language"
          options={Object.fromEntries(LANGUAGES.map(({ id, name }) => [id, name]))}
          state={[
            choice[0],
            (next) => {
              code.current = "";
              choice[1](next);
            },
          ]}
        />
        <span className="muted">
          Ctrl-Enter runs it. Variables last from cell to cell. For plots, use the image code-interpreter.
        </span>
      </div>
      <Failure error={error} />
      {done.map(({ id, ...outcome }) => (
        <Outcome key={id} {...outcome} />
      ))}
    </>
  );
}
