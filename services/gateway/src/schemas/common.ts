import { z } from "@hono/zod-openapi";
import { LIMITS } from "@kilnbox/model";

/** Text that a system call can take, and that reads the same after a trip through UTF-8. */
export function text(maxBytes: number): z.ZodString {
  return z
    .string()
    .refine((value) => Buffer.byteLength(value) <= maxBytes, `It may have at most ${maxBytes} bytes`)
    .refine((value) => !/[\0\p{Surrogate}]/u.test(value), "It must be valid Unicode with no NUL");
}

export const Name = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.-]{0,63}$/,
    "A name is 1 to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit",
  );

export const Path = text(LIMITS.maxPathBytes).min(1);
export const User = text(256).min(1).meta({ description: "A name or a number, with an optional `:group`." });

export const Metadata = z
  .record(Name, text(LIMITS.maxMetadataValueBytes))
  .refine(
    (value) => Object.keys(value).length <= LIMITS.maxMetadataEntries,
    `It may have at most ${LIMITS.maxMetadataEntries} entries`,
  );

/** In a change to what a sandbox has or inherits, null removes a key. */
export const MetadataPatch = z
  .record(Name, text(LIMITS.maxMetadataValueBytes).nullable())
  .refine((value) => Object.keys(value).length <= 2 * LIMITS.maxMetadataEntries, "It has too many entries");

export const Env = z
  .record(
    z
      .string()
      .regex(
        /^[A-Za-z_][\w.-]{0,255}$/,
        "A variable's name is letters, digits and underscores, and doesn't start with a digit",
      ),
    text(LIMITS.maxEnvBytes),
  )
  .refine(
    (value) => Object.keys(value).length <= LIMITS.maxEnvEntries,
    `It may have at most ${LIMITS.maxEnvEntries} entries`,
  )
  .refine(
    (value) => Buffer.byteLength(Object.entries(value).flat().join("=")) < LIMITS.maxEnvBytes,
    `It must be under ${LIMITS.maxEnvBytes} bytes in all`,
  );

export const Time = z.iso.datetime();

export const Offset = z.coerce.number().int().min(0);

export const Flag = z.stringbool({ truthy: ["true"], falsy: ["false"] });

export const PageQuery = {
  limit: z.coerce.number().int().min(1).max(LIMITS.maxPageSize).default(100),
  cursor: z.string().max(128).optional(),
};

export function page<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; nextCursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}
