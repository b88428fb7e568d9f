import { ServiceError } from "@kilnbox/errors";
import type { WriteFileRequest } from "@kilnbox/proto";
import type { NodeHandlers } from "@kilnbox/transport";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";
import { openSession, required, type Session } from "./session.ts";

type Names =
  | "readFile"
  | "writeFile"
  | "statFile"
  | "listFiles"
  | "changeFile"
  | "watchFiles"
  | "pollWatch"
  | "searchFiles"
  | "replaceInFile";

const writing = <T>({ sandbox }: Session, write: Promise<T>): Promise<T> =>
  write.catch((error: unknown) => Promise.reject(sandbox.services.diskSpace.explainGuestWrite(error)));

export function fileHandlers(sandboxes: Sandboxes): Pick<NodeHandlers, Names> {
  return {
    async *readFile({ file, ...range }, call) {
      using box = await openSession(sandboxes, file?.sandbox, call);
      yield* box.guest.files.read({ ...box.file(file), ...range }, call.signal);
    },
    async writeFile(requests, call) {
      const items = requests[Symbol.asyncIterator]();
      const first = await items.next();
      const file = first.done ? undefined : first.value.file;
      using box = await openSession(sandboxes, file?.sandbox, call);
      await writing(box, box.guest.files.write(box.file(file), committed(items), call.signal));
      return {};
    },
    async statFile({ file }, call) {
      using box = await openSession(sandboxes, file?.sandbox, call);
      return { entry: await box.guest.files.stat(box.file(file), call.signal) };
    },
    async listFiles({ file, ...page }, call) {
      using box = await openSession(sandboxes, file?.sandbox, call);
      return await box.guest.files.list({ ...box.file(file), ...page }, call.signal);
    },
    async changeFile({ file, ...change }, call) {
      using box = await openSession(sandboxes, file?.sandbox, call);
      await writing(box, box.guest.files.change({ ...box.file(file), ...change }, call.signal));
      return {};
    },
    async searchFiles({ file, ...search }, call) {
      using box = await openSession(sandboxes, file?.sandbox, call);
      return await box.guest.files.search({ ...box.file(file), ...search }, call.signal);
    },
    async replaceInFile({ file, ...edit }, call) {
      using box = await openSession(sandboxes, file?.sandbox, call);
      return await writing(box, box.guest.files.replace({ ...box.file(file), ...edit }, call.signal));
    },
    async pollWatch({ file, watchId: id, ...request }, call) {
      using box = await openSession(sandboxes, file?.sandbox, call);
      return await box.guest.files.poll({ ...box.file(file), id, ...request }, call.signal);
    },
    async *watchFiles({ file, recursive }, call) {
      using box = await openSession(sandboxes, file?.sandbox, call, { kind: "watch" });
      yield* box.guest.files.watch({ ...box.file(file), recursive }, call.signal);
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
