import { z } from "@hono/zod-openapi";
import { Flag, Instant, Name, PageQuery, page, pageFrom, Time } from "@kilnbox/api-schema/common";
import { createKey, type KeyServices, revokeKey } from "@kilnbox/core/keys";
import { Scope } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";
import { FIRST_URL_ID } from "../signed-urls.ts";

const CreateKey = z.strictObject({
  name: Name.default("key"),
  scopes: z
    .array(Scope)
    .min(1)
    .max(100)
    .optional()
    .meta({ description: "Unless given, those of the key that makes it." }),
  expiresAt: Instant.optional().meta({ description: "Unless given, when the key that makes it does." }),
});

const Key = z
  .object({
    id: z.string(),
    orgId: z.string(),
    name: z.string(),
    scopes: z.array(z.string()).nullable().meta({ description: "Null is all of them." }),
    parentId: z.string().nullable().meta({ description: "The key that made it." }),
    expiresAt: Time.nullable(),
    revokedAt: Time.nullable(),
    lastUsedAt: Time.nullable(),
    createdAt: Time,
  })
  .meta({ id: "Key" });

export function keyRoutes(
  routes: Routes,
  services: KeyServices & Pick<Services, "directory" | "signedUrls" | "e2bTokens">,
): void {
  const scope = "keys:write";

  routes.account(
    {
      id: "createKey",
      scope,
      method: "post",
      path: "/keys",
      summary: "Create a key",
      body: CreateKey,
      idempotent: true,
      status: 201,
      answer: Key.extend({ secret: z.string().meta({ description: "Shown only here." }) }),
    },
    (caller, { body: { expiresAt, ...rest } }) => createKey(services, caller, { ...rest, expiresAtMs: expiresAt }),
  );

  routes.account(
    {
      id: "listKeys",
      scope,
      method: "get",
      path: "/keys",
      summary: "List keys, without their secrets",
      query: z.strictObject(PageQuery),
      status: 200,
      answer: page(Key),
    },
    async ({ org }, { query: { cursor = "", limit } }) =>
      pageFrom(await services.keys.list(org.id, cursor, limit + 1), limit, ({ id }) => id),
  );

  routes.account(
    {
      id: "revokeKey",
      scope,
      method: "delete",
      path: "/keys/{keyId}",
      summary: "Revoke a key",
      query: z.strictObject({
        cascade: Flag.optional().meta({
          description: "Also revoke the keys that came from it, and the URLs and SSH keys that any of them made.",
        }),
      }),
      status: 204,
    },
    async (caller, { param, query }) => {
      const revoked = await revokeKey(services, caller, param("keyId"), query);
      if (!query.cascade) return;
      // The URL and the tokens that come with a sandbox don't say who made them.
      for await (const { entry } of services.directory.sandboxes.scan(caller.org.id, "live")) {
        if (!revoked.has(entry.spec.keyId ?? "")) continue;
        await services.signedUrls.revoke(caller.org.id, entry.spec.id, FIRST_URL_ID);
        await services.e2bTokens.revoke(caller.org.id, entry.spec.id);
      }
    },
  );
}
