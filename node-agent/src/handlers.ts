import { ServiceError } from "@kilnbox/errors";
import { SandboxSpec } from "@kilnbox/model";
import type { Command, FileRef, SandboxRef, WriteFileRequest } from "@kilnbox/proto";
import type { NodeHandlers } from "@kilnbox/transport";
import type { FileTarget, Guest } from "./channel/guest.ts";
import type { Sandboxes } from "./sandboxes.ts";

function required<T>(value: T | undefined): T {
  if (value === undefined) throw new ServiceError("invalid_request", "The request lacks a required field.");
  return value;
}

/** A sandbox for the length of one call, during which it isn't idle. */
interface Visit extends Disposable {
  guest: Guest;
  command(command: Command | undefined): Command;
  file(file: FileRef): FileTarget;
}

export function nodeHandlers(sandboxes: Sandboxes): NodeHandlers {
  /** Every entry point gets its user, folder and environment here: the call's, else the sandbox's, else the image's. */
  function visit(ref: SandboxRef | undefined): Visit {
    const { guest, context, expiry } = sandboxes.running(required(ref));
    return {
      ...expiry.activity(),
      guest,
      command(given) {
        const command = required(given);
        return {
          ...command,
          user: command.user ?? context.user,
          cwd: command.cwd ?? context.workdir,
          env: { ...context.env, ...command.env },
        };
      },
      file: ({ path, user }) => ({ path, user: user ?? context.user, cwd: context.workdir }),
    };
  }

  return {
    async createSandbox({ spec, env }, { trace }) {
      return { status: await sandboxes.create(SandboxSpec.parse(spec), env, trace) };
    },
    async deleteSandbox({ sandbox }, { trace }) {
      await sandboxes.delete(required(sandbox), trace);
      return {};
    },
    async *listSandboxes() {
      yield* sandboxes.list();
    },

    async exec({ sandbox, command }, { signal }) {
      using box = visit(sandbox);
      return await box.guest.exec(box.command(command), { signal });
    },
    async startProcess({ sandbox, command }, { signal }) {
      using box = visit(sandbox);
      return { process: await box.guest.startProcess(box.command(command), signal) };
    },
    async listProcesses({ sandbox }, { signal }) {
      using box = visit(sandbox);
      return { processes: await box.guest.listProcesses(signal) };
    },
    async getProcess({ sandbox, processId, wait }, { signal }) {
      using box = visit(sandbox);
      return { process: await box.guest.getProcess(processId, wait, signal) };
    },
    async *streamOutput({ sandbox, processId, offset, follow }, { signal }) {
      using box = visit(sandbox);
      yield* box.guest.streamOutput(processId, offset, follow, signal);
    },
    async writeStdin({ sandbox, processId, data, close }, { signal }) {
      using box = visit(sandbox);
      await box.guest.writeStdin(processId, data, close, signal);
      return {};
    },
    async signalProcess(request, { signal }) {
      using box = visit(request.sandbox);
      await box.guest.signalProcess(request.processId, request.signal, signal);
      return {};
    },

    async *readFile({ file }, { signal }) {
      using box = visit(file?.sandbox);
      for await (const data of box.guest.readFile(box.file(required(file)), signal)) yield { data };
    },
    async writeFile(requests, { signal }) {
      const items = requests[Symbol.asyncIterator]();
      const first = await items.next();
      const file = required(first.done ? undefined : first.value.file);
      using box = visit(file.sandbox);
      await box.guest.writeFile(box.file(file), committed(items), signal);
      return {};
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
