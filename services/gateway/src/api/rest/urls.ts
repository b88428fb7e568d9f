import { z } from "@hono/zod-openapi";
import { AllowFrom } from "@kilnbox/api-schema/access";
import { Time } from "@kilnbox/api-schema/common";
import { findSandbox } from "@kilnbox/core/locate";
import type { SessionServices } from "@kilnbox/core/session/session";
import { ServiceError } from "@kilnbox/errors";
import { DEFAULTS, derivedId, LIMITS, newId } from "@kilnbox/model";
import { E2B_URL_ID } from "../../auth/e2b-tokens.ts";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";
import { createControlUrl, type UrlServices } from "../signed-urls.ts";

export const UrlRequest = z.strictObject({
  ttlMs: z.int().min(1000).max(LIMITS.maxUrlTtlMs).default(DEFAULTS.urlTtlMs),
  allowFrom: AllowFrom.optional(),
});
export const SignedUrl = z.object({ id: z.string(), url: z.string(), expiresAt: Time }).meta({ id: "SignedUrl" });
const GrantView = z.object({ sandboxId: z.string(), expiresAt: Time });

export function urlRoutes(
  routes: Routes,
  services: SessionServices & UrlServices & Pick<Services, "e2bTokens" | "tcpAddresses">,
): void {
  const { signedUrls } = services;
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
    (caller, { param, body, http }) =>
      createControlUrl(services, http.env.incoming, { services, caller, sandboxId: param("id") }, body),
  );

  routes.tenant(
    {
      id: "revokeUrl",
      method: "delete",
      path: `${sandbox}/urls/{urlId}`,
      summary: "Revoke a signed URL, an SSH token or a TCP address, or with the id `e2b` the sandbox's E2B tokens",
      description: "The `controlUrl` that comes with a new sandbox has the id `first`.",
      status: 204,
    },
    async (caller, { param }) => {
      const { spec } = await findSandbox(services, caller, param("id"));
      if (param("urlId") === E2B_URL_ID) return services.e2bTokens.revoke(spec.orgId, spec.id);
      if (!/^(first|u([0-9a-f]{19}){1,2})$/.test(param("urlId")))
        throw new ServiceError("not_found", "That isn't a signed URL's id. Use the id that came with the URL.");
      await services.tcpAddresses.revoke(spec.id, param("urlId"));
      await signedUrls.revoke(spec.orgId, spec.id, param("urlId"));
    },
  );

  routes.signed(
    "control",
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
    ({ idempotencyKey }) => signedUrls.rotate(idempotencyKey ? derivedId("k", idempotencyKey) : newId("k")),
  );
}
