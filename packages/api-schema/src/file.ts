import { LIMITS } from "@kilnbox/model";
import type { FileEntry } from "@kilnbox/proto";
import { z } from "zod";
import { Flag, Path, Time, text, User } from "./common.ts";

export const FileName = z.strictObject({ path: Path, user: User.optional() });

const Glob = text(LIMITS.maxPatternBytes)
  .min(1)
  .meta({ description: "Such as `*.ts`, which matches a name at any depth, or `src/**/*.{ts,tsx}`." });

export const GlobQuery = FileName.extend({
  path: Path.default("."),
  glob: Glob,
  limit: z.coerce.number().int().min(1).max(LIMITS.maxPageSize).default(100),
});

export const SearchQuery = GlobQuery.extend({
  pattern: text(LIMITS.maxPatternBytes).min(1).meta({ description: "A regular expression, in RE2's syntax." }),
  glob: Glob.optional(),
  ignoreCase: z.union([z.boolean(), Flag]).default(false),
  literal: z.union([z.boolean(), Flag]).default(false).meta({ description: "The pattern is plain text." }),
});

export const ReplaceRequest = FileName.extend({
  oldText: text(LIMITS.maxReplacementBytes).min(1),
  newText: text(LIMITS.maxReplacementBytes),
  replaceAll: z.boolean().default(false).meta({ description: "Without it, oldText must be in the file only once." }),
});

/** A string, since JSON has no octal and 644 in decimal is a very different mode. */
export const Mode = z
  .string()
  .regex(/^0?[0-7]{3,4}$/, 'A mode is octal digits, such as "644"')
  .transform((digits) => Number.parseInt(digits, 8));

export const Entry = z
  .object({
    name: z.string(),
    path: z.string(),
    type: z.string().meta({ description: "file, directory, symlink or other." }),
    sizeBytes: z.int(),
    mode: z.string(),
    uid: z.int(),
    gid: z.int(),
    modifiedAt: Time,
    target: z.string().optional().meta({ description: "What a symlink holds." }),
  })
  .meta({ id: "FileEntry" });

export function entryView({ mode, modifiedAtMs, ...rest }: FileEntry): z.infer<typeof Entry> {
  const name = rest.path.split("/").findLast(Boolean) ?? "/";
  return { name, ...rest, mode: mode.toString(8).padStart(3, "0"), modifiedAt: new Date(modifiedAtMs).toISOString() };
}
