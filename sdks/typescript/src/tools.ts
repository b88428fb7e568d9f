import { z } from "zod";
import { newDecoder, toBase64 } from "./base64.ts";
import { KilnboxError } from "./error.ts";
import type { Tool, ToolOutput } from "./tool.ts";
import type { DesktopToolSandbox, SearchToolSandbox, ToolSandbox } from "./tool-sandbox.ts";

export { DESKTOP_TOOLS } from "./desktop-tools.ts";
export { SEARCH_TOOLS } from "./search-tools.ts";
export type { DesktopToolSandbox, SearchToolSandbox, Tool, ToolOutput, ToolSandbox };

/** About 4,000 tokens. */
export const MAX_TOOL_TEXT = 16_000;
const MAX_IMAGES = 4;
const MAX_IMAGE_BYTES = 2 ** 20;
const MAX_EDITED_BYTES = 8 * 2 ** 20;
const IMAGE_TYPES: Record<string, string> = { png: "image/png", jpg: "image/jpeg", jpeg: "image/jpeg" };

const tool = <Schema extends z.ZodObject>(
  definition: Tool<z.output<Schema>, ToolSandbox> & { input: Schema },
): Tool<z.output<Schema>, ToolSandbox> => definition;

/** Keeps the start and the end, which is where a cause and a result usually are. */
function fit(text: string, omittedBytes = 0): string {
  const half = MAX_TOOL_TEXT / 2;
  if (text.length <= MAX_TOOL_TEXT && omittedBytes === 0) return text;
  const lost = `${Math.max(0, text.length - MAX_TOOL_TEXT) + omittedBytes} characters are cut here`;
  const whole = (part: string): string => part.replace(/\p{Surrogate}/gu, "");
  return `${whole(text.slice(0, half))}\n[${lost}. To see them, write the output to a file and read that in parts.]\n${whole(text.slice(half).slice(-half))}`;
}

const section = (name: string, text: string): string[] => (text ? [`${name}:\n${text.trimEnd()}`] : []);

const path = z.string().min(1).describe("Absolute, or relative to where commands start.");
const timeoutSeconds = z.number().min(1).max(3600).default(60);

