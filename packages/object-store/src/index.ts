import { fileURLToPath } from "node:url";
import { FolderStore } from "./folder-store.ts";
import type { ObjectStore } from "./object-store.ts";
import { S3Store } from "./s3-store.ts";

export type { ObjectStore };

/** Throws at once if the URL is wrong. Its message never has the URL, which may hold a secret. */
export function openStore(text: string): ObjectStore {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "file:") return new FolderStore(fileURLToPath(url));
  const known = [...(url?.searchParams.keys() ?? [])].every((name) => name === "region");
  if (url && /^s3(\+http)?:$/.test(url.protocol) && url.username && url.password && url.pathname.length > 1 && known)
    return new S3Store(url);
  throw new Error(
    "The store must be file:///FOLDER, or s3://KEY:SECRET@HOST/BUCKET with an optional /PREFIX and ?region=NAME.",
  );
}
