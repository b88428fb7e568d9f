import { posix } from "node:path";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type FileEntry, statFile } from "@kilnbox/core/session/file-tree";
import { type EntryInfoSchema, FileType } from "./gen/filesystem_pb.ts";
import { type E2bSession, fileAt } from "./session.ts";

export const ATTRIBUTE_PREFIX = "user.e2b.";

const TYPES: Record<string, FileType> = {
  file: FileType.FILE,
  other: FileType.FILE,
  directory: FileType.DIRECTORY,
  symlink: FileType.SYMLINK,
};

export type EntryView = MessageInitShape<typeof EntryInfoSchema>;

export const stat = (session: E2bSession, path: string): Promise<FileEntry> =>
  statFile(session, { ...fileAt(session, path), detail: true });

export function metadataOf({ detail }: FileEntry): Record<string, string> {
  const own = Object.entries(detail?.attributes ?? {}).filter(([name]) => name.startsWith(ATTRIBUTE_PREFIX));
  return Object.fromEntries(own.map(([name, value]) => [name.slice(ATTRIBUTE_PREFIX.length), value]));
}

export function entryView(entry: FileEntry): EntryView {
  const { path, type, sizeBytes, mode, modifiedAtMs, target, detail } = entry;
  const bits = [..."rwxrwxrwx"].map((letter, at) => (mode & (0o400 >> at) ? letter : "-"));
  return {
    name: posix.basename(path),
    path: posix.normalize(path),
    type: TYPES[detail?.resolvedType ?? type],
    size: BigInt(sizeBytes),
    mode: mode & 0o777,
    permissions: (type === "directory" ? "d" : type === "symlink" ? "L" : "-") + bits.join(""),
    owner: detail?.owner,
    group: detail?.group,
    modifiedTime: timestampFromMs(modifiedAtMs),
    isSymlink: type === "symlink",
    symlinkTarget: detail?.resolved ?? target,
    metadata: metadataOf(entry),
  };
}
