import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { Redirect } from "wouter";
import { bytes } from "../format.ts";
import { codeOf, isPassing } from "../load.ts";
import { Editor } from "../ui/editor.tsx";
import { Empty, Failure, Loaded } from "../ui/loaded.tsx";
import type { Box } from "./box.ts";

const MAX_EDITED_BYTES = 2 * 2 ** 20;

type Content = { text: string } | { refusal: string };

/** Saving a file that isn't UTF-8 would change it, so only UTF-8 is opened. A byte order mark stays. */
async function readText({ look }: Box, path: string, signal?: AbortSignal): Promise<Content> {
  const content = await look.files
    .readBytes(path, { signal, range: { start: 0, end: MAX_EDITED_BYTES + 1 } })
    .catch((error: unknown) => {
      if (codeOf(error) === "range_not_satisfiable") return new Uint8Array();
      throw error;
    });
  if (content.length > MAX_EDITED_BYTES)
    return { refusal: `The editor opens files of up to ${bytes(MAX_EDITED_BYTES)}.` };
  try {
    return { text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(content) };
  } catch {
    return { refusal: "This file isn't text in UTF-8." };
  }
}

/** Asks before the person leaves, by a link or by closing the page. */
function useLeaveGuard(isOn: boolean): void {
  useEffect(() => {
    if (!isOn) return undefined;
    const stop = new AbortController();
    const onClick = (event: MouseEvent): void => {
      if (!(event.target instanceof Element && event.target.closest("a")) || confirm("Leave without saving?")) return;
      event.preventDefault();
      event.stopPropagation();
    };
    window.addEventListener("click", onClick, { capture: true, signal: stop.signal });
    window.addEventListener("beforeunload", (event) => event.preventDefault(), { signal: stop.signal });
    return () => stop.abort();
  }, [isOn]);
}

export function FileEditor({
  box,
  path,
  folderLink,
  children,
}: {
  box: Box;
  path: string;
  folderLink: string;
  children: ReactNode;
}): ReactNode {
  // Read once, since another reading would replace what has been typed.
  const file = useQuery({
    queryKey: ["once", "file", box.info.id, path],
    queryFn: ({ signal }) => readText(box, path, signal),
    ...{ gcTime: 0, staleTime: Number.POSITIVE_INFINITY, retry: (_, error) => isPassing(error) },
  });
  const opened = file.data && "text" in file.data ? file.data.text : "";
  const [[typed = opened, setTyped], [saved = opened, setSaved]] = [useState<string>(), useState<string>()];
  const save = useMutation({
    async mutationFn(text: string) {
      const now = await readText({ ...box, look: box.use }, path).catch(() => ({ text: saved }));
      if (!("text" in now && now.text === saved) && !confirm("The file has changed since you opened it. Replace it?"))
        return;
      await box.use.files.write(path, text);
      setSaved(text);
    },
  });
  useLeaveGuard(typed !== saved);
  if (codeOf(file.error) === "EISDIR") return <Redirect to={folderLink} replace />;
  return (
    <>
      <div className="row">
        {children}
        <span role="status" className="muted">
          {typed === saved ? save.isSuccess && "Saved" : "Not saved"}
        </span>
        <button
          type="button"
          className="primary"
          disabled={typed === saved}
          aria-busy={save.isPending}
          onClick={() => save.mutate(typed)}
        >
          Save
        </button>
      </div>
      <Failure error={save.error} />
      <Loaded query={file}>
        {(content) =>
          "refusal" in content ? (
            <Empty>{content.refusal} You can download it from its folder.</Empty>
          ) : (
            <Editor
              fileName={path}
              label="File content"
              initial={opened}
              onChange={setTyped}
              onSubmit={() => save.mutate(typed)}
            />
          )
        }
      </Loaded>
    </>
  );
}
