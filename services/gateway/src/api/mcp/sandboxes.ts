import type { IncomingMessage } from "node:http";
import { CodeRequest, codeResultView } from "@kilnbox/api-schema/code";
import { ActionsRequest } from "@kilnbox/api-schema/desktop";
import { FileName, GlobQuery, SearchQuery } from "@kilnbox/api-schema/file";
import { ExecRequest, execResultView, StartRequest } from "@kilnbox/api-schema/process";
import { CreateRequest, ForkRequest } from "@kilnbox/api-schema/settings";
import type { Tenant } from "@kilnbox/core/caller";
import { type CreateServices, createSandbox } from "@kilnbox/core/create-sandbox";
import { deleteSandbox } from "@kilnbox/core/delete-sandbox";
import { forkSandbox } from "@kilnbox/core/fork-sandbox";
import { findSandbox, sandboxIdFor } from "@kilnbox/core/locate";
import { runCode } from "@kilnbox/core/session/code";
import { exec, getProcess, startProcess } from "@kilnbox/core/session/commands";
import { act } from "@kilnbox/core/session/desktop";
import { searchFiles } from "@kilnbox/core/session/file-search";
import { readBytes, writeFile } from "@kilnbox/core/session/files";
import { waitForPort } from "@kilnbox/core/session/ports";
import type { Session } from "@kilnbox/core/session/session";
import type { McpSandbox, McpSandboxes } from "@kilnbox/mcp";
import { DEFAULTS } from "@kilnbox/model";
import { parse } from "../../http/input.ts";
import type { Routes } from "../../http/routes.ts";
import { createPreviewUrl, createViewUrl, type UrlServices } from "../signed-urls.ts";
import { callForTool, type McpClient, type ToolCallServices } from "./tool-calls.ts";

export type McpServices = ToolCallServices & CreateServices & UrlServices;

/** What the tools work on, for one MCP request. Each method is one use case, and is named after the SDK's for the same. */
export function sandboxesFor(
  services: McpServices,
  routes: Pick<Routes, "endpoint">,
  client: McpClient,
  request: IncomingMessage,
): McpSandboxes {
  const call = <Answer>(
    routeId: string,
    params: Record<string, string>,
    signal: AbortSignal | undefined,
    useCase: (caller: Tenant) => Promise<Answer>,
  ): Promise<Answer> => callForTool(services, client, { endpoint: routes.endpoint(routeId), params, signal }, useCase);

  function sandbox(id: string): McpSandbox {
    const inside = <Answer>(
      routeId: string,
      signal: AbortSignal | undefined,
      useCase: (session: Session) => Promise<Answer>,
      params: Record<string, string> = {},
    ): Promise<Answer> =>
      call(routeId, { id, ...params }, signal, (caller) => useCase({ services, caller, sandboxId: id }));

    return {
      commands: {
        run: (cmd, { signal, ...options }) =>
          inside("exec", signal, async (session) =>
            execResultView(await exec(session, parse(ExecRequest, { cmd, ...options }, "field")), "utf8"),
          ),
        async start(cmd, { signal, ...options }) {
          const { id: processId } = await inside("startProcess", signal, (session) =>
            startProcess(session, parse(StartRequest, { cmd, ...options }, "field")),
          );
          return {
            info: () => inside("getProcess", signal, (session) => getProcess(session, processId), { processId }),
          };
        },
      },
      runCode: (code, { signal, ...options }) =>
        inside("runCode", signal, async (session) => {
          const { stream: _, ...cell } = parse(CodeRequest, { code, ...options }, "field");
          return codeResultView(await runCode(session, cell));
        }),
      files: {
        readBytes: (path, { range: { start, end }, signal }) =>
          inside("readFile", signal, (session) =>
            readBytes(session, parse(FileName, { path }, "parameter"), { start, length: end - start }),
          ),
        write: (path, content, { signal }) =>
          inside("writeFile", signal, (session) =>
            writeFile(session, parse(FileName, { path }, "parameter"), [Buffer.from(content)]),
          ),
        search: (pattern, { signal, ...options } = {}) =>
          inside("searchFiles", signal, async (session) => {
            const found = await searchFiles(session, parse(SearchQuery, { pattern, ...options }, "field"));
            return { items: found.matches, truncated: found.truncated };
          }),
        glob: (glob, { signal, ...options }) =>
          inside("globFiles", signal, async (session) => {
            const found = await searchFiles(session, parse(GlobQuery, { glob, ...options }, "field"));
            return { items: found.entries, truncated: found.truncated };
          }),
      },
      ports: {
        waitFor: (port, { timeoutMs, signal }) =>
          inside("waitForPort", signal, (session) => waitForPort(session, port, timeoutMs), { port: String(port) }),
      },
      previewUrl(port, { signal }) {
        const terms = { port, wake: true, ttlMs: DEFAULTS.urlTtlMs };
        return inside("createPreviewUrl", signal, (session) => createPreviewUrl(services, request, session, terms), {
          port: String(port),
        });
      },
      desktop: {
        act: (actions, { signal, screenshot } = {}) =>
          inside("actOnDesktop", signal, (session) =>
            act(session, parse(ActionsRequest, { actions, screenshot }, "field")),
          ),
        url: ({ signal, viewOnly = false, ttlMs = DEFAULTS.urlTtlMs } = {}) =>
          inside("createDesktopUrl", signal, (session) =>
            createViewUrl(services, request, session, { viewOnly, ttlMs }),
          ),
      },
      fork: ({ count, signal }) =>
        call("forkSandbox", { id }, signal, async (caller) => {
          const { entries } = await forkSandbox(services, caller, id, parse(ForkRequest, { count }, "field"));
          return entries.map(({ spec }) => spec);
        }),
      kill: ({ signal }) =>
        call("deleteSandbox", { id }, signal, async (caller) =>
          deleteSandbox(services, caller, await findSandbox(services, caller, id)),
        ),
    };
  }

  return {
    create: ({ signal, ...settings }) =>
      call("createSandbox", {}, signal, async (caller) => {
        return (await createSandbox(services, caller, parse(CreateRequest, settings, "field"))).spec;
      }),
    async connect(id, { signal }) {
      const { spec } = await call("getSandbox", { id }, signal, async (caller) =>
        findSandbox(services, caller, await sandboxIdFor(services, caller, id)),
      );
      return sandbox(spec.id);
    },
  };
}
