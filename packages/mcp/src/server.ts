import { DAY_MS, VERSION } from "@kilnbox/model/limits";
import { DESKTOP_TOOLS, SEARCH_TOOLS, TOOLS, type Tool, type ToolOutput } from "@kilnbox/sdk/tools";
import { type CallToolResult, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { McpSandbox, McpSandboxes } from "./sandboxes.ts";

const INSTRUCTIONS =
  "Each sandbox is an isolated Linux machine with bash, Python, Node and git. Create one, pass its id to the other tools, and delete it when you are done.";

const sandboxId = z.string().describe("From create_sandbox or fork_sandbox.");

const resultOf = ({ text, images = [] }: ToolOutput): CallToolResult => ({
  content: [
    { type: "text", text },
    ...images.map(({ base64: data, mediaType: mimeType }) => ({ type: "image" as const, data, mimeType })),
  ],
});

const fork: Tool<{ count: number }, McpSandbox> = {
  description:
    "Copy a sandbox, with its files and variables, to try several things from one state. Gives the copies' ids, a line each.",
  input: z.strictObject({ count: z.int().min(1).max(10).default(1) }),
  run: async (box, { count }, signal) => ({ text: (await box.fork({ count, signal })).map(({ id }) => id).join("\n") }),
};

const remove: Tool<object, McpSandbox> = {
  description: "Delete a sandbox, and all that is in it.",
  input: z.strictObject({}),
  run: (box, _, signal) => box.kill({ signal }).then(() => ({ text: "It is deleted." })),
};

/** It keeps nothing between calls, so any gateway can take any of them. */
export function newServer(sandboxes: McpSandboxes): McpServer {
  const server = new McpServer({ name: "kilnbox", version: VERSION }, { instructions: INSTRUCTIONS });

  server.registerTool(
    "create_sandbox",
    {
      description:
        "Start a sandbox, and get its id. It sleeps when idle and wakes when used, and is deleted after a day asleep.",
      inputSchema: z.strictObject({
        image: z
          .string()
          .optional()
          .describe(
            "code-interpreter has numpy, pandas and matplotlib, docker has Docker, desktop has a screen with a terminal and Chromium, and browser has a screen with Chromium alone. The default is base.",
          ),
        isolation: z
          .enum(["shared", "dedicated", "hardened"])
          .optional()
          .describe("The default, dedicated, is a microVM. hardened has no network."),
      }),
    },
    async (settings, { mcpReq: { signal } }) => {
      const box = await sandboxes.create({
        ...settings,
        metadata: { via: "mcp" },
        lifecycle: { pausedTtlMs: DAY_MS },
        signal,
      });
      return resultOf({ text: box.id });
    },
  );

  for (const [name, { description, input, readOnly, run }] of Object.entries<Tool<never, McpSandbox>>({
    ...TOOLS,
    ...SEARCH_TOOLS,
    ...DESKTOP_TOOLS,
    fork_sandbox: fork,
    delete_sandbox: remove,
  })) {
    const config = {
      description,
      inputSchema: input.extend({ sandboxId }),
      annotations: { readOnlyHint: readOnly === true },
    };
    server.registerTool(name, config, async ({ sandboxId: id, ...given }, { mcpReq: { signal } }) =>
      resultOf(await run(await sandboxes.connect(String(id), { signal }), given as never, signal)),
    );
  }
  return server;
}