export const TOOLS = {
  run_command: tool({
    description:
      "Run a bash command in the sandbox, and get its exit code and output. Files last between calls; the shell's folder and variables don't. For a server, set background.",
    input: z.strictObject({
      command: z.string().min(1),
      cwd: path.optional(),
      timeoutSeconds,
      background: z.boolean().default(false).describe("Return at once, and leave it running with no timeout."),
    }),
    async run(box, { command, cwd, timeoutSeconds, background }, signal) {
      if (background)
        return { text: `It runs with pid ${(await (await box.commands.start(command, { cwd, signal })).info()).pid}.` };
      const result = await box.commands.run(command, { cwd, timeoutMs: Math.round(1000 * timeoutSeconds), signal });
      const why = result.timedOut ? ` (killed after ${timeoutSeconds} s)` : result.oomKilled ? " (out of memory)" : "";
      const output = [...section("stdout", result.stdout), ...section("stderr", result.stderr)];
      return { text: fit([`Exit code ${result.exitCode}${why}`, ...output].join("\n"), result.omittedBytes) };
    },
  }),

  run_code: tool({
    description:
      "Run a cell as a notebook does: variables and imports last between calls, the last expression's value is shown, and plots come back as images.",
    input: z.strictObject({
      code: z.string(),
      language: z.enum(["python", "javascript", "typescript", "bash", "r"]).default("python"),
      timeoutSeconds,
    }),
    async run(box, { code, language, timeoutSeconds }, signal) {
      const cell = await box.runCode(code, { language, timeoutMs: Math.round(1000 * timeoutSeconds), signal });
      const drawn = cell.results.flatMap(({ png, jpeg }) =>
        png ? { base64: png, mediaType: "image/png" } : jpeg ? { base64: jpeg, mediaType: "image/jpeg" } : [],
      );
      const images = drawn.filter(({ base64 }) => 0.75 * base64.length <= MAX_IMAGE_BYTES).slice(0, MAX_IMAGES);
      const lines = [
        ...section("stdout", cell.stdout),
        ...section("stderr", cell.stderr),
        ...section("result", cell.results.flatMap(({ text }) => text ?? []).join("\n")),
        ...section("error", cell.error ? cell.error.traceback || `${cell.error.name}: ${cell.error.value}` : ""),
        ...(cell.timedOut ? [`It was interrupted after ${timeoutSeconds} s.`] : []),
        ...(cell.stateLost ? ["The interpreter was restarted, so earlier variables are gone."] : []),
        ...(images.length < drawn.length
          ? [`[${drawn.length - images.length} images are cut. Draw at most ${MAX_IMAGES}, of under 1 MB each.]`]
          : []),
      ];
      return { text: fit(lines.join("\n") || "It ran, and showed nothing.", cell.omittedBytes), images };
    },
  }),

  read_file: tool({
    description: "Read a text file, a part at a time if it is long, or look at a PNG or JPEG.",
    input: z.strictObject({ path, offset: z.int().min(0).default(0).describe("In bytes, as the last part gave it.") }),
    readOnly: true,
    async run(box, { path, offset }, signal) {
      const mediaType = IMAGE_TYPES[path.split(".").at(-1)?.toLowerCase() ?? ""];
      const most = mediaType ? MAX_IMAGE_BYTES : MAX_TOOL_TEXT;
      const bytes = await readPart(box, path, offset, most + 1, signal);
      if (mediaType && bytes.length > most) throw new Error("The image has more than 1 MB. Scale it down first.");
      if (mediaType) return { text: path, images: [{ base64: toBase64(bytes), mediaType }] };
      if (bytes.includes(0)) throw new Error("That isn't a text file. Look at it with a command.");
      let end = Math.min(bytes.length, most);
      // Not within a character.
      while (end > most - 3 && ((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
      const more = end < bytes.length ? `\n[The file is cut here. Read on with offset ${offset + end}.]` : "";
      return { text: newDecoder().decode(bytes.subarray(0, end)) + more };
    },
  }),

  write_file: tool({
    description: "Create or replace a text file, making its folders.",
    input: z.strictObject({ path, content: z.string() }),
    async run(box, { path, content }, signal) {
      await box.files.write(path, content, { signal });
      return { text: `Wrote ${path}.` };
    },
  }),

  edit_file: tool({
    description: "Replace exact text in a file. It must occur once, unless replaceAll is set.",
    input: z.strictObject({
      path,
      oldText: z.string().min(1),
      newText: z.string(),
      replaceAll: z.boolean().default(false),
    }),
    async run(box, { path, oldText, newText, replaceAll }, signal) {
      const bytes = await readPart(box, path, 0, MAX_EDITED_BYTES + 1, signal);
      const text = newDecoder().decode(bytes);
      if (bytes.length > MAX_EDITED_BYTES || !sameBytes(new TextEncoder().encode(text), bytes))
        throw new Error("That file has more than 8 MB, or isn't UTF-8. Edit it with a command.");
      // A model writes plain line ends, whatever the file has.
      const asInFile = (part: string): string =>
        text.includes("\r\n") && !/(^|[^\r])\n/.test(text) ? part.replace(/\r?\n/g, "\r\n") : part;
      const pieces = text.split(asInFile(oldText));
      const count = pieces.length - 1;
      if (count === 0) throw new Error("oldText isn't in the file. Read the file, and copy the text exactly.");
      if (count > 1 && !replaceAll)
        throw new Error(`oldText is in the file ${count} times. Give more of what is around it, or set replaceAll.`);
      await box.files.write(path, pieces.join(asInFile(newText)), { signal });
      return { text: `Replaced ${count} in ${path}.` };
    },
  }),

  preview_port: tool({
    description: "Wait for a server in the sandbox to listen, and get a URL at which the user can open it for an hour.",
    input: z.strictObject({ port: z.int().min(1).max(65_535) }),
    async run(box, { port }, signal) {
      await box.ports.waitFor(port, { timeoutMs: 30_000, signal });
      return { text: (await box.previewUrl(port, { signal })).url };
    },
  }),
};

const sameBytes = (one: Uint8Array, other: Uint8Array): boolean =>
  one.length === other.length && one.every((byte, at) => byte === other[at]);

function readPart(
  box: ToolSandbox,
  path: string,
  start: number,
  length: number,
  signal: AbortSignal | undefined,
): Promise<Uint8Array> {
  return box.files.readBytes(path, { range: { start, end: start + length }, signal }).catch((error: unknown) => {
    if (start === 0 && error instanceof KilnboxError && error.code === "range_not_satisfiable") return new Uint8Array();
    throw error;
  });
}
