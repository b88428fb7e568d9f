import { type BufferLimits, refuseLargeBody } from "@kilnbox/core/buffer-limits";
import type { Caller, Manager, Tenant } from "@kilnbox/core/caller";
import { sandboxIdFor } from "@kilnbox/core/locate";
import type { Session, SessionServices } from "@kilnbox/core/session/session";
import { makerOfUrl } from "@kilnbox/model";
import { traceOf } from "@kilnbox/telemetry";
import type { Authorizer } from "../auth/authorizer.ts";
import type { Call } from "../auth/call.ts";
import type { SignedUrls } from "../auth/signed-urls.ts";
import type { Claims, UrlKind } from "../auth/tokens.ts";
import { cut, departure, hasLeft } from "./connection.ts";
import type { App, HttpContext } from "./context.ts";
import { type ObserveServices, observe } from "./observe.ts";
import type { Origins } from "./origins.ts";
import { problemFor } from "./problem.ts";
import { describeRoute, type Endpoint, endpointOf, type Input, inputOf, type Route } from "./route.ts";
import { authorizationOf } from "./session-cookie.ts";

type Result<Answer> = Promise<NoInfer<Answer> | Response>;

interface RouteServices extends ObserveServices, SessionServices {
  authorizer: Authorizer;
  buffers: BufferLimits;
  origins: Origins;
  signedUrls: SignedUrls;
}

/** Adds routes, each under the checks that its kind of caller must pass. */
export class Routes {
  /** Of the reference, for the routes that are added next. */
  section = "";
  readonly #app: App;
  readonly #services: RouteServices;
  readonly #endpoints = new Map<string, Endpoint>();

  constructor(app: App, services: RouteServices) {
    this.#app = app;
    this.#services = services;
  }

  /** A REST route that has been added, for a front end that offers the same operation under the same rules. */
  endpoint(id: string): Endpoint {
    const endpoint = this.#endpoints.get(id);
    if (endpoint) return endpoint;
    throw new Error(`No route has the id ${id}`);
  }

