import { createHmac } from "node:crypto";
import { sameSecret } from "@kilnbox/model";

// Every token is some claims and their HMAC-SHA256. Clients hold tokens across upgrades, and gateways of two versions
// read each other's, so a kind's format never changes. The kind is signed too, so one kind can't pass for another.

/** What a signed URL is for: one sandbox, until a time. */
export interface UrlGrant {
  orgId: string;
  sandboxId: string;
  urlId: string;
  expiresAtMs: number;
  /** The client addresses and ranges that may use it. Without them, any may. */
  allowFrom?: string[] | undefined;
}

export interface PreviewTerms {
  port: number;
  wake: boolean;
  hostHeader?: string | undefined;
}

/** What an E2B token is for. Raising a sandbox's version revokes the tokens of earlier ones. */
export interface E2bGrant {
  sandboxId: string;
  version: number;
}

export interface Claims {
  control: UrlGrant & { keyId: string };
  preview: UrlGrant & PreviewTerms & { keyId: string };
  desktop: UrlGrant & { viewOnly: boolean; keyId: string };
  browser: UrlGrant & { keyId: string };
  ssh: UrlGrant & { keyId: string };
  /** E2B's token for all work in a sandbox. */
  access: E2bGrant;
  /** E2B's token for a sandbox's ports. */
  traffic: E2bGrant;
  /** For one upload to one of E2B's template builds. */
  upload: { subject: string };
}
export type TokenKind = keyof Claims;
export type UrlKind = "control" | "preview" | "desktop" | "browser" | "ssh";

type Sign = (text: string, encoding: "hex" | "base64url") => string;

interface Format<Stated> {
  write(claims: Stated, sign: Sign): string;
  /** `subject` is what the request names, for a token that doesn't say what it is for. */
  parse(token: string, subject: string): Stated | undefined;
}

/**
 * Version 1 is LETTER1.KEY.ORG.SANDBOX.URL.EXPIRY[.TERM...].SIGNATURE. Version 2 is for a grant with `allowFrom`, and has that
 * after the expiry. So a gateway that can't enforce it refuses the token.
 */
function urlFormat<Terms>(
  letter: string,
  terms: { write(terms: Terms): (string | number)[]; parse(fields: string[]): Terms },
): Format<Claims["control"] & Terms> {
  return {
    write(claims, sign) {
      const { keyId, orgId, sandboxId, urlId, expiresAtMs, allowFrom } = claims;
      const grant = [keyId, orgId, sandboxId, urlId, expiresAtMs];
      if (allowFrom) grant.push(Buffer.from(allowFrom.join(" ")).toString("base64url"));
      const text = [`${letter}${allowFrom ? 2 : 1}`, ...grant, ...terms.write(claims)].join(".");
      return `${text}.${sign(text, "base64url")}`;
    },
    parse(token) {
      const [given, keyId = "", orgId = "", sandboxId = "", urlId = "", expiry, ...rest] = token.split(".");
      const ranges = given === `${letter}2` ? rest.shift() : undefined;
      if ((given !== `${letter}1` && ranges === undefined) || rest.length === 0) return undefined;
      const bound = ranges === undefined ? {} : { allowFrom: Buffer.from(ranges, "base64url").toString().split(" ") };
      return {
        keyId,
        orgId,
        sandboxId,
        urlId,
        expiresAtMs: Number(expiry),
        ...bound,
        ...terms.parse(rest.slice(0, -1)),
      };
    },
  };
}

const signForE2b = (sign: Sign, kind: TokenKind, subject: string): string => sign(`e2b 1 ${kind} ${subject}`, "hex");

/** SIGNATURE[-VERSION]. The token names its version, so that a forged one is refused without a query. */
const e2bFormat = (kind: TokenKind): Format<E2bGrant> => ({
  write: ({ sandboxId, version }, sign) =>
    version === 0
      ? signForE2b(sign, kind, sandboxId)
      : `${signForE2b(sign, kind, `${sandboxId} ${version}`)}-${version}`,
  parse: (token, sandboxId) => ({ sandboxId, version: Number(/-(\d{1,15})$/.exec(token)?.[1] ?? 0) }),
});

const NO_TERMS = { write: (): [] => [], parse: (): object => ({}) };

const FORMATS: { [Kind in TokenKind]: Format<Claims[Kind]> } = {
  control: urlFormat<object>("c", NO_TERMS),
  preview: urlFormat<PreviewTerms>("p", {
    write: ({ port, wake, hostHeader = "" }) => [port, wake ? "w" : "q", Buffer.from(hostHeader).toString("base64url")],
    parse: ([port, wake, host = ""]) => ({
      port: Number(port),
      wake: wake === "w",
      hostHeader: Buffer.from(host, "base64url").toString() || undefined,
    }),
  }),
  desktop: urlFormat<{ viewOnly: boolean }>("d", {
    write: ({ viewOnly }) => [viewOnly ? "v" : "i"],
    parse: ([mode]) => ({ viewOnly: mode === "v" }),
  }),
  browser: urlFormat<object>("b", NO_TERMS),
  ssh: urlFormat<object>("h", NO_TERMS),
  access: e2bFormat("access"),
  traffic: e2bFormat("traffic"),
  upload: { write: ({ subject }, sign) => signForE2b(sign, "upload", subject), parse: (_, subject) => ({ subject }) },
};

export function writeToken<Kind extends TokenKind>(kind: Kind, claims: Claims[Kind], secret: string): string {
  return FORMATS[kind].write(claims, (text, encoding) => createHmac("sha256", secret).update(text).digest(encoding));
}

/** Gives nothing unless the token is exactly what `writeToken` gives for its claims. It may have expired or been revoked. */
export function readToken<Kind extends TokenKind>(
  kind: Kind,
  token: string,
  secret: string,
  subject = "",
): Claims[Kind] | undefined {
  const claims = FORMATS[kind].parse(token, subject);
  return claims && sameSecret(token, writeToken(kind, claims, secret)) ? claims : undefined;
}

/** Which key a signed URL says that it was signed with. Nothing has been checked yet. */
export const keyIdIn = (kind: UrlKind, token: string): string | undefined => FORMATS[kind].parse(token, "")?.keyId;
