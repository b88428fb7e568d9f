import { isIP } from "node:net";
import { ERROR_CODES, type ErrorCode, ServiceError } from "@kilnbox/errors";
import { type AuditEntry, Id } from "@kilnbox/model";
import { histogram, startSpan, type Trace, traceOf } from "@kilnbox/telemetry";
import type { Services } from "../services.ts";
import { hasLeft } from "./connection.ts";
import type { HttpContext, Route } from "./route.ts";

const requestSeconds = histogram("http_request", "API requests, to the end of their answers", ["route", "status"]);

/** The status that proxies log for a client that left. */
const LEFT = 499;

/** The ids of what an answer is about, such as what it made. */
function idsIn(answer: unknown): string[] {
  if (typeof answer !== "object" || answer === null) return [];
  if (Array.isArray(answer)) return answer.flatMap(idsIn);
  if ("items" in answer && Array.isArray(answer.items)) return answer.items.flatMap(idsIn);
  return "id" in answer && typeof answer.id === "string" ? [answer.id] : [];
}

const isInSandboxes = ({ scope }: Route, c: HttpContext): boolean =>
  scope?.startsWith("sandboxes:") || c.get("actor")?.actorType === "controlUrl";

function auditEntry(
  services: Services,
  route: Route,
  c: HttpContext,
  answer: unknown,
): Omit<AuditEntry, "atMs" | "outcome" | "traceId"> | undefined {
  const actor = c.get("actor");
  if (!actor || !(route.audited ?? (route.method !== "get" || route.status === 101))) return undefined;
  const { token: _, orgId, ...named }: Record<string, string> = c.req.param();
  const targets = [actor.sandboxId ?? [], c.get("target") ?? [], ...Object.values(named), ...idsIn(answer)]
    .flat()
    .map((text) => [...text].slice(0, 128).join(""));
  const { client } = services.origins.of(c.env.incoming);
  return {
    id: c.get("requestId"),
    orgId: actor.orgId ?? Id.safeParse(route.id === "createOrganization" ? targets[0] : orgId).data,
    actorType: actor.actorType,
    actorId: actor.actorId,
    address: isIP(client) ? client : "",
    action: route.id.replace(/(ByControlUrl|AsAdmin)$/, ""),
    targets: [...new Set(targets)],
  };
}

/**
 * Gives a request its span, its metrics and its entry in the audit log. They have the route's pattern and never its URL, which
 * may hold a token or a user's words.
 */
export async function observe<Answer>(
  services: Services,
  route: Route,
  c: HttpContext,
  handle: (trace: Trace) => Promise<Answer>,
): Promise<Answer> {
  const method = route.method.toUpperCase();
  const span = startSpan(`${method} ${route.path}`, traceOf(c.env.incoming.headers.traceparent?.toString()), "server");
  const [{ traceId }, atMs, timed] = [span.trace, Date.now(), requestSeconds.startTimer()];
  c.set("trace", span.trace);
  c.env.outgoing.setHeader("x-trace-id", traceId);

  const finish = (status: number, outcome: string, answer?: Answer, error?: unknown): Promise<void> | undefined => {
    const [requestId, orgId] = [c.get("requestId"), c.get("actor")?.orgId];
    span.set({
      "http.request.method": method,
      "http.route": route.path,
      "http.response.status_code": status,
      "kilnbox.outcome": outcome,
      "kilnbox.request.id": requestId,
      "kilnbox.org.id": orgId,
    });
    span.end(status >= 500 ? error : undefined);
    const seconds = timed({ route: route.id, status });
    services.log.debug({ route: route.id, status, seconds, requestId, orgId, traceId }, "request answered");
    const entry = outcome === "rate_limited" ? undefined : auditEntry(services, route, c, answer);
    if (!entry) return undefined;
    if (isInSandboxes(route, c) || outcome !== "ok")
      return void services.audit.add({ ...entry, atMs, outcome, traceId });
    return services.audit.write({ ...entry, atMs, outcome, traceId });
  };

  let answer: Answer;
  try {
    answer = await handle(span.trace);
  } catch (error) {
    const code: ErrorCode = error instanceof ServiceError ? error.code : "internal";
    if (code === "internal" && hasLeft(c.env.outgoing)) await finish(LEFT, "abandoned");
    else await finish(ERROR_CODES[code].http, code, undefined, error);
    throw error;
  }
  // Nothing of this has to be done before such an answer, so it is done while that is on its way.
  if (isInSandboxes(route, c) && !(answer instanceof Response)) setImmediate(finish, route.status, "ok", answer);
  else await finish(route.status, "ok", answer);
  return answer;
}
