import type { IncomingHttpHeaders } from "node:http";
import { z } from "@hono/zod-openapi";
import type { CountBuffered } from "@kilnbox/core/buffer-limits";
import { ServiceError } from "@kilnbox/errors";
import type { Scope } from "@kilnbox/model";
import type { Call, Operation } from "../auth/call.ts";
import type { App, HttpContext } from "./context.ts";
import { parse, readJsonBody, readQuery } from "./input.ts";
import { Problem } from "./problem.ts";

/** The routes that start sandboxes. */
const LAUNCHING = new Set(["createSandbox", "getOrCreateSandbox", "forkSandbox"]);

const NoQuery = z.strictObject({});
const IdempotencyHeader = z.object({
  "Idempotency-Key": z
    .string()
    .min(1)
    .max(255)
    .optional()
    .meta({ description: "A repeat with the same key joins the first request." }),
});
const PassiveHeader = z.object({ "Kilnbox-Passive": z.enum(["true", "false"]) });
const BYTES = { schema: { type: "string", format: "binary" } } as const;

/** Another product's way of taking a key and of telling of a failure. Its routes aren't in our OpenAPI document. */
export interface CompatibilityApi {
  authorization(headers: IncomingHttpHeaders): string | undefined;
  failure(problem: z.infer<typeof Problem>, c: HttpContext, error: unknown): Response;
}

/** One description of a route, from which it is both checked and documented. */
export interface Route<Query = unknown, Body = unknown, Answer = unknown> {
  id: string;
  method: "get" | "post" | "put" | "patch" | "delete";
  path: string;
  summary: string;
  /** What its summary and its schemas leave out. */
  description?: string;
  /** What a key needs. `sandboxes:write` unless given. */
  scope?: Scope | "any";
  /** Whether it goes in the audit log. Unless given, all do but a GET that isn't a WebSocket. */
  audited?: boolean;
  keyless?: true;
  compatibility?: CompatibilityApi;
  query?: z.ZodType<Query> & z.ZodObject;
  body?: z.ZodType<Body>;
  /** The handler reads the body for itself. */
  upload?: true;
  idempotent?: true;
  status: 101 | 200 | 201 | 202 | 204;
  answer?: z.ZodType<Answer>;
  /** The handler writes the answer for itself, in this media type. */
  streams?: string;
  /** The data of the server-sent events that it streams. */
  event?: z.ZodType;
}

export interface Input<Query, Body> {
  query: Query;
  body: Body;
  param(name: string): string;
  idempotencyKey: string | undefined;
  passive: boolean;
  call: Call;
  http: HttpContext;
}

/** What a call of a route is checked, logged and measured as. */
export interface Endpoint extends Pick<Route, "path" | "status"> {
  operation: Operation;
  method: string;
}

function auditOf({ id, audited, method, status, streams }: Route): Operation["audit"] {
  if (!(audited ?? (method !== "get" || status === 101))) return "never";
  if (LAUNCHING.has(id)) return "onLaunch";
  return streams || status === 101 ? "first" : "alongside";
}

export function endpointOf(route: Route): Endpoint {
  const { id, scope, method, path, status } = route;
  const operation = { id, scope, audit: auditOf(route), removes: method === "delete" };
  return { operation, method: method.toUpperCase(), path, status };
}

export function describeRoute(app: App, route: Route, section: string): void {
  const { id, method, path, summary, scope, query, body, upload, idempotent, status, answer, streams } = route;
  const params = z.object(Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()])));
  const json = (schema: z.ZodType | undefined): { "application/json": { schema: z.ZodType } } | undefined =>
    schema && { "application/json": { schema } };
  const sent = upload ? { "application/octet-stream": BYTES } : json(body);
  app.openAPIRegistry.registerPath({
    operationId: id,
    method,
    path,
    summary,
    description: route.description,
    tags: [section],
    ...(route.keyless && { security: [] }),
    ...(scope && scope !== "any" && { security: [{ bearer: [scope] }] }),
    request: { params, query, headers: idempotent && IdempotencyHeader, body: sent && { content: sent } },
    responses: {
      [status]: {
        description: "Success",
        content: streams ? { [streams]: route.event ? { schema: route.event } : BYTES } : json(answer),
      },
      default: { description: "Failure", content: { "application/problem+json": { schema: Problem } } },
    },
  });
}

export async function inputOf<Query, Body>(
  route: Route<Query, Body>,
  c: HttpContext,
  call: Call,
  count: CountBuffered,
): Promise<Input<Query, Body>> {
  const { incoming } = c.env;
  const key = route.idempotent && incoming.headers["idempotency-key"];
  const passive = incoming.headers["kilnbox-passive"];
  // PostgreSQL has no such character.
  if (incoming.url?.includes("%00"))
    throw new ServiceError("invalid_request", "A URL may not have a NUL in it. Remove the %00.");
  // A route without one of these schemas has `unknown` for its type, so the casts claim nothing.
  return {
    query: parse<unknown>(route.query ?? NoQuery, readQuery(incoming.url ?? ""), "parameter") as Query,
    body: (route.body && parse(route.body, await readJsonBody(incoming, count), "field")) as Body,
    param: (name) => c.req.param(name) ?? "",
    idempotencyKey:
      key === undefined ? undefined : parse(IdempotencyHeader, { "Idempotency-Key": key }, "header")["Idempotency-Key"],
    passive:
      passive !== undefined &&
      parse(PassiveHeader, { "Kilnbox-Passive": passive }, "header")["Kilnbox-Passive"] === "true",
    call,
    http: c,
  };
}
