import type { z } from "zod";
import type { Sandbox } from "./sandbox.ts";

export interface ToolOutput {
  text: string;
  images?: { base64: string; mediaType: string }[];
}

/** What a model can do in a sandbox, for any framework. A failure is thrown, with words that a model can act on. */
export interface Tool<Input = never, Box = Sandbox> {
  description: string;
  input: z.ZodObject;
  readOnly?: true;
  run(box: Box, input: Input, signal?: AbortSignal): Promise<ToolOutput>;
}
