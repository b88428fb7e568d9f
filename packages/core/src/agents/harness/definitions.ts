import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Agent } from "@kilnbox/api-schema/agent";
import { hasCode, messageOf, ServiceError } from "@kilnbox/errors";
import { z } from "zod";

const FOLDER = "/etc/kilnbox/agents";

/** How to start one agent. docs/coding-agents.md explains the fields. */
const Definition = z.strictObject({
  command: z.array(z.string()).min(1),
  version: z.string().optional(),
  env: z.record(z.string(), z.string()).default({}),
  modelVariable: z.string().optional(),
  authMethod: z.string().optional(),
  mode: z.string().optional(),
  modeWhenAllowed: z.string().optional(),
  keyHelp: z.string().optional(),
});
export type Definition = z.infer<typeof Definition>;

function names(): string[] {
  try {
    return readdirSync(FOLDER).flatMap((file) => (file.endsWith(".json") ? basename(file, ".json") : []));
  } catch (error) {
    if (hasCode(error, "ENOENT")) return [];
    throw error;
  }
}

export function definitionOf(name: string): Definition {
  const [file, known] = [join(FOLDER, `${name}.json`), names()];
  if (!known.includes(name)) {
    const remedy = known.length > 0 ? `Name one of: ${known.join(", ")}` : 'Use the image "agents"';
    throw new ServiceError(
      "not_found",
      `This sandbox has no agent named ${name}. ${remedy}, or describe it in ${file}.`,
    );
  }
  try {
    return Definition.parse(JSON.parse(new TextDecoder().decode(readFileSync(file))));
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new ServiceError("invalid_request", `Mend ${file}, which must be JSON in UTF-8: ${why}`);
  }
}

export const installedAgents = (): Agent[] =>
  names().map((name) => ({ name, version: definitionOf(name).version ?? null }));
