import { fileURLToPath } from "node:url";
import { FolderStore } from "./folder-store.ts";
import type { ObjectStore } from "./object-store.ts";

export { decrypt, encrypt, newDataKey } from "./encryption.ts";
export { getPart, type PartFolder, putPart } from "./parts.ts";
export type { ObjectStore };

/** The AWS SDK is large, so only a service whose store is S3 loads it. */
function openS3(url: URL): ObjectStore {
  const loading = import("./s3-store.ts").then(({ S3Store }) => new S3Store(url));
  return {
    put: async (key, content, signal) => (await loading).put(key, content, signal),
    get: async (key, signal) => (await loading).get(key, signal),
    removeFolder: async (folder) => (await loading).removeFolder(folder),
    async *folders(folder) {
      yield* (await loading).folders(folder);
    },
  };
}

function isS3({ protocol, username, password, host, pathname, searchParams }: URL): boolean {
  try {
    for (const text of [username, password, pathname]) decodeURIComponent(text);
  } catch {
    return false;
  }
  const hasWholeKeyOrNone = (username === "") === (password === "");
  const knownOptions = [...searchParams].every(([name, value]) => name === "region" && value !== "");
  return /^s3(\+http)?:$/.test(protocol) && host !== "" && /[^/]/.test(pathname) && hasWholeKeyOrNone && knownOptions;
}

/** Throws at once if the URL is wrong. Its message never has the URL, which may hold a secret. */
export function openStore(text: string): ObjectStore {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "file:") return new FolderStore(fileURLToPath(url));
  if (url && isS3(url)) return openS3(url);
  throw new Error(
    "The store must be file:///FOLDER, or s3://KEY:SECRET@HOST/BUCKET with an optional /PREFIX and ?region=NAME. Leave out KEY:SECRET@ to use an AWS role.",
  );
}
