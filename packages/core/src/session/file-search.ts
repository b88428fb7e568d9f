import { LIMITS } from "@kilnbox/model";
import type { SearchFilesResponse } from "@kilnbox/proto";
import type { FileName } from "./files.ts";
import { identityOf } from "./node-command.ts";
import { reach, type Session } from "./session.ts";

export interface Search extends FileName {
  /** Without one, the files and folders that the glob matches are the result. */
  pattern?: string;
  glob?: string;
  ignoreCase?: boolean;
  literal?: boolean;
  limit: number;
}

export interface Replacement extends FileName {
  oldText: string;
  newText: string;
  replaceAll: boolean;
}

export async function searchFiles(session: Session, { path, user, ...search }: Search): Promise<SearchFilesResponse> {
  const { node, sandbox, options } = await reach(session);
  return node.searchFiles({ file: { sandbox, path, user }, ...search, timeoutMs: LIMITS.searchTimeoutMs }, options);
}

/** Gives how many times the text was replaced. */
export async function replaceInFile(session: Session, request: Replacement): Promise<number> {
  const { node, sandbox, options } = await reach(session);
  const { path, user, oldText, newText, replaceAll: all } = request;
  const edit = { oldText, newText, all, maxBytes: LIMITS.maxEditedBytes, ...identityOf(session.caller, "e", request) };
  return (await node.replaceInFile({ file: { sandbox, path, user }, ...edit }, options)).count;
}
