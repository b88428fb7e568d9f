import type { LanguageModel } from "ai";
import { MockLanguageModelV4 } from "ai/test";

/** Stands in for a model: it runs each of these cells in turn, and then says what it was shown. */
export function scriptedModel(cells: string[]): LanguageModel {
  const usage = {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  };
  return new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      const results = prompt.flatMap((message) => (message.role === "tool" ? message.content : []));
      const code = cells[results.length];
      if (code) {
        const call = {
          type: "tool-call",
          toolCallId: `call${results.length}`,
          toolName: "run_code",
          input: JSON.stringify({ code }),
        } as const;
        return { content: [call], finishReason: { unified: "tool-calls", raw: undefined }, usage, warnings: [] };
      }
      const shown = results.flatMap((result) =>
        result.type === "tool-result" && result.output.type === "content" ? result.output.value : [],
      );
      const plots = shown.filter(({ type }) => type === "file").length;
      const last = shown.flatMap((part) => (part.type === "text" ? part.text.split("\n") : [])).at(-1);
      return {
        content: [{ type: "text", text: `I saw ${plots} plot, and: ${last}` }],
        finishReason: { unified: "stop", raw: undefined },
        usage,
        warnings: [],
      };
    },
  });
}
