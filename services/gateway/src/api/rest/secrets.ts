import { z } from "@hono/zod-openapi";
import { Name, page, Time } from "@kilnbox/api-schema/common";
import { Rule } from "@kilnbox/api-schema/settings";
import { createSecret, findSecret, putSecret } from "@kilnbox/core/secrets";
import { LIMITS } from "@kilnbox/model";
import { parse } from "../../http/input.ts";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

const FRAMING = /^(host|content-length|transfer-encoding|connection|upgrade|te|trailer|expect|keep-alive)$/i;

const Settings = z.strictObject({
  value: z
    .string()
    .max(LIMITS.maxSecretBytes)
    .regex(/^[!-~]([ -~]*[!-~])?$/, "It must be printable ASCII, with no line end and no space around it")
    .meta({ description: "The header's whole value, such as `Bearer sk-…`. It is never shown again." }),
  hosts: z.array(Rule).min(1).max(LIMITS.maxSecretHosts),
  header: z
    .string()
    .regex(/^[A-Za-z][\w-]{0,63}$/, "Give a header's name, such as X-Api-Key")
    .refine((name) => !FRAMING.test(name), "That header is part of HTTP's own working")
    .default("Authorization"),
});
const Secret = z
  .object({ name: z.string(), hosts: z.array(z.string()), header: z.string(), updatedAt: Time })
  .meta({ id: "Secret" });

export function secretRoutes(routes: Routes, services: Pick<Services, "secrets">): void {
  const [all, one] = ["/v1/secrets", "/v1/secrets/{name}"];

  routes.tenant(
    {
      id: "createSecret",
      scope: "secrets:write",
      method: "post",
      path: all,
      summary: "Store a new secret",
      body: Settings.extend({ name: Name }),
      idempotent: true,
      status: 201,
      answer: Secret,
    },
    (caller, { body, call }) => {
      call.target = body.name;
      return createSecret(services, caller, body);
    },
  );

  routes.tenant(
    {
      id: "putSecret",
      scope: "secrets:write",
      method: "put",
      path: one,
      summary: "Store or replace a secret",
      description: "Running sandboxes have the new value within a second.",
      body: Settings,
      status: 200,
      answer: Secret,
    },
    (caller, { param, body }) =>
      putSecret(services, caller, { ...body, name: parse(Name, param("name"), "parameter") }, { replace: true }),
  );

  routes.tenant(
    {
      id: "listSecrets",
      scope: "sandboxes:read",
      method: "get",
      path: all,
      summary: "List secrets, without their values",
      status: 200,
      answer: page(Secret),
    },
    async ({ org }) => ({
      items: await services.secrets.list(org.id),
      nextCursor: null,
    }),
  );

  routes.tenant(
    {
      id: "getSecret",
      scope: "sandboxes:read",
      method: "get",
      path: one,
      summary: "Read a secret, without its value",
      status: 200,
      answer: Secret,
    },
    (caller, { param }) => findSecret(services, caller, param("name")),
  );

  routes.tenant(
    {
      id: "deleteSecret",
      scope: "secrets:write",
      method: "delete",
      path: one,
      summary: "Delete a secret",
      description: "Running sandboxes lose it within a second.",
      status: 204,
    },
    ({ org }, { param }) => services.secrets.delete(org.id, param("name")),
  );
}
