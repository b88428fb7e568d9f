import type { CodeResult, Language, RichResult } from "./code.ts";
import type { CommandResult } from "./commands.ts";
import type { Desktop } from "./desktop.ts";
import type { Files, Found, GlobOptions } from "./files.ts";
import type { CallOptions } from "./http.ts";

/** The part of a `Sandbox` that the tools use. The gateway has its own, so that its MCP server runs the same tools. */
export interface ToolSandbox {
  commands: {
    run(
      command: string,
      options: CallOptions & { cwd?: string; timeoutMs: number },
    ): Promise<Pick<CommandResult, "exitCode" | "timedOut" | "oomKilled" | "stdout" | "stderr" | "omittedBytes">>;
    start(command: string, options: CallOptions & { cwd?: string }): Promise<{ info(): Promise<{ pid: number }> }>;
  };
  runCode(
    code: string,
    options: CallOptions & { language: Language; timeoutMs: number },
  ): Promise<Omit<CodeResult, "results"> & { results: Pick<RichResult, "text" | "png" | "jpeg">[] }>;
  files: {
    readBytes(path: string, options: CallOptions & { range: { start: number; end: number } }): Promise<Uint8Array>;
    write(path: string, content: string, options: CallOptions): Promise<void>;
  };
  ports: { waitFor(port: number, options: CallOptions & { timeoutMs: number }): Promise<unknown> };
  previewUrl(port: number, options: CallOptions): Promise<{ url: string }>;
}

export interface DesktopToolSandbox {
  desktop: Pick<Desktop, "act" | "url">;
}

export interface SearchToolSandbox {
  files: {
    search: Files["search"];
    glob(glob: string, options: GlobOptions): Promise<Found<{ path: string }>>;
  };
}