  /** A route for an organization's key. Calls under way end when the key does. */
  tenant<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer>,
    handle: (caller: Tenant, input: Input<Query, Body>) => Result<Answer>,
  ): void {
    const { authorizer, buffers } = this.#services;
    this.#add({ ...route, scope: route.scope ?? "sandboxes:write" }, async (c, call) => {
      const { headers } = c.env.incoming;
      const authorization = route.compatibility ? route.compatibility.authorization(headers) : authorizationOf(headers);
      const holder = await authorizer.admitKey(call, authorization);
      const { signal, dismiss } = departure(c.env);
      using _watch = authorizer.watchKey(call, authorization, dismiss);
      const input = await inputOf(route, c, call, buffers.counterFor(holder.org.id));
      if (route.path.startsWith("/v1/sandboxes/{id}")) {
        const [id, { param }] = [await sandboxIdFor(this.#services, holder, input.param("id")), input];
        input.param = (name) => (name === "id" ? id : param(name));
        call.target = id;
      }
      await call.begin();
      return await handle({ ...holder, signal, idempotencyKey: input.idempotencyKey, passive: input.passive }, input);
    });
  }

  /** A route for a signed URL, at /v1/KIND/TOKEN. Its sandbox is the token's, and calls under way end when the token does. */
  signed<Kind extends Exclude<UrlKind, "preview" | "ssh">, Query, Body, Answer = void>(
    kind: Kind,
    route: Route<Query, Body, Answer>,
    handle: (caller: Caller, input: Input<Query, Body>, grant: Claims[Kind]) => Result<Answer>,
  ): void {
    const { authorizer, signedUrls, buffers } = this.#services;
    this.#add({ ...route, path: `/v1/${kind}/{token}${route.path}`, keyless: true }, async (c, call) => {
      const grant = await authorizer.admitSignedUrl(call, kind, c.req.param("token") ?? "");
      const { signal, dismiss } = departure(c.env);
      using _watch = signedUrls.watch(grant, dismiss);
      const input = await inputOf(route, c, call, buffers.counterFor(grant.orgId));
      await call.begin();
      const maker = makerOfUrl(grant.urlId);
      const caller = {
        org: { id: grant.orgId },
        key: maker ? { id: maker } : undefined,
        trace: call.trace,
        signal,
        idempotencyKey: input.idempotencyKey,
        passive: input.passive,
      };
      return await handle(caller, input, grant);
    });
  }

  /** Work inside a sandbox, which either a key or a control URL may do. The path is what follows the sandbox's. */
  inside<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer>,
    handle: (session: Session, input: Input<Query, Body>) => Result<Answer>,
  ): void {
    const services = this.#services;
    this.tenant({ ...route, path: `/v1/sandboxes/{id}${route.path}` }, (caller, input) =>
      handle({ services, caller, sandboxId: input.param("id") }, input),
    );
    this.signed("control", { ...route, id: `${route.id}ByControlUrl` }, (caller, input, { sandboxId }) =>
      handle({ services, caller, sandboxId }, input),
    );
  }

  admin<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer>,
    handle: (input: Input<Query, Body>) => Result<Answer>,
  ): void {
    const { authorizer, buffers } = this.#services;
    this.#add(route, async (c, call) => {
      const authorization = authorizationOf(c.env.incoming.headers);
      await authorizer.admitAdmin(call, authorization);
      using _watch = authorizer.watchAdmin(call, authorization, () => cut(c.env.incoming));
      const input = await inputOf(route, c, call, buffers.counterFor(""));
      await call.begin();
      return await handle(input);
    });
  }

  /** A route that checks its caller for itself. */
  open<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer>,
    handle: (input: Input<Query, Body>) => Result<Answer>,
  ): void {
    this.#add({ ...route, keyless: true }, async (c, call) => handle(await inputOf(route, c, call, refuseLargeBody)));
  }

  /** What an organization may do for itself under /v1, and the operator for it. The path is what follows either start. */
  account<Query, Body, Answer = void>(
    route: Route<Query, Body, Answer> & Required<Pick<Route, "scope">>,
    handle: (caller: Manager, input: Input<Query, Body>) => Result<Answer>,
  ): void {
    this.tenant({ ...route, path: `/v1${route.path}` }, handle);
    const asAdmin = {
      ...route,
      id: `${route.id}AsAdmin`,
      path: `/v1/admin/orgs/{orgId}${route.path}`,
      scope: undefined,
    };
    this.admin(asAdmin, async (input) => {
      const [{ signal }, { call, idempotencyKey }] = [departure(input.http.env), input];
      const account = await this.#services.accounts[route.method === "get" ? "get" : "getUndeleted"](
        input.param("orgId"),
      );
      return handle({ org: account.org, account, trace: call.trace, signal, idempotencyKey }, input);
    });
  }

  #add<Query, Body, Answer>(
    route: Route<Query, Body, Answer>,
    handle: (c: HttpContext, call: Call) => Result<Answer>,
  ): void {
    const [{ method, path, status, compatibility }, endpoint] = [route, endpointOf(route)];
    const { origins, log } = this.#services;
    if (!compatibility) {
      describeRoute(this.#app, route, this.section);
      this.#endpoints.set(route.id, endpoint);
    }
    this.#app.on(method, path.replace(/\{(\w+)\}/g, ":$1"), async (c) => {
      const { incoming, outgoing } = c.env;
      const request = {
        requestId: c.get("requestId"),
        address: origins.of(incoming).client,
        params: c.req.param(),
        parent: traceOf(incoming.headers.traceparent?.toString()),
        hasLeft: () => hasLeft(outgoing),
      };
      const answer = observe(this.#services, endpoint, request, (call) => {
        c.set("traceId", call.trace.traceId);
        outgoing.setHeader("x-trace-id", call.trace.traceId);
        return handle(c, call);
      });
      const result = await (compatibility
        ? answer.catch((error: unknown) => compatibility.failure(problemFor(error, c, log), c, error))
        : answer);
      if (result instanceof Response) return result;
      return status === 204 || status === 101
        ? c.body(null, 204)
        : c.body(JSON.stringify(result), status, { "content-type": "application/json" });
    });
  }
}
