import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { SessionServices } from "@kilnbox/core/session/session";
import { hasCode, ServiceError } from "@kilnbox/errors";
import { endToEnd, forward, hasBody, isUpgrade } from "@kilnbox/http";
import { newId } from "@kilnbox/model";
import { admitVisitor, HEADER, type PreviewAccess } from "../../auth/preview-access.ts";
import { endsAccess } from "../../auth/recheck.ts";
import { cut, hasLeft } from "../../http/connection.ts";
import type { Origin } from "../../http/origins.ts";
import { describeError } from "../../http/problem.ts";
import { isForE2bApi, TRAFFIC_HEADER } from "../e2b/headers.ts";
import { e2bVisitFailure } from "../e2b/preview-failures.ts";
import type { Services } from "../services.ts";
import { Connections, hostFor } from "./connections.ts";
import { cookiesFor, cookieTokens, dropOurCookies, hideTokens, isOwnRequest, splitToken } from "./cookies.ts";
import { isBrowsing, sendProblem, sendWelcome } from "./pages.ts";
import { answerPreflight } from "./preflight.ts";

const RECHECK_MS = 1000;

const hasOurToken = ({ headers, url = "/" }: IncomingMessage): boolean =>
  HEADER in headers || splitToken(url).token !== undefined;

interface PreviewHost {
  sandboxId: string;
  port: number;
}

type PreviewServices = SessionServices & Pick<Services, "origins" | "keyless" | "log" | "signedUrls" | "e2bTokens">;

/** Serves every request whose host is `PORT-ID.DOMAIN`. Only those of E2B's clients go on to the API. */
export class Previews {
  readonly #services: PreviewServices;
  readonly #kept: Connections;
  readonly #single: Connections;

  constructor(services: PreviewServices) {
    this.#services = services;
    this.#kept = new Connections(services, true);
    this.#single = new Connections(services, false);
  }

  /** False if the request isn't for a preview. */
  take(request: IncomingMessage, response: ServerResponse): boolean {
    const { origins, keyless, directory, log } = this.#services;
    const origin = origins.of(request);
    const preview = origins.previewAt(origin.host);
    if (!preview || isForE2bApi(request, preview.port)) return false;
    if (answerPreflight(request, response)) return true;
    this.#serve(request, response, origin, preview).catch(async (thrown: unknown) => {
      if (response.headersSent || hasLeft(response)) return cut(request);
      const error = keyless.countRefusal(origin.client, thrown);
      // What a sandbox's app does is no news for the operator.
      const quiet = hasCode(error, "port_closed", "bad_gateway");
      const problem = describeError(error, { requestId: newId("r"), quiet }, log);
      const entry =
        hasOurToken(request) || problem.code === "rate_limited"
          ? undefined
          : await directory.sandboxes.peek(preview.sandboxId).catch(() => undefined);
      if (!hasLeft(response))
        sendProblem(request, response, problem, e2bVisitFailure(entry, preview.port, problem.code));
    });
    return true;
  }

  close(): void {
    this.#kept.destroy();
    this.#single.destroy();
  }

  async #serve(
    request: IncomingMessage,
    response: ServerResponse,
    origin: Origin & { client: string },
    preview: PreviewHost,
  ): Promise<void> {
    const { rest: path, token: inQuery } = splitToken(request.url ?? "/");
    if (!path.startsWith("/") && path !== "*")
      throw new ServiceError("invalid_request", "A request's target must be a path.");
    const given = inQuery ?? request.headers[HEADER]?.toString();
    const trafficToken = request.headers[TRAFFIC_HEADER]?.toString();
    const previewTokens =
      given !== undefined
        ? [given]
        : isOwnRequest(request.headers, origin)
          ? cookieTokens(request.headers, origin)
          : [];
    const admit = (): Promise<PreviewAccess> =>
      admitVisitor(this.#services, { ...preview, previewTokens, trafficToken, address: origin.client });
    const access = await admit();
    if (inQuery !== undefined && access.signed && isBrowsing(request))
      return sendWelcome(response, cookiesFor(access.signed.token, access.signed.expiresAtMs, origin), path);
    if (hasLeft(response)) return;

    // A stream must not outlast the right to it.
    const timer = setInterval(() => admit().catch((error) => endsAccess(error) && cut(request)), RECHECK_MS);
    response.once("close", () => clearInterval(timer));

    const headers = endToEnd(request);
    hideTokens(headers);
    delete headers.forwarded;
    delete headers[TRAFFIC_HEADER];
    Object.assign(headers, {
      host: access.hostHeader ?? origin.host,
      "x-forwarded-host": origin.host,
      "x-forwarded-proto": origin.scheme,
      "x-forwarded-for": origin.client,
    });
    const where = {
      host: hostFor(access.orgId, preview.sandboxId, access.wake),
      port: preview.port,
      path,
      headers,
      answering(answer: OutgoingHttpHeaders): void {
        dropOurCookies(answer);
        // Whoever has a token may read the answer, from any page.
        if (request.headers.origin && (request.headers[HEADER] || trafficToken))
          answer["access-control-allow-origin"] ??= "*";
      },
    };
    // A kept connection may be closing, by the server's choice or for a pause. So only what can be sent again goes on one.
    const repeatable =
      (request.method === "GET" || request.method === "HEAD") && !hasBody(request) && !isUpgrade(request);
    try {
      await forward(request, response, { ...where, agent: repeatable ? this.#kept : this.#single }).catch((error) => {
        if (!repeatable || hasLeft(response) || !(error.stale || hasCode(error, "interrupted"))) throw error;
        return forward(request, response, { ...where, agent: this.#single });
      });
    } catch (cause) {
      if (cause instanceof ServiceError) throw cause;
      throw new ServiceError(
        "bad_gateway",
        `The server on port ${preview.port} gave no answer in HTTP/1.1. See its output.`,
        { cause },
      );
    }
  }
}
