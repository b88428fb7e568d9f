import type { CountBuffered } from "@kilnbox/core/buffer-limits";
import type { FileName } from "@kilnbox/core/session/files";
import type { Session, SessionServices } from "@kilnbox/core/session/session";
import { ServiceError } from "@kilnbox/errors";
import { Id, imageIdIn } from "@kilnbox/model";
import type { E2bGrant } from "../../auth/tokens.ts";
import { departure, hasLeft } from "../../http/connection.ts";
import type { HttpContext } from "../../http/context.ts";
import type { Input } from "../../http/route.ts";
import type { Services } from "../services.ts";
import { ACCESS_HEADER, TRAFFIC_HEADER } from "./headers.ts";

export type E2bSessionServices = SessionServices & Pick<Services, "authorizer" | "buffers" | "e2bTokens" | "origins">;

type Request = Pick<Input<unknown, unknown>, "http" | "call">;

/** A session of a client that has shown the sandbox's token. */
export interface E2bSession extends Session {
  /** Undefined for the image's own. */
  user: string | undefined;
  hasBuiltInImage: boolean;
  countBuffered: CountBuffered;
}

/** As at E2B, a file call has root's permissions, and gives what it makes to the user. */
export const fileAt = ({ user }: E2bSession, path: string): FileName => ({ path, user, asRoot: true });

/** For a token whose signature has been checked. The call is refused, or cut later, if that token is revoked. */
export async function openSession(
  services: E2bSessionServices,
  { http, call }: Request,
  grant: E2bGrant,
  user?: string,
): Promise<E2bSession> {
  const { spec } = services.recent.keep(await services.authorizer.admitE2bToken(call, grant));
  await call.begin("first");
  const [{ signal, dismiss }, { outgoing }] = [departure(http.env), http.env];
  if (!hasLeft(outgoing)) outgoing.once("close", services.e2bTokens.watch(grant, spec.orgId, dismiss));
  const hasBuiltInImage = imageIdIn(spec.shape.image) === undefined;
  return {
    services,
    caller: { org: { id: spec.orgId }, trace: call.trace, signal, idempotencyKey: undefined },
    sandboxId: spec.id,
    user: user || (hasBuiltInImage ? "user" : undefined),
    hasBuiltInImage,
    countBuffered: services.buffers.counterFor(spec.orgId),
  };
}

/** With `orTraffic`, the token for the sandbox's ports will do. */
export function openByToken(
  services: E2bSessionServices,
  request: Request,
  { user, orTraffic = false }: { user?: string; orTraffic?: boolean } = {},
): Promise<E2bSession> {
  const [{ headers }, id = ""] = [request.http.env.incoming, sandboxNamedIn(services, request.http)];
  const grant =
    services.e2bTokens.read("access", id, headers[ACCESS_HEADER]) ??
    (orTraffic && services.e2bTokens.read("traffic", id, headers[TRAFFIC_HEADER]));
  if (grant) return openSession(services, request, grant, user);
  throw new ServiceError(
    "unauthenticated",
    "This needs the sandbox's id and its access token. Get them by creating it or connecting to it.",
  );
}

export function sandboxNamedIn(
  { origins }: Pick<Services, "origins">,
  { env: { incoming } }: HttpContext,
): string | undefined {
  const named = incoming.headers["e2b-sandbox-id"] ?? origins.previewAt(origins.of(incoming).host)?.sandboxId;
  return Id.safeParse(named).data;
}
