import { SandboxSpec } from "@kilnbox/model";
import type { NodeHandlers } from "@kilnbox/transport";
import type { Sandboxes } from "../sandboxes.ts";
import { codeHandlers } from "./code.ts";
import { fileHandlers } from "./files.ts";
import { processHandlers } from "./processes.ts";
import { required } from "./visit.ts";

export function nodeHandlers(sandboxes: Sandboxes): NodeHandlers {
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
    ...processHandlers(sandboxes),
    ...fileHandlers(sandboxes),
    ...codeHandlers(sandboxes),
  };
}
