import { z } from "@hono/zod-openapi";
import { ServiceError } from "@kilnbox/errors";
import { DEFAULTS, derivedId, LIMITS, newId } from "@kilnbox/model";
import type { Grant } from "../control-urls.ts";
import type { HttpContext, Routes } from "../http/routes.ts";
import { Time } from "../schemas/common.ts";
import type { Services } from "../services.ts";
import { findSandbox, reach } from "../use-cases/locate.ts";

const UrlRequest = z.strictObject({ ttlMs: z.int().min(1000).max(LIMITS.maxUrlTtlMs).default(DEFAULTS.urlTtlMs) });
const SignedUrl = z.object({ id: z.string(), url: z.string(), expiresAt: Time }).meta({ id: "SignedUrl" });
const GrantView = z.object({ sandboxId: z.string(), expiresAt: Time });

export function controlUrlFor({ controlUrls, publicUrl }: Services, http: HttpContext, grant: Grant): string {
  return `${publicUrl ?? `http://${http.env.incoming.headers.host}`}/v1/control/${controlUrls.sign(grant)}`;
}

export function urlRoutes(routes: Routes, services: Services): void {
  const { controlUrls } = services;
  const sandbox = "/v1/sandboxes/{id}";

  routes.tenant(
    {
      id: "createControlUrl",
      method: "post",
      path: `${sandbox}/control-url`,
      summary: "Sign a URL for working in this sandbox alone",
      body: UrlRequest,
      idempotent: true,
      status: 201,
      answer: SignedUrl,
    },
    async (caller, { param, body, http }) => {
      const { id: sandboxId, orgId } = (await reach(services, caller, param("id"))).sandbox;
      // Nothing is stored, so a repeat gets a fresh token under the first one's id, and one revocation ends both.
      const urlId = caller.idempotencyKey ? derivedId("u", caller.idempotencyKey) : newId("u");
      const grant = { sandboxId, orgId, urlId, expiresAtMs: Date.now() + body.ttlMs };
      return {
        id: urlId,
        url: controlUrlFor(services, http, grant),
        expiresAt: new Date(grant.expiresAtMs).toISOString(),
      };
    },
  );

  routes.tenant(
    { id: "revokeUrl", method: "delete", path: `${sandbox}/urls/{urlId}`, summary: "Revoke a signed URL", status: 204 },
    async (caller, { param }) => {
      const { spec } = await findSandbox(services, caller, param("id"));
      if (!/^(first|u[0-9a-f]{19})$/.test(param("urlId")))
        throw new ServiceError("not_found", "That isn't a signed URL's id. Use the id that came with the URL.");
      await controlUrls.revoke(spec.id, param("urlId"));
    },
  );

  routes.control(
    {
      id: "getGrant",
      method: "get",
      path: "",
      summary: "Read what a control URL is for",
      status: 200,
      answer: GrantView,
    },
    async (_caller, _input, grant) => ({
      sandboxId: grant.sandboxId,
      expiresAt: new Date(grant.expiresAtMs).toISOString(),
    }),
  );

  routes.admin(
    {
      id: "rotateSigningKey",
      method: "post",
      path: "/v1/admin/signing-keys",
      summary: "Sign URLs with a new key from now on",
      body: z.strictObject({}),
      idempotent: true,
      status: 201,
      answer: z.object({ id: z.string(), createdAt: Time }),
    },
    ({ idempotencyKey }) => controlUrls.rotate(idempotencyKey ? derivedId("k", idempotencyKey) : newId("k")),
  );
}
