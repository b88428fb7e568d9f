import type { GatewayConfig } from "@kilnbox/gateway";
import { InvalidArgumentError, type Option } from "commander";
import { commaSeparated, listed, setting } from "./flags.ts";

type Settings = NonNullable<GatewayConfig["oidc"]>;

/** The flags for the console's single sign-on. */
export interface OidcFlags {
  oidcIssuer?: string;
  oidcClientId?: string;
  oidcClientSecret?: string;
  oidcGroup?: string[];
  oidcGroupsClaim?: string;
  oidcScopes?: string;
}

function issuerUrl(text: string): string {
  const { protocol, hostname = "" } = URL.parse(text) ?? {};
  if (protocol === "https:" || (protocol === "http:" && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)))
    return text;
  throw new InvalidArgumentError("Give the provider's issuer, as an https:// URL. Only loopback may use http://.");
}

function ruleIn(text: string): Settings["groups"][number] {
  const [, group, org, name] = /^(.+)=(?:([\w.-]+):)?(\w+)$/.exec(text) ?? [];
  const role = (["viewer", "developer", "admin"] as const).find((each) => each === name);
  if (group && org && role) return { group, org, role };
  if (group && !org && name === "operator") return { group, role: name };
  throw new Error(
    `--oidc-group can't be "${text}". Give GROUP=ORG:ROLE, where ROLE is viewer, developer or admin, or give GROUP=operator.`,
  );
}

export const oidcOptions = (): Option[] => [
  setting("--oidc-issuer <url>", "turn on single sign-on for the console, with this OpenID Connect provider").argParser(
    issuerUrl,
  ),
  setting("--oidc-client-id <id>", "the console's client id there"),
  setting("--oidc-client-secret <secret>", "its secret"),
  setting(
    "--oidc-group <group=org:role>",
    "make a group viewer, developer or admin of an organization; or GROUP=operator",
  ).argParser(commaSeparated(listed)),
  setting("--oidc-groups-claim <name>", "the claim that lists a person's groups (default: groups)"),
  setting("--oidc-scopes <scopes>", 'the scopes to ask for (default: "openid profile email")'),
];

export function oidcSettings(flags: OidcFlags): Settings | undefined {
  const { oidcIssuer: issuer, oidcClientId: clientId, oidcClientSecret: clientSecret, oidcGroup } = flags;
  const { oidcGroupsClaim: groupsClaim = "groups", oidcScopes: scopes = "openid profile email" } = flags;
  if (issuer && clientId && clientSecret && oidcGroup?.length)
    return { issuer, clientId, clientSecret, groups: oidcGroup.map(ruleIn), groupsClaim, scopes };
  if (!Object.values(oidcVariables(flags)).some(Boolean)) return undefined;
  throw new Error(
    "Single sign-on needs all of --oidc-issuer, --oidc-client-id, --oidc-group and KILNBOX_OIDC_CLIENT_SECRET. Give the rest.",
  );
}

/** How `up` hands them to its gateway, since `ps` would show the secret in a flag. */
export const oidcVariables = (flags: OidcFlags): Record<string, string> =>
  Object.fromEntries(
    Object.entries({
      KILNBOX_OIDC_ISSUER: flags.oidcIssuer,
      KILNBOX_OIDC_CLIENT_ID: flags.oidcClientId,
      KILNBOX_OIDC_CLIENT_SECRET: flags.oidcClientSecret,
      KILNBOX_OIDC_GROUP: flags.oidcGroup?.join(","),
      KILNBOX_OIDC_GROUPS_CLAIM: flags.oidcGroupsClaim,
      KILNBOX_OIDC_SCOPES: flags.oidcScopes,
    }).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
