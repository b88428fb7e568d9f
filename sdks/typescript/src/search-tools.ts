import { z } from "zod";
import type { Found } from "./files.ts";
import type { Tool, ToolOutput } from "./tool.ts";
import type { SearchToolSandbox } from "./tool-sandbox.ts";

const MAX_TEXT = 16_000;

const Glob = z.string().min(1).describe("Such as *.py, which matches a name at any depth, or src/**/*.{ts,tsx}.");
const path = z.string().min(1).default(".").describe("Where to look.");
const Search = z.strictObject({
  pattern: z.string().min(1).describe("A regular expression, in RE2's syntax."),
  path,
  glob: Glob.optional(),
  ignoreCase: z.boolean().default(false),
});
const Find = z.strictObject({ glob: Glob, path });

function listed<Item>({ items, truncated }: Found<Item>, lineOf: (item: Item) => string): ToolOutput {
  let length = 0;
  const lines = items.map(lineOf).filter((line) => {
    length += line.length + 1;
    return length <= MAX_TEXT;
  });
  if (truncated || lines.length < items.length) lines.push("[There may be more. Narrow the search to see them.]");
  return { text: lines.join("\n") || "Nothing matches." };
}

export const SEARCH_TOOLS: {
  search_files: Tool<z.output<typeof Search>, SearchToolSandbox>;
  find_files: Tool<z.output<typeof Find>, SearchToolSandbox>;
} = {
  search_files: {
    description: "Find the lines that match a pattern, in a folder's text files. Gives each as PATH:LINE:TEXT.",
    input: Search,
    readOnly: true,
    run: async (box, { pattern, ...options }, signal) =>
      listed(await box.files.search(pattern, { ...options, signal }), (at) => `${at.path}:${at.line}:${at.text}`),
  },
  find_files: {
    description: "List the files and folders that match a glob.",
    input: Find,
    readOnly: true,
    run: async (box, { glob, ...options }, signal) =>
      listed(await box.files.glob(glob, { ...options, signal }), (entry) => entry.path),
  },
};
