import { ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";

const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
const MAX_NAME_BYTES = 64;

interface Container {
  entries: number;
  /** Where the key of the entry that is being read starts and ends. An array has none. */
  key?: [number, number];
}

function tooMany(json: Buffer, outer: Container[]): ServiceError {
  const path = outer.map(({ entries, key }) =>
    key ? json.toString("utf8", key[0], Math.min(key[1], key[0] + MAX_NAME_BYTES)) : entries - 1,
  );
  const what = path.length > 0 ? `The field ${JSON.stringify(path.join(".").slice(0, 100))}` : "The body";
  return new ServiceError(
    "invalid_request",
    `${what} has more than ${LIMITS.maxJsonEntries} entries, which no field may have. Send fewer.`,
  );
}

/**
 * Refuses JSON that has too many values, before it is parsed. A schema checks every entry of a record or an array before it
 * counts them, and 4 MiB of small entries would take it more than a second. Whether the text is JSON is left to the parser.
 */
export function checkJsonLimits(json: Buffer): void {
  const open: Container[] = [];
  let [values, stringStart, stringEnd] = [1, 0, 0];
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      stringStart = ++at;
      while (at < json.length && json[at] !== QUOTE) at += json[at] === BACKSLASH ? 2 : 1;
      stringEnd = at;
    } else if (byte === COLON) {
      const container = open.at(-1);
      if (container) container.key = [stringStart, stringEnd];
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) open.pop();
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      values++;
      if (open.push({ entries: 1 }) > LIMITS.maxJsonDepth)
        throw new ServiceError("invalid_request", `JSON may be ${LIMITS.maxJsonDepth} levels deep. Nest it less.`);
    } else if (byte === COMMA) {
      values++;
      const container = open.at(-1);
      if (container && ++container.entries > LIMITS.maxJsonEntries) throw tooMany(json, open.slice(0, -1));
    }
    if (values > LIMITS.maxJsonValues)
      throw new ServiceError("invalid_request", `A JSON body may have ${LIMITS.maxJsonValues} values. Send fewer.`);
  }
}
