import { z } from "@hono/zod-openapi";
import { Instant, PageQuery, page, pageFrom, Time, text } from "@kilnbox/api-schema/common";
import { LIMITS } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

const Query = z.strictObject({
  from: Instant.optional(),
  to: Instant.optional(),
  action: text(64).optional(),
  actorId: text(256).optional(),
  target: text(LIMITS.maxMetadataValueBytes).optional(),
  limit: PageQuery.limit,
  cursor: z
    .string()
    .regex(/^\d{1,15}:[a-z0-9]{1,40}$/, "Pass the nextCursor of the last page")
    .optional(),
});

const Entry = z
  .object({
    id: z.string().meta({ description: "The request's." }),
    at: Time,
    orgId: z.string().nullable(),
    actor: z.object({ type: z.string(), id: z.string().nullable(), address: z.string() }),
    action: z.string().meta({ description: "The route's operationId." }),
    targets: z.array(z.string()),
    outcome: z.string().meta({ description: "`ok`, `started`, `abandoned`, or an error code." }),
    traceId: z.string(),
  })
  .meta({ id: "AuditEntry" });

export function auditRoutes(routes: Routes, { ledger }: Pick<Services, "ledger">): void {
  const common = { method: "get", query: Query, status: 200, answer: page(Entry) } as const;

  async function list(
    orgId: string | undefined,
    { from = 0, to = Number.MAX_SAFE_INTEGER, cursor, limit, ...filter }: z.infer<typeof Query>,
  ): Promise<z.infer<typeof common.answer>> {
    const [atMs = to, id = ""] = cursor?.split(":") ?? [];
    const found = await ledger.audit.list({
      ...filter,
      orgId,
      fromMs: from,
      before: { atMs: Number(atMs), id },
      limit: limit + 1,
    });
    const { items, nextCursor } = pageFrom(found, limit, (entry) => `${entry.atMs}:${entry.id}`);
    return {
      items: items.map(({ atMs, actorType, actorId = null, address, ...entry }) => ({
        ...entry,
        at: new Date(atMs).toISOString(),
        orgId: entry.orgId ?? null,
        // Where the operator works from is no tenant's business.
        actor: { type: actorType, id: actorId, address: actorType === "admin" && orgId ? "" : address },
      })),
      nextCursor,
    };
  }

  routes.account(
    { ...common, id: "listAudit", scope: "audit:read", path: "/audit", summary: "List who did what, newest first" },
    ({ org }, { query }) => list(org.id, query),
  );
  routes.admin(
    { ...common, id: "listClusterAudit", path: "/v1/admin/audit", summary: "List who did what in the whole cluster" },
    ({ query }) => list(undefined, query),
  );
}
