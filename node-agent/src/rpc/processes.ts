import type { NodeHandlers } from "@kilnbox/transport";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";
import { acrossPauses, openSession, required } from "./session.ts";

type Names =
  | "exec"
  | "startProcess"
  | "listProcesses"
  | "getProcess"
  | "streamOutput"
  | "writeStdin"
  | "signalProcess"
  | "resizeTerminal";

export function processHandlers(sandboxes: Sandboxes): Pick<NodeHandlers, Names> {
  return {
    async exec({ sandbox, command }, call) {
      using box = await openSession(sandboxes, sandbox, call, { kind: "command", processId: command?.processId });
      return await acrossPauses(box, () =>
        box.guest.processes.exec(box.scoped(required(command)), { signal: call.signal }),
      );
    },
    async startProcess({ sandbox, command }, call) {
      using box = await openSession(sandboxes, sandbox, call);
      const process = await acrossPauses(box, () =>
        box.guest.processes.start(box.scoped(required(command)), call.signal),
      );
      if (command?.keepAwake) box.sandbox.activity.outlast(box.guest, [command.processId]);
      return { process };
    },
    async listProcesses({ sandbox }, call) {
      using box = await openSession(sandboxes, sandbox, call);
      return { processes: await box.guest.processes.list(call.signal) };
    },
    async getProcess({ sandbox, processId, wait }, call) {
      using box = await openSession(sandboxes, sandbox, call, { kind: wait ? "command" : "call", processId });
      return { process: await acrossPauses(box, () => box.guest.processes.get(processId, wait, call.signal)) };
    },
    async *streamOutput({ sandbox, processId, offset, follow }, call) {
      using box = await openSession(sandboxes, sandbox, call, { kind: "command", processId });
      for (let from = offset, attached = false; ; ) {
        try {
          let first = true;
          for await (const item of box.guest.processes.output(processId, from, follow, call.signal)) {
            // A terminal that is merely open keeps nothing awake. Its traffic does.
            if (item.process?.pty) box[Symbol.dispose]();
            if (!sandbox?.passive) box.sandbox.activity.touch();
            if (item.output) from = item.output.offset + item.output.data.length;
            if (!first || !attached) yield item;
            [first, attached] = [false, true];
          }
          return;
        } catch (error) {
          await box.outwait(error);
        }
      }
    },
    async writeStdin({ sandbox, processId, data, close, offset }, call) {
      using box = await openSession(sandboxes, sandbox, call);
      const write = (): Promise<void> => box.guest.processes.writeStdin(processId, data, close, call.signal, offset);
      await (offset === undefined ? write() : acrossPauses(box, write));
      return {};
    },
    async signalProcess(request, call) {
      using box = await openSession(sandboxes, request.sandbox, call);
      await box.guest.processes.signal(request.processId, request.signal, call.signal);
      return {};
    },
    async resizeTerminal({ sandbox, processId, size }, call) {
      using box = await openSession(sandboxes, sandbox, call);
      await box.guest.processes.resize(processId, required(size), call.signal);
      return {};
    },
  };
}
