import { ServiceError } from "@kilnbox/errors";
import type { WriteFileRequest } from "@kilnbox/proto";
import type { NodeHandlers } from "@kilnbox/transport";
import type { Sandboxes } from "../sandboxes.ts";
import { required, visit } from "./visit.ts";

type Names = "readFile" | "writeFile" | "statFile" | "listFiles" | "changeFile" | "watchFiles";

export function fileHandlers(sandboxes: Sandboxes): Pick<NodeHandlers, Names> {
  return {
    async *readFile({ file, ...range }, { signal }) {
      using box = visit(sandboxes, file?.sandbox);
      yield* box.guest.files.read({ ...box.file(file), ...range }, signal);
    },
    async writeFile(requests, { signal }) {
      const items = requests[Symbol.asyncIterator]();
      const first = await items.next();
      const file = first.done ? undefined : first.value.file;
      using box = visit(sandboxes, file?.sandbox);
      await box.guest.files.write(box.file(file), committed(items), signal);
      return {};
    },
    async statFile({ file }, { signal }) {
      using box = visit(sandboxes, file?.sandbox);
      return { entry: await box.guest.files.stat(box.file(file), signal) };
    },
    async listFiles({ file, ...page }, { signal }) {
      using box = visit(sandboxes, file?.sandbox);
      return await box.guest.files.list({ ...box.file(file), ...page }, signal);
    },
    async changeFile({ file, ...change }, { signal }) {
      using box = visit(sandboxes, file?.sandbox);
      await box.guest.files.change({ ...box.file(file), ...change }, signal);
      return {};
    },
    async *watchFiles({ file, recursive }, { signal }) {
      using box = visit(sandboxes, file?.sandbox);
      yield* box.guest.files.watch({ ...box.file(file), recursive }, signal);
    },
  };
}

/** A stream that is cut can look like one that ended, so only `commit` counts as the end. */
async function* committed(items: AsyncIterator<WriteFileRequest>): AsyncGenerator<Buffer> {
  for (let item = await items.next(); !item.done; item = await items.next()) {
    if (item.value.commit) return;
    yield required(item.value.data);
  }
  throw new ServiceError("invalid_request", "The upload ended early, so the file is unchanged. Send it again.");
}
