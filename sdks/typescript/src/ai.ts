import type { Tool as AiTool } from "ai";
import type { Sandbox } from "./sandbox.ts";
import { DESKTOP_TOOLS, TOOLS, type Tool, type ToolOutput } from "./tools.ts";

type SandboxTool = AiTool<Record<string, unknown>, ToolOutput>;

function bind(box: Sandbox, { description, input, run }: Tool): SandboxTool {
  return {
    description,
    inputSchema: input,
    execute: (given, { abortSignal }) => run(box, given as never, abortSignal),
    toModelOutput: ({ output: { text, images = [] } }) => ({
      type: "content",
      value: [
        { type: "text", text },
        ...images.map(({ base64, mediaType }) => ({
          type: "file" as const,
          mediaType,
          data: { type: "data" as const, data: base64 },
        })),
      ],
    }),
  };
}

/**
 * Tools for Vercel's AI SDK, which work in this sandbox.
 *
 * @example await generateText({ model, prompt, tools: sandboxTools(box), stopWhen: isStepCount(10) });
 */
export function sandboxTools(box: Sandbox): Record<keyof typeof TOOLS, SandboxTool> {
  const entries = Object.entries(TOOLS).map(([name, tool]) => [name, bind(box, tool)]);
  return Object.fromEntries(entries);
}

/** @example await generateText({ model, prompt, tools: { ...sandboxTools(box), ...desktopTools(box) } }); */
export function desktopTools(box: Sandbox): Record<keyof typeof DESKTOP_TOOLS, SandboxTool> {
  const entries = Object.entries(DESKTOP_TOOLS).map(([name, tool]) => [name, bind(box, tool)]);
  return Object.fromEntries(entries);
}
