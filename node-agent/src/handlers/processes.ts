import type { NodeHandlers } from "@kilnbox/transport";
import type { Sandboxes } from "../sandboxes.ts";
import { required, visit } from "./visit.ts";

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
    async exec({ sandbox, command }, { signal }) {
      using box = visit(sandboxes, sandbox);
      return await box.guest.processes.exec(box.scoped(required(command)), { signal });
    },
    async startProcess({ sandbox, command }, { signal }) {
      using box = visit(sandboxes, sandbox);
      return { process: await box.guest.processes.start(box.scoped(required(command)), signal) };
    },
    async listProcesses({ sandbox }, { signal }) {
      using box = visit(sandboxes, sandbox);
      return { processes: await box.guest.processes.list(signal) };
    },
    async getProcess({ sandbox, processId, wait }, { signal }) {
      using box = visit(sandboxes, sandbox);
      return { process: await box.guest.processes.get(processId, wait, signal) };
    },
    async *streamOutput({ sandbox, processId, offset, follow }, { signal }) {
      using box = visit(sandboxes, sandbox);
      yield* box.guest.processes.output(processId, offset, follow, signal);
    },
    async writeStdin({ sandbox, processId, data, close }, { signal }) {
      using box = visit(sandboxes, sandbox);
      await box.guest.processes.writeStdin(processId, data, close, signal);
      return {};
    },
    async signalProcess(request, { signal }) {
      using box = visit(sandboxes, request.sandbox);
      await box.guest.processes.signal(request.processId, request.signal, signal);
      return {};
    },
    async resizeTerminal({ sandbox, processId, size }, { signal }) {
      using box = visit(sandboxes, sandbox);
      await box.guest.processes.resize(processId, required(size), signal);
      return {};
    },
  };
}
