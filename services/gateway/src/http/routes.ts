import type { HttpBindings } from "@hono/node-server";
import { type OpenAPIHono, z } from "@hono/zod-openapi";
import type { Trace } from "@kilnbox/telemetry";
import type { Context } from "hono";
import type { Caller, Services, Tenant } from "../services.ts";
import type { Grant } from "../signed-urls.ts";
import { cut, hasLeft } from "./connection.ts";
import { parse, readJsonBody, readQuery } from "./input.ts";
import { Problem } from "./problem.ts";

interface Env {
  Bindings: HttpBindings;
  Variables: { requestId: string; trace: Trace };
}
export type App = OpenAPIHono<Env>;
export type HttpContext = Context<Env>;

const NoQuery = z.strictObject({});
const IdempotencyHeader = z.object({
  "Idempotency-Key": z
    .string()
    .min(1)
    .max(255)
    .optional()
    .meta({ description: "A repeat with the same key joins the first request." }),
});
const BYTES = { schema: { type: "string", format: "binary" } } as const;

/** One description of a route, from which it is both checked and documented. */
interface Route<Query, Body, Answer> {
  id: string;
  method: "get" | "post" | "put" | "patch" | "delete";
  path: string;
  summary: string;
  query?: z.ZodType<Query> & z.ZodObject;
  body?: z.ZodType<Body>;
  /** The handler reads the body for itself. */
  upload?: true;
  idempotent?: true;
  status: 101 | 200 | 201 | 204;
  answer?: z.ZodType<Answer>;
  /** The handler writes the answer for itself, in this media type. */
  streams?: string;
}

interface Input<Query, Body> {
  query: Query;
  body: Body;
  param(name: string): string;
  idempotencyKey: string | undefined;
  http: HttpContext;
}

type Result<Answer> = Promise<NoInfer<Answer> | Response>;

export class Routes {
  readonly #app: App;
  readonly #services: Services;

  constructor(app: App, services: Services) {
    this.#app = app;
    this.#services = services;
  }

  /** A route for an organization's key. */
  tenant<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer>,
    handle: (caller: Tenant, input: Input<Query, Body>) => Result<Answer>,
  ): void {
    this.#add(route, async (c) => {
      const org = await this.#services.authenticator.organization(c.env.incoming.headers.authorization);
      const { signal } = departure(c);
      const input = await inputOf(route, c);
      return handle({ org, trace: c.get("trace"), signal, idempotencyKey: input.idempotencyKey }, input);
    });
  }

  /** A route for a control URL. Its sandbox is the token's, and calls under way end when the token does. */
  control<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer>,
    handle: (caller: Caller, input: Input<Query, Body>, grant: Grant) => Result<Answer>,
  ): void {
    const { signedUrls } = this.#services;
    this.#add({ ...route, path: `/v1/control/{token}${route.path}` }, async (c) => {
      const grant = await signedUrls.verify("control", c.req.param("token") ?? "");
      const gone = departure(c);
      using _watch = signedUrls.watch(grant, (error) => {
        gone.abort(error);
        cut(c.env.incoming);
      });
      const input = await inputOf(route, c);
      const caller = {
        org: { id: grant.orgId },
        trace: c.get("trace"),
        signal: gone.signal,
        idempotencyKey: input.idempotencyKey,
      };
      return await handle(
        caller,
        { ...input, param: (name) => (name === "id" ? grant.sandboxId : input.param(name)) },
        grant,
      );
    });
  }

  /** Work inside a sandbox, which either a key or a control URL may do. The path is what follows the sandbox's. */
  inside<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer>,
    handle: (caller: Caller, input: Input<Query, Body>) => Result<Answer>,
  ): void {
    this.tenant({ ...route, path: `/v1/sandboxes/{id}${route.path}` }, handle);
    this.control({ ...route, id: `${route.id}ByControlUrl` }, handle);
  }

  admin<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer>,
    handle: (input: Input<Query, Body>) => Result<Answer>,
  ): void {
    this.#add(route, async (c) => {
      await this.#services.authenticator.admin(c.env.incoming.headers.authorization);
      return handle(await inputOf(route, c));
    });
  }

  #add<Query, Body, Answer>(route: Route<Query, Body, Answer>, handle: (c: HttpContext) => Result<Answer>): void {
    const { id, method, path, summary, query, body, upload, idempotent, status, answer, streams } = route;
    const params = z.object(Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()])));
    const json = (schema: z.ZodType | undefined): { "application/json": { schema: z.ZodType } } | undefined =>
      schema && { "application/json": { schema } };
    const sent = upload ? { "application/octet-stream": BYTES } : json(body);
    this.#app.openAPIRegistry.registerPath({
      operationId: id,
      method,
      path,
      summary,
      ...(path.includes("{token}") && { security: [] }),
      request: { params, query, headers: idempotent && IdempotencyHeader, body: sent && { content: sent } },
      responses: {
        [status]: { description: "Success", content: streams ? { [streams]: BYTES } : json(answer) },
        default: { description: "Failure", content: { "application/problem+json": { schema: Problem } } },
      },
    });
    this.#app.on(method, path.replace(/\{(\w+)\}/g, ":$1"), async (c) => {
      const result = await handle(c);
      if (result instanceof Response) return result;
      return status === 204 || status === 101
        ? c.body(null, 204)
        : c.body(JSON.stringify(result), status, { "content-type": "application/json" });
    });
  }
}

async function inputOf<Query, Body>(route: Route<Query, Body, unknown>, c: HttpContext): Promise<Input<Query, Body>> {
  const { incoming } = c.env;
  const key = route.idempotent && incoming.headers["idempotency-key"];
  // A route without one of these schemas has `unknown` for its type, so the casts claim nothing.
  return {
    query: parse<unknown>(route.query ?? NoQuery, readQuery(incoming.url ?? ""), "parameter") as Query,
    body: (route.body && parse(route.body, await readJsonBody(incoming), "field")) as Body,
    param: (name) => c.req.param(name) ?? "",
    idempotencyKey:
      key === undefined ? undefined : parse(IdempotencyHeader, { "Idempotency-Key": key }, "header")["Idempotency-Key"],
    http: c,
  };
}

function departure({ env: { outgoing } }: HttpContext): AbortController {
  const gone = new AbortController();
  if (hasLeft(outgoing)) gone.abort();
  outgoing.once("close", () => outgoing.writableEnded || gone.abort());
  return gone;
}
