import type { IncomingMessage, ServerResponse } from "node:http";
import { HEADER } from "../../auth/preview-access.ts";
import { TRAFFIC_HEADER } from "../e2b/headers.ts";

/**
 * A browser asks before a page of another site may send a token's header, and asks without the token. The answer is ours, since the
 * app knows nothing of that header. It is the same for every host, and grants nothing: the request that follows needs its token.
 */
export function answerPreflight({ method, headers }: IncomingMessage, response: ServerResponse): boolean {
  const { origin, "access-control-request-method": wanted, "access-control-request-headers": names = "" } = headers;
  const hasToken = names.split(",").some((name) => [HEADER, TRAFFIC_HEADER].includes(name.trim().toLowerCase()));
  if (method !== "OPTIONS" || !origin || !wanted || !hasToken) return false;
  // With *, browsers send no cookie of the app's along with such a request.
  const allowed = { "access-control-allow-methods": wanted, "access-control-allow-headers": names };
  response.writeHead(204, { "access-control-allow-origin": "*", ...allowed, "access-control-max-age": "7200" }).end();
  return true;
}
