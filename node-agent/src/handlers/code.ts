import { Language } from "@kilnbox/model";
import type { NodeHandlers } from "@kilnbox/transport";
import type { Sandboxes } from "../sandboxes.ts";
import { visit } from "./visit.ts";

export function codeHandlers(
  sandboxes: Sandboxes,
): Pick<NodeHandlers, "runCode" | "createContext" | "listContexts" | "controlContext"> {
  return {
    async *runCode({ sandbox, cellId, ...cell }, { signal }) {
      using box = visit(sandboxes, sandbox);
      yield* box.guest.code.run({ ...cell, id: cellId, launch: box.scoped({}), fresh: box.ownKernel }, signal);
    },
    async createContext({ sandbox, contextId, language, ...launch }, { signal }) {
      using box = visit(sandboxes, sandbox);
      await box.guest.code.createContext(contextId, Language.parse(language), box.scoped(launch), signal);
      return {};
    },
    async listContexts({ sandbox }, { signal }) {
      using box = visit(sandboxes, sandbox);
      return { contexts: await box.guest.code.listContexts(signal) };
    },
    async controlContext({ sandbox, contextId, action }, { signal }) {
      using box = visit(sandboxes, sandbox);
      await box.guest.code.controlContext(contextId, action, signal);
      return {};
    },
  };
}
