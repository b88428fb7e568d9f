import type { IncomingMessage } from "node:http";
import { findLive } from "@kilnbox/core/locate";
import { screenSize, startBrowser } from "@kilnbox/core/session/desktop";
import { requireReachable, type Session } from "@kilnbox/core/session/session";
import { addTcpAddress, type TcpServices } from "@kilnbox/core/tcp-addresses";
import { ServiceError } from "@kilnbox/errors";
import { derivedId, newId, urlIdFor } from "@kilnbox/model";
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

export interface GrantTerms {
  ttlMs: number;
  allowFrom?: string[] | undefined;
}

async function newGrant(session: Session, { ttlMs, allowFrom }: GrantTerms): Promise<UrlGrant> {
  const { services, caller, sandboxId } = session;
  await requireReachable(session);
  // Nothing is stored, so a repeat gets a fresh token under the first one's id, and one revocation ends both.
  const id = caller.idempotencyKey ? derivedId("u", caller.idempotencyKey) : newId("u");
  const urlId = urlIdFor(id, caller.key?.id ?? (await findLive(services, caller, sandboxId)).spec.keyId);
  return { sandboxId, orgId: caller.org.id, urlId, expiresAtMs: Date.now() + ttlMs, allowFrom };
}

export function controlUrlFor({ signedUrls, origins }: UrlServices, request: IncomingMessage, grant: UrlGrant): string {
  return `${origins.api(request)}/v1/control/${signedUrls.sign("control", grant)}`;
}

export async function createControlUrl(
  services: UrlServices,
  request: IncomingMessage,
  session: Session,
  terms: GrantTerms,
): Promise<SignedUrl> {
  const grant = await newGrant(session, terms);
  const expiresAt = new Date(grant.expiresAtMs).toISOString();
  return { id: grant.urlId, url: controlUrlFor(services, request, grant), expiresAt };
}

export async function createPreviewUrl(
  { signedUrls, origins }: UrlServices,
  request: IncomingMessage,
  session: Session,
  terms: PreviewTerms & GrantTerms,
): Promise<SignedUrl & { token: string }> {
  const grant = await newGrant(session, terms);
  const token = signedUrls.sign("preview", { ...grant, ...terms });
  const url = `${origins.preview(request, grant.sandboxId, terms.port)}/?${QUERY_PARAMETER}=${token}`;
  return { id: grant.urlId, url, token, expiresAt: new Date(grant.expiresAtMs).toISOString() };
}

export async function createViewUrl(
  { signedUrls, origins }: UrlServices,
  request: IncomingMessage,
  session: Session,
  { viewOnly, ...terms }: GrantTerms & { viewOnly: boolean },
): Promise<SignedUrl> {
  // So that a sandbox with no desktop is refused now, and not in a visitor's browser.
  await screenSize(session);
  const grant = await newGrant(session, terms);
  const url = `${origins.api(request)}/v1/desktop/${signedUrls.sign("desktop", { ...grant, viewOnly })}`;
  return { id: grant.urlId, url, expiresAt: new Date(grant.expiresAtMs).toISOString() };
}

export async function createBrowserUrl(
  { signedUrls, origins }: UrlServices,
  request: IncomingMessage,
  session: Session,
  terms: GrantTerms,
): Promise<Omit<SignedUrl, "url"> & { cdpUrl: string }> {
  await startBrowser(session);
  const grant = await newGrant(session, terms);
  const cdpUrl = `${origins.api(request).replace(/^http/, "ws")}/v1/browser/${signedUrls.sign("browser", grant)}`;
  return { id: grant.urlId, cdpUrl, expiresAt: new Date(grant.expiresAtMs).toISOString() };
}

type AddressServices = UrlServices & Pick<Services, "settings">;

function tcpHost({ origins, settings }: AddressServices, request: IncomingMessage): string {
  return settings.tcpHost ?? new URL(origins.api(request)).hostname.replace(/^\[|\]$/g, "");
}

/** Gives nothing if the cluster has no SSH port. */
export function sshAddress(
  services: AddressServices,
  request: IncomingMessage,
): { host: string; port: number } | undefined {
  const { sshPort: port, sshListen } = services.settings;
  // No other name leads to a port on loopback.
  return port ? { host: sshListen === "127.0.0.1" ? sshListen : tcpHost(services, request), port } : undefined;
}

export async function createSshToken(
  services: AddressServices,
  request: IncomingMessage,
  session: Session,
  terms: GrantTerms,
): Promise<Omit<SignedUrl, "url"> & { host: string; port: number; user: string; command: string }> {
  const address = sshAddress(services, request);
  if (!address)
    throw new ServiceError(
      "unsupported",
      "This cluster has no SSH port. Use `kilnbox ssh`, which needs none, or ask its operator to set --ssh-port.",
    );
  const grant = await newGrant(session, terms);
  const user = services.signedUrls.sign("ssh", grant);
  // The host may come from the request, and a URL's can have characters that a shell acts on.
  const command = `ssh -p ${address.port} ${user}@${address.host.replace(/[^\w.:-]/g, "\\$&")}`;
  return { id: grant.urlId, ...address, user, command, expiresAt: new Date(grant.expiresAtMs).toISOString() };
}

export async function createTcpAddress(
  services: AddressServices & TcpServices,
  request: IncomingMessage,
  session: Session,
  { targetPort, ...terms }: GrantTerms & { targetPort: number },
): Promise<Omit<SignedUrl, "url"> & { host: string; port: number }> {
  const { urlId: id, ...grant } = await newGrant(session, terms);
  const { port, expiresAtMs } = await addTcpAddress(services, { id, ...grant, targetPort });
  return { id, host: tcpHost(services, request), port, expiresAt: new Date(expiresAtMs).toISOString() };
}

/** Of the control URL that comes with a new sandbox. */
export const FIRST_URL_ID = "first";
