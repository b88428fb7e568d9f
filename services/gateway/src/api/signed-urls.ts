import type { IncomingMessage } from "node:http";
import { screenSize, startBrowser } from "@kilnbox/core/session/desktop";
import { requireReachable, type Session } from "@kilnbox/core/session/session";
import { derivedId, newId } from "@kilnbox/model";
import { QUERY_PARAMETER } from "../auth/preview-access.ts";
import type { PreviewTerms, UrlGrant } from "../auth/tokens.ts";
import type { Services } from "./services.ts";

// A signed URL names the host at which its request reached the gateway, so these take that request.

export type UrlServices = Pick<Services, "signedUrls" | "origins">;

export interface SignedUrl {
  id: string;
  url: string;
  expiresAt: string;
}

async function newGrant(session: Session, ttlMs: number): Promise<UrlGrant> {
  const { caller, sandboxId } = session;
  await requireReachable(session);
  // Nothing is stored, so a repeat gets a fresh token under the first one's id, and one revocation ends both.
  const urlId = caller.idempotencyKey ? derivedId("u", caller.idempotencyKey) : newId("u");
  return { sandboxId, orgId: caller.org.id, urlId, expiresAtMs: Date.now() + ttlMs };
}

export function controlUrlFor({ signedUrls, origins }: UrlServices, request: IncomingMessage, grant: UrlGrant): string {
  return `${origins.api(request)}/v1/control/${signedUrls.sign("control", grant)}`;
}

export async function createControlUrl(
  services: UrlServices,
  request: IncomingMessage,
  session: Session,
  ttlMs: number,
): Promise<SignedUrl> {
  const grant = await newGrant(session, ttlMs);
  const expiresAt = new Date(grant.expiresAtMs).toISOString();
  return { id: grant.urlId, url: controlUrlFor(services, request, grant), expiresAt };
}

export async function createPreviewUrl(
  { signedUrls, origins }: UrlServices,
  request: IncomingMessage,
  session: Session,
  { ttlMs, ...terms }: PreviewTerms & { ttlMs: number },
): Promise<SignedUrl & { token: string }> {
  const grant = await newGrant(session, ttlMs);
  const token = signedUrls.sign("preview", { ...grant, ...terms });
  const url = `${origins.preview(request, grant.sandboxId, terms.port)}/?${QUERY_PARAMETER}=${token}`;
  return { id: grant.urlId, url, token, expiresAt: new Date(grant.expiresAtMs).toISOString() };
}

export async function createViewUrl(
  { signedUrls, origins }: UrlServices,
  request: IncomingMessage,
  session: Session,
  { ttlMs, viewOnly }: { ttlMs: number; viewOnly: boolean },
): Promise<SignedUrl> {
  // So that a sandbox with no desktop is refused now, and not in a visitor's browser.
  await screenSize(session);
  const grant = await newGrant(session, ttlMs);
  const url = `${origins.api(request)}/v1/desktop/${signedUrls.sign("desktop", { ...grant, viewOnly })}`;
  return { id: grant.urlId, url, expiresAt: new Date(grant.expiresAtMs).toISOString() };
}

export async function createBrowserUrl(
  { signedUrls, origins }: UrlServices,
  request: IncomingMessage,
  session: Session,
  ttlMs: number,
): Promise<Omit<SignedUrl, "url"> & { cdpUrl: string }> {
  await startBrowser(session);
  const grant = await newGrant(session, ttlMs);
  const cdpUrl = `${origins.api(request).replace(/^http/, "ws")}/v1/browser/${signedUrls.sign("browser", grant)}`;
  return { id: grant.urlId, cdpUrl, expiresAt: new Date(grant.expiresAtMs).toISOString() };
}
