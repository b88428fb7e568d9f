import { type Identity, Role } from "@kilnbox/database";
import { derivedId } from "@kilnbox/model";
import { deleteCookie, getSignedCookie, setSignedCookie } from "hono/cookie";
import pMemoize from "p-memoize";
import { z } from "zod";
import type { App, HttpContext } from "../../http/context.ts";
import type { OidcSettings, Services } from "../services.ts";

const [START, CALLBACK, COOKIE] = ["/console/oidc/start", "/console/oidc/callback", "kilnbox_oidc"];
const SIGN_IN_WITHIN_S = 600;
const TIMEOUT_S = 10;

const Groups = z.union([z.array(z.string()), z.string().transform((group) => [group])]).catch([]);
const Name = z
  .string()
  .min(1)
  .max(256)
  .regex(/^\P{Cc}+$/u)
  .optional()
  .catch(undefined);
const Claims = z.looseObject({
  sub: z.string(),
  email: Name,
  preferred_username: Name,
  email_verified: z.unknown().optional(),
});

type OidcServices = Pick<Services, "settings" | "authenticator" | "db" | "keyless" | "origins" | "log">;

/** Gives nothing for someone whose groups give no role. Of several roles in one organization, the strongest holds. */
async function identityOf(
  { db }: OidcServices,
  oidc: OidcSettings,
  claims: z.infer<typeof Claims>,
): Promise<Identity | undefined> {
  const groups = Groups.parse(claims[oidc.groupsClaim]);
  const rules = oidc.groups.filter(({ group }) => groups.includes(group));
  const roles: Record<string, Role> = {};
  for (const role of Role.options)
    for (const rule of rules) {
      if (rule.role !== role) continue;
      const orgs = db.selectFrom("organizations").select("id").where("deleted_at", "is", null);
      const found = await orgs.where((is) => is.or({ id: rule.org, name: rule.org })).execute();
      const org = found.find(({ id }) => id === rule.org) ?? found[0];
      if (org) roles[org.id] = role;
    }
  const operator = rules.some(({ role }) => role === "operator");
  if (!operator && Object.keys(roles).length === 0) return undefined;
  const name =
    (claims.email_verified === false ? undefined : claims.email) ??
    claims.preferred_username ??
    claims.sub.slice(0, 256);
  return { kind: "person", id: derivedId("k", oidc.issuer, claims.sub), name, operator, roles };
}

/** The authorization code flow, with PKCE. It ends at a sign-in link, which the console's page then uses. */
export function addOidc(app: App, services: OidcServices): void {
  const { settings, authenticator, keyless, origins, log } = services;
  const { oidc, secretKey } = settings;
  if (!oidc) return;
  const connect = pMemoize(async () => {
    const client = await import("openid-client");
    const options = {
      timeout: TIMEOUT_S,
      execute: oidc.issuer.startsWith("http:") ? [client.allowInsecureRequests] : [],
    };
    return {
      client,
      provider: await client.discovery(
        new URL(oidc.issuer),
        oidc.clientId,
        undefined,
        client.ClientSecretBasic(oidc.clientSecret),
        options,
      ),
    };
  });
  const cookieOptions = (c: HttpContext): { prefix?: "host" } =>
    origins.of(c.env.incoming).scheme === "https" ? { prefix: "host" } : {};
  const step = (path: string, findNext: (c: HttpContext, callback: URL) => Promise<string>): unknown =>
    app.get(path, async (c) => {
      keyless.countPublic(origins.of(c.env.incoming).client);
      const next = await findNext(c, new URL(origins.api(c.env.incoming) + CALLBACK)).catch((error: unknown) => {
        // The library's errors hold the provider's answer, which may have tokens.
        log.warn(
          { reason: String(error), detail: Object(error).error ?? Object(Object(error).cause).message },
          "single sign-on failed",
        );
        return "/console/#error=provider";
      });
      c.header("cache-control", "no-store");
      return c.redirect(next);
    });

  step(START, async (c, callback) => {
    const { client, provider } = await connect();
    const [verifier, state, nonce] = [client.randomPKCECodeVerifier(), client.randomState(), client.randomNonce()];
    const options = { ...cookieOptions(c), httpOnly: true, sameSite: "Lax", maxAge: SIGN_IN_WITHIN_S } as const;
    await setSignedCookie(c, COOKIE, [verifier, state, nonce].join(":"), derivedId("", secretKey, COOKIE), options);
    const pkce = { code_challenge: await client.calculatePKCECodeChallenge(verifier), code_challenge_method: "S256" };
    return client.buildAuthorizationUrl(provider, {
      redirect_uri: callback.href,
      scope: oidc.scopes,
      state,
      nonce,
      ...pkce,
    }).href;
  });

  step(CALLBACK, async (c, callback) => {
    const begun = await getSignedCookie(c, derivedId("", secretKey, COOKIE), COOKIE, cookieOptions(c).prefix);
    if (!begun) return "/console/#error=expired";
    deleteCookie(c, COOKIE, cookieOptions(c));
    const [{ client, provider }, [pkceCodeVerifier, expectedState, expectedNonce]] = [
      await connect(),
      begun.split(":"),
    ];
    callback.search = new URL(c.req.url).search;
    const tokens = await client.authorizationCodeGrant(provider, callback, {
      pkceCodeVerifier,
      expectedState,
      expectedNonce,
    });
    let claims = Claims.parse(tokens.claims());
    // A provider may keep these out of the ID token.
    if (!(oidc.groupsClaim in claims && claims.email) && provider.serverMetadata().userinfo_endpoint)
      claims = Claims.parse({
        ...(await client.fetchUserInfo(provider, tokens.access_token, claims.sub)),
        ...tokens.claims(),
      });
    const identity = await identityOf(services, oidc, claims);
    if (!identity) return "/console/#error=role";
    return `/console/#code=${(await authenticator.sessions.records.addLink(identity)).code}`;
  });
}
