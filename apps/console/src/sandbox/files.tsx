import type { FileEntry } from "@kilnbox/sdk";
import { useMutation } from "@tanstack/react-query";
import { Fragment, type ReactNode, useRef } from "react";
import { Link, useLocation } from "wouter";
import { download } from "../download.ts";
import { bytes } from "../format.ts";
import { queries, useLoad } from "../load.ts";
import { Action, Delete } from "../ui/action.tsx";
import { Failure } from "../ui/loaded.tsx";
import { Time, useParameter } from "../ui/parts.tsx";
import { LoadedTable } from "../ui/table.tsx";
import type { Box } from "./box.ts";
import { FileEditor } from "./file-editor.tsx";

const join = (folder: string, name: string): string => `${folder.replace(/\/$/, "")}/${name}`;
const linkTo = ({ path }: Box, kind: "folder" | "file", target: string): string =>
  `${path}?${new URLSearchParams({ [kind]: target })}`;

function Crumbs({ box, path }: { box: Box; path: string }): ReactNode {
  const names = path.split("/").filter(Boolean);
  return (
    <nav aria-label="Folders" className="row grow">
      <Link href={linkTo(box, "folder", "/")} aria-label="The root folder">
        /
      </Link>
      {names.map((name, index) => {
        const folder = `/${names.slice(0, index + 1).join("/")}`;
        if (index === names.length - 1) return <strong key={folder}>{name}</strong>;
        return (
          <Fragment key={folder}>
            <Link href={linkTo(box, "folder", folder)}>{name}</Link> /
          </Fragment>
        );
      })}
    </nav>
  );
}

function Upload({ box: { use }, folder, taken }: { box: Box; folder: string; taken: string[] }): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  const { mutate, error, isPending } = useMutation({
    async mutationFn(files: File[]) {
      const replaced = files.filter(({ name }) => taken.includes(name)).map(({ name }) => name);
      if (replaced.length > 0 && !confirm(`Replace ${replaced.join(", ")}?`)) return;
      for (const file of files) await use.files.write(join(folder, file.name), file);
    },
    onSettled: () => queries.invalidateQueries({ queryKey: ["files"] }),
  });
  return (
    <>
      <button type="button" aria-busy={isPending} onClick={() => picker.current?.click()}>
        {isPending ? "Uploading…" : "Upload"}
      </button>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          mutate([...(target.files ?? [])]);
          target.value = "";
        }}
      />
      <Failure error={error} />
    </>
  );
}

function Folder({ box, path }: { box: Box; path: string }): ReactNode {
  const [{ info, look, use }, [, go]] = [box, useLocation()];
  const isFolder = ({ type }: FileEntry): boolean => type === "directory";
  const entries = useLoad(
    ["files", info.id, path],
    async (signal) =>
      (await look.files.list(path, { signal })).sort((a, b) => Number(isFolder(b)) - Number(isFolder(a))),
    5000,
  );
  const [taken, name] = [entries.data?.map((each) => each.name) ?? [], { label: "Name", required: true }];
  async function addFile(fileName: string): Promise<void> {
    if (taken.includes(fileName)) throw new Error("That name is taken. Choose another.");
    await use.files.write(join(path, fileName), "");
    go(linkTo(box, "file", join(path, fileName)));
  }
  return (
    <>
      <div className="row">
        <Crumbs box={box} path={path} />
        <Action title="New file" confirm="Create" fields={{ name }} run={(values) => addFile(values.name)}>
          New file
        </Action>
        <Action
          title="New folder"
          confirm="Create"
          fields={{ name }}
          run={(values) => use.files.mkdir(join(path, values.name))}
        >
          New folder
        </Action>
        <Upload box={box} folder={path} taken={taken} />
      </div>
      <LoadedTable
        label="Files"
        query={entries}
        empty="This folder is empty."
        columns={{
          Name: (each) => (
            <Link href={linkTo(box, isFolder(each) ? "folder" : "file", each.path)}>
              {each.name + (isFolder(each) ? "/" : each.target ? ` → ${each.target}` : "")}
            </Link>
          ),
          Size: (each) => each.type === "file" && bytes(each.sizeBytes),
          Mode: ({ mode }) => <code>{mode}</code>,
          Changed: ({ modifiedAt }) => <Time at={modifiedAt} />,
        }}
        actions={(each) => (
          <>
            <Action
              run={async () =>
                isFolder(each)
                  ? download(`${each.name}.tar`, await use.files.readArchive(each.path))
                  : download(each.name, await use.files.readStream(each.path))
              }
            >
              Download
            </Action>
            <Delete
              what={each.name}
              about={isFolder(each) ? "Everything in it is lost for good." : undefined}
              run={() => use.files.remove(each.path, { recursive: true })}
            />
          </>
        )}
      />
    </>
  );
}

export function Files(box: Box): ReactNode {
  const [[folder], [file]] = [useParameter("folder"), useParameter("file")];
  const home = useLoad(
    ["once", "home", box.info.id],
    async (signal) => (await box.look.files.stat(".", { signal })).path,
    false,
  );
  if (file)
    return (
      <FileEditor key={file} box={box} path={file} folderLink={linkTo(box, "folder", `${file}/`)}>
        <Crumbs box={box} path={file} />
      </FileEditor>
    );
  return (folder || !home.isPending) && <Folder box={box} path={folder || (home.data ?? "/")} />;
}
