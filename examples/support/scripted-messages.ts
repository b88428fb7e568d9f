import type { AnthropicToolResult, AnthropicToolUse } from "@kilnbox/sdk/computer-use";

type Said = { type: "text"; text: string } | ({ type: "tool_use" } & AnthropicToolUse);

export interface Message {
  role: "user" | "assistant";
  content: (Said | AnthropicToolResult)[];
}

interface Messages {
  create(request: { tools: object[]; messages: Message[] }): Promise<{ content: Said[] }>;
}

/** Stands in for Anthropic's Messages API: it calls each of these tools in turn, and then says what it was shown. */
export const scriptedMessages = (steps: Pick<AnthropicToolUse, "name" | "input">[]): Messages => ({
  async create({ messages }) {
    const results = messages.flatMap(({ content }) => content.filter((block) => block.type === "tool_result"));
    const step = steps[results.length];
    if (step) return { content: [{ type: "tool_use", id: `use${results.length}`, toolset_name: "computer", ...step }] };
    const images = results.flatMap(({ content }) => content).filter(({ type }) => type === "image");
    const mistakes = results.filter(({ is_error }) => is_error);
    return {
      content: [{ type: "text", text: `I saw ${images.length} screenshots, and mended ${mistakes.length} mistake.` }],
    };
  },
});
