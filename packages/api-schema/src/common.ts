import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";
import { z } from "zod";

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

const VariableName = z
  .string()
  .regex(
    /^[A-Za-z_][\w.-]{0,255}$/,
    "A variable's name is letters, digits and underscores, and doesn't start with a digit",
  );

const variables = <Value extends z.ZodType<string | null>>(value: Value): z.ZodRecord<z.ZodString, Value> =>
  z
    .record(VariableName, value)
    .refine(
      (all) => Object.keys(all).length <= LIMITS.maxEnvEntries,
      `It may have at most ${LIMITS.maxEnvEntries} entries`,
    )
    .refine(
      (all) => Buffer.byteLength(Object.entries(all).flat().join("=")) < LIMITS.maxEnvBytes,
      `It must be under ${LIMITS.maxEnvBytes} bytes in all`,
    );

export const Env = variables(text(LIMITS.maxEnvBytes));

/** Null removes a variable. */
export const EnvPatch = variables(text(LIMITS.maxEnvBytes).nullable());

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

/** One more than the limit was asked for, which says whether there is another page. */
export function pageFrom<Item>(
  found: Item[],
  limit: number,
  cursorAt: (item: Item) => string,
): { items: Item[]; nextCursor: string | null } {
  const last = found.length > limit ? found[limit - 1] : undefined;
  return { items: found.slice(0, limit), nextCursor: last === undefined ? null : cursorAt(last) };
}

const Moment = z.union([z.iso.datetime({ offset: true }), z.iso.date()]);

/** A time in RFC 3339, or a date of UTC, as milliseconds. */
export const Instant = z
  .string()
  // A plus sign that wasn't escaped in a query arrives as a space.
  .transform((text) => text.replace(/ (?=\d\d:\d\d$)/, "+").toUpperCase())
  .refine(
    (text) => Moment.safeParse(text).success,
    "Give a time such as 2030-01-31T12:00:00Z, or a date such as 2030-01-31",
  )
  .transform((text) => Date.parse(text))
  .meta({ format: "date-time" });

export const idempotencyMismatch = (): ServiceError =>
  new ServiceError(
    "idempotency_mismatch",
    "This Idempotency-Key was used for another request. Use a new key for each.",
  );
