import { z } from "@hono/zod-openapi";
import { PageQuery, page, pageFrom, Time, text } from "@kilnbox/api-schema/common";
import type { ConsoleSession, Identity } from "@kilnbox/database";
import { ServiceError } from "@kilnbox/errors";
import type { Call } from "../../auth/call.ts";
import { SCOPES_OF } from "../../auth/roles.ts";
import { actorOf, isOperator, isSession } from "../../auth/session-access.ts";
import type { HttpContext } from "../../http/context.ts";
import type { Routes } from "../../http/routes.ts";
import { authorizationOf, sessionCookie } from "../../http/session-cookie.ts";
import { isOwnRequest } from "../preview/cookies.ts";
import type { Services } from "../services.ts";

const Link = z.object({ url: z.string(), expiresAt: Time }).meta({ id: "ConsoleLink" });
const Session = z
  .object({
    id: z.string(),
    name: z.string().meta({ description: "The person, or the key that they signed in with." }),
    operator: z.boolean(),
    address: z.string(),
    createdAt: Time,
    expiresAt: Time,
  })
  .meta({ id: "ConsoleSession" });
const Membership = z.object({ id: z.string(), name: z.string(), scopes: z.array(z.string()).nullable() });
const SignIn = z.union(
  [z.strictObject({ code: text(128) }), z.strictObject({ key: text(256) })],
  "Give a code or a key",
);

const sessionView = ({ id, identity, address, createdMs, expiresMs }: ConsoleSession): z.infer<typeof Session> => ({
  id,
  name: identity.kind === "person" ? identity.name : identity.kind === "key" ? `Key ${identity.keyId}` : "Admin key",
  operator: isOperator(identity),
  address,
  createdAt: new Date(createdMs).toISOString(),
  expiresAt: new Date(expiresMs).toISOString(),
});

export function consoleSessionRoutes(
  routes: Routes,
  {
    authenticator,
    accounts,
    keyless,
    origins,
    settings,
  }: Pick<Services, "authenticator" | "accounts" | "keyless" | "origins" | "settings">,
): void {
  const { sessions } = authenticator;
  const link = { method: "post", body: z.strictObject({}), status: 201, answer: Link } as const;
  const own = { path: "/v1/console/session" };

  async function linkFor({ env: { incoming } }: HttpContext): Promise<z.infer<typeof Link>> {
    // Or a session could be made to last for good.
    if (isSession(incoming.headers.authorization))
      throw new ServiceError("forbidden", "A session can't make a link. Use a key.");
    const { code, expiresMs } = await sessions.records.addLink(
      await authenticator.identify(incoming.headers.authorization),
    );
    return { url: `${origins.api(incoming)}/console/#code=${code}`, expiresAt: new Date(expiresMs).toISOString() };
  }

  async function sessionOf({ env }: HttpContext, call: Call): ReturnType<typeof sessions.session> {
    const session = await keyless.lookUp(call.address, () =>
      sessions.session(authorizationOf(env.incoming.headers) ?? ""),
    );
    call.actor = actorOf(session.identity);
    return session;
  }

  async function membershipsOf(identity: Identity): Promise<z.infer<typeof Membership>[]> {
    const roles = Object.entries(identity.kind === "person" ? identity.roles : {});
    const orgs = await Promise.all(roles.map(async ([id, role]) => ({ ...(await accounts.get(id)).org, role })));
    return orgs.flatMap(({ id, name, role, deletedAt }) => (deletedAt ? [] : { id, name, scopes: SCOPES_OF[role] }));
  }

  routes.tenant(
    {
      ...link,
      id: "createConsoleLink",
      scope: "any",
      path: "/v1/console/links",
      summary: "Make a link that signs in to the console once, with this key's rights",
    },
    (_caller, { http }) => linkFor(http),
  );

  routes.admin(
    {
      ...link,
      id: "createOperatorLink",
      path: "/v1/admin/console/links",
      summary: "Make a link that signs in to the console once, as the operator",
    },
    ({ http }) => linkFor(http),
  );

  routes.open(
    {
      id: "getSignInMethods",
      method: "get",
      path: "/v1/console/methods",
      summary: "Say whether there is single sign-on",
      status: 200,
      answer: z.object({ oidc: z.boolean() }),
    },
    async ({ call }) => {
      keyless.countPublic(call.address);
      return { oidc: settings.oidc !== undefined };
    },
  );

  routes.open(
    {
      ...own,
      id: "signIn",
      method: "post",
      summary: "Exchange a key, or a link's code, for a session's cookie and token",
      body: SignIn,
      status: 201,
      answer: z.object({ id: z.string(), token: z.string() }),
    },
    async ({ body, call, http: { env } }) => {
      const origin = origins.of(env.incoming);
      if (!isOwnRequest(env.incoming.headers, origin))
        throw new ServiceError("forbidden", "Only the console's own page may sign in. Open /console.");
      const { id, token, cookie, identity } = await keyless.lookUp(call.address, async () => {
        const { code } =
          "code" in body
            ? body
            : await sessions.records.addLink(await authenticator.identify(`Bearer ${body.key.trim()}`));
        const session = await sessions.records.redeem(code, call.address);
        if (session) return session;
        throw new ServiceError(
          "unauthenticated",
          "This link has been used, or has expired. Run `kilnbox console` for another.",
        );
      });
      call.actor = actorOf(identity);
      if (identity.kind === "person") call.target = identity.id;
      env.outgoing.setHeader("set-cookie", sessionCookie(origin.scheme, cookie)).setHeader("cache-control", "no-store");
      return { id, token };
    },
  );

  routes.open(
    {
      ...own,
      id: "getSession",
      method: "get",
      summary: "Read who is signed in",
      status: 200,
      answer: Session.extend({ organizations: z.array(Membership) }),
    },
    async ({ http, call }) => {
      const { key, ...session } = await sessionOf(http, call);
      const ofKey = key && { id: key.orgId, name: (await accounts.get(key.orgId)).org.name, scopes: key.scopes };
      return { ...sessionView(session), organizations: ofKey ? [ofKey] : await membershipsOf(session.identity) };
    },
  );

  routes.open(
    { ...own, id: "signOut", method: "delete", summary: "End this session", status: 204 },
    async ({ http, call }) => {
      await sessions.end((await sessionOf(http, call)).id);
      http.env.outgoing.setHeader("set-cookie", sessionCookie(origins.of(http.env.incoming).scheme));
    },
  );

  routes.admin(
    {
      id: "listSessions",
      method: "get",
      path: "/v1/admin/console/sessions",
      summary: "List who is signed in to the console",
      query: z.strictObject(PageQuery),
      status: 200,
      answer: page(Session),
    },
    async ({ query: { cursor = "", limit } }) =>
      pageFrom((await sessions.records.list(cursor, limit + 1)).map(sessionView), limit, ({ id }) => id),
  );

  routes.admin(
    {
      id: "revokeSession",
      method: "delete",
      path: "/v1/admin/console/sessions/{sessionId}",
      summary: "End a session",
      description: "It ends within a second.",
      status: 204,
    },
    ({ param }) => sessions.end(param("sessionId")),
  );
}
