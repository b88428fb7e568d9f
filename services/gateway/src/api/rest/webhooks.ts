import { z } from "@hono/zod-openapi";
import { Instant, page, Time } from "@kilnbox/api-schema/common";
import { createWebhook } from "@kilnbox/core/webhooks";
import { derivedId, EventType, Id, LIMITS, newId } from "@kilnbox/model";
import type { Routes } from "../../http/routes.ts";
import type { Services } from "../services.ts";

const Url = z
  .url({ protocol: /^https?$/, error: "Give an http or https URL", abort: true })
  .max(2048)
  .transform((text) => new URL(text))
  .refine(
    ({ username, password }) => !username && !password,
    "It may have no user or password. Check each delivery's signature instead",
  )
  // Other private addresses may be among the operator's exceptions, which the meter knows.
  .refine(
    ({ hostname }) => !/^(\[.*|(127|0)\.[\d.]+|(.*\.)?localhost\.?)$/.test(hostname),
    "Webhooks go where a sandbox may: never to loopback, and by IPv4 alone",
  )
  .transform(({ href }) => href);

const CreateWebhook = z.strictObject({ url: Url, types: z.array(EventType).min(1).max(100).optional() });

const Webhook = z
  .object({
    id: z.string(),
    url: z.string(),
    types: z.array(z.string()).nullable().meta({ description: "Null is all of them." }),
    pending: z.int(),
    lastAttemptAt: Time.nullable(),
    lastError: z.string().nullable(),
    createdAt: Time,
  })
  .meta({ id: "Webhook" });

export function webhookRoutes(routes: Routes, services: Pick<Services, "ledger" | "settings">): void {
  const { webhooks } = services.ledger;
  const common = { scope: "webhooks:write", path: "/webhooks" } as const;

  routes.account(
    {
      ...common,
      id: "createWebhook",
      method: "post",
      summary: "Have lifecycle events posted to a URL",
      body: CreateWebhook,
      idempotent: true,
      status: 201,
      answer: Webhook.extend({ secret: z.string().meta({ description: "Shown only here." }) }),
    },
    (caller, { body: { url, types = null } }) => createWebhook(services, caller, { url, types }),
  );

  routes.account(
    {
      ...common,
      id: "listWebhooks",
      method: "get",
      summary: "List webhooks, and how their deliveries go",
      status: 200,
      answer: page(Webhook),
    },
    async ({ org }) => ({ items: await webhooks.list(org.id), nextCursor: null }),
  );

  routes.account(
    {
      ...common,
      id: "deleteWebhook",
      method: "delete",
      path: "/webhooks/{webhookId}",
      summary: "Delete a webhook, and what it is still owed",
      status: 204,
    },
    ({ org }, { param }) => webhooks.remove(org.id, param("webhookId")),
  );

  routes.account(
    {
      ...common,
      id: "testWebhook",
      method: "post",
      path: "/webhooks/{webhookId}/test",
      summary: "Have an event of the type webhook.test posted to it",
      body: z.strictObject({}),
      idempotent: true,
      status: 202,
      answer: z.object({ eventId: z.string() }),
    },
    async ({ org, idempotencyKey }, { param }) => {
      const eventId = idempotencyKey ? derivedId("e", org.id, param("webhookId"), idempotencyKey) : newId("e");
      await webhooks.test(org.id, param("webhookId"), eventId);
      return { eventId };
    },
  );

  routes.account(
    {
      ...common,
      id: "resendToWebhook",
      method: "post",
      path: "/webhooks/{webhookId}/resend",
      summary: "Have past events posted to it again",
      body: z
        .strictObject({
          from: Instant.optional(),
          to: Instant.optional(),
          eventIds: z.array(Id).min(1).max(LIMITS.maxPageSize).optional(),
        })
        .refine(({ from, eventIds }) => from !== undefined || eventIds, "Give from or eventIds"),
      status: 202,
      answer: z.object({ count: z.int() }),
    },
    async ({ org }, { param, body: { from: fromMs, to: toMs, eventIds } }) => ({
      count: await webhooks.resend(org.id, param("webhookId"), { fromMs, toMs, eventIds }),
    }),
  );
}
