import type { IncomingMessage } from "node:http";
import type { z } from "@hono/zod-openapi";
import type { CountBuffered } from "@kilnbox/core/buffer-limits";
import { checkJsonLimits } from "@kilnbox/core/json-limits";
import { messageOf, ServiceError } from "@kilnbox/errors";
import { LIMITS } from "@kilnbox/model";

const MAX_ISSUES = 5;
const utf8 = new TextDecoder("utf-8", { fatal: true });

export function parse<T>(schema: z.ZodType<T>, value: unknown, what: "field" | "parameter" | "header"): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, MAX_ISSUES).map((issue) => {
    const name = (...last: string[]): string => JSON.stringify([...issue.path, ...last].join(".").slice(0, 100));
    if (issue.code === "unrecognized_keys") {
      return `Unknown ${what} ${issue.keys
        .slice(0, MAX_ISSUES)
        .map((key) => name(key))
        .join(", ")}: remove it, or check its spelling.`;
    }
    const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message;
    return issue.path.length > 0 ? `The ${what} ${name()} is wrong. ${message}.` : `${message}.`;
  });
  throw new ServiceError("invalid_request", issues.join(" "));
}

/** An error must be able to go out while the body is still coming in, so stopping early leaves the connection open. */
export const chunksOf = (request: IncomingMessage): AsyncIterable<Buffer> =>
  request.iterator({ destroyOnReturn: false });

/** By events, which cost a small request far less than an iterator does. */
function wholeBody(request: IncomingMessage, count: CountBuffered): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const take = (chunk: Buffer): void => {
      bytes += chunk.length;
      try {
        if (bytes > LIMITS.maxJsonBodyBytes)
          throw new ServiceError(
            "payload_too_large",
            `A JSON body may have ${LIMITS.maxJsonBodyBytes} bytes. Send large data as a file.`,
          );
        count(bytes);
        chunks.push(chunk);
      } catch (error) {
        request.off("data", take).pause();
        chunks.length = 0;
        reject(error);
      }
    };
    const cut = (): void => void (request.readableEnded || reject(new Error("The request was cut short")));
    request
      .on("data", take)
      .on("end", () => resolve(Buffer.concat(chunks)))
      .on("close", cut)
      .on("error", reject);
    if (request.destroyed) cut();
  });
}

/** The body is JSON whatever its Content-Type says, since `curl -d` says otherwise. An empty one is `{}`. */
export async function readJsonBody(request: IncomingMessage, count: CountBuffered): Promise<unknown> {
  const body = await wholeBody(request, count).finally(() => count(0));
  checkJsonLimits(body);
  try {
    const text = utf8.decode(body) || "{}";
    // The schemas would drop such a key without a word.
    return text.includes("__proto__") ? JSON.parse(text, refuseProto) : JSON.parse(text);
  } catch (error) {
    throw new ServiceError("invalid_request", `The body must be JSON in UTF-8: ${messageOf(error)}.`);
  }
}

function refuseProto(key: string, value: unknown): unknown {
  if (key === "__proto__") throw new Error('no key may be "__proto__"');
  return value;
}

/** `metadata.KEY=VALUE` parameters are gathered into one object, `metadata`. */
export function readQuery(url: string): Record<string, unknown> {
  const start = url.indexOf("?");
  if (start < 0) return {};
  const search = url.slice(start + 1);
  try {
    // URLSearchParams would put U+FFFD for bytes that aren't UTF-8, and so name another file.
    decodeURIComponent(search);
  } catch {
    throw new ServiceError("invalid_request", "The query string must be percent-encoded UTF-8. Write a % sign as %25.");
  }
  const parameters = [...new URLSearchParams(search)];
  if (parameters.length > LIMITS.maxQueryParameters)
    throw new ServiceError("invalid_request", `A URL may have ${LIMITS.maxQueryParameters} parameters. Send fewer.`);
  const names = new Set<string>();
  for (const [name] of parameters) {
    if (names.has(name) || name.includes("__proto__")) {
      throw new ServiceError(
        "invalid_request",
        `The parameter ${JSON.stringify(name.slice(0, 100))} is repeated or reserved. Remove it.`,
      );
    }
    names.add(name);
  }
  const prefix = "metadata.";
  const labels = parameters
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, value]) => [name.slice(prefix.length), value]);
  const plain = Object.fromEntries(parameters.filter(([name]) => !name.startsWith(prefix)));
  return labels.length > 0 ? { metadata: Object.fromEntries(labels), ...plain } : plain;
}
