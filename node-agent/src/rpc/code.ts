import { Language } from "@kilnbox/model";
import type { NodeHandlers } from "@kilnbox/transport";
import type { Sandboxes } from "../sandboxes/sandboxes.ts";
import { openSession } from "./session.ts";

export function codeHandlers(
  sandboxes: Sandboxes,
): Pick<NodeHandlers, "runCode" | "createContext" | "listContexts" | "controlContext"> {
  return {
    async *runCode({ sandbox, cellId, user, cwd, ...cell }, call) {
      using box = await openSession(sandboxes, sandbox, call, { kind: "command" });
      const launch = box.scoped({ user, cwd, env: cwd ? { KILNBOX_CWD: cwd } : undefined });
      for (let offset = cell.offset, attached = false, sentResults = 0; ; ) {
        try {
          const request = { ...cell, offset, id: cellId, launch, fresh: box.freshInterpreter };
          let results = 0;
          for await (const item of box.guest.code.run(request, call.signal)) {
            // After a pause, the guest sends its results from the first again.
            if (item.result && ++results <= sentResults) continue;
            sentResults = Math.max(sentResults, results);
            if (item.output) offset = item.output.offset + item.output.data.length;
            if (item.output || item.result || item.outcome || !attached) yield item;
            attached = true;
          }
          return;
        } catch (error) {
          await box.outwait(error);
        }
      }
    },
    async createContext({ sandbox, contextId, language, ...launch }, call) {
      using box = await openSession(sandboxes, sandbox, call);
      await box.guest.code.createContext(contextId, Language.parse(language), box.scoped(launch), call.signal);
      return {};
    },
    async listContexts({ sandbox }, call) {
      using box = await openSession(sandboxes, sandbox, call);
      return { contexts: await box.guest.code.listContexts(call.signal) };
    },
    async controlContext({ sandbox, contextId: id, action, cellId }, call) {
      using box = await openSession(sandboxes, sandbox, call);
      await box.guest.code.controlContext({ id, action, cellId }, call.signal);
      return {};
    },
  };
}
