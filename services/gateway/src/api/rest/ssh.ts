import { once } from "node:events";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { z } from "@hono/zod-openapi";
import { AllowFrom } from "@kilnbox/api-schema/access";
import { Instant, Name, PageQuery, page, pageFrom, Time } from "@kilnbox/api-schema/common";
import { requireReachable, type SessionServices } from "@kilnbox/core/session/session";
import { ServiceError } from "@kilnbox/errors";
import { createWebSocketStream } from "ws";
import type { Routes } from "../../http/routes.ts";
import { acceptWebSocket, requireUpgrade } from "../../http/upgrade.ts";
import type { Services } from "../services.ts";
import { createSshToken, sshAddress, type UrlServices } from "../signed-urls.ts";
import { UrlRequest } from "./urls.ts";

const MAX_KEY_LENGTH = 16_384;
/** Through the WebSocket, any other name is a user in the sandbox. */
const USUAL_USER = "kilnbox";

const HostKey = z.string().meta({ description: "As in a known_hosts file, after the host's name." });
const SshServer = z
  .object({ host: z.string().nullable(), port: z.int().nullable(), hostKey: HostKey })
  .meta({ id: "SshServer", description: "The host and the port are null if SSH is served by WebSocket alone." });
const SshAccess = z
  .object({
    id: z.string(),
    host: z.string(),
    port: z.int(),
    user: z.string().meta({ description: "A signed token. It needs no key or password, so keep it secret." }),
    hostKey: HostKey,
    command: z.string(),
    expiresAt: Time,
  })
  .meta({ id: "SshAccess" });
const AddSshKey = z.strictObject({
  name: Name.default("key"),
  publicKey: z.string().max(MAX_KEY_LENGTH).meta({ description: "What a `.pub` file has in it." }),
  allowFrom: AllowFrom.optional(),
  expiresAt: Instant.optional().meta({ description: "Unless given, when the API key that adds it does." }),
});
const SshKey = z
  .object({
    id: z.string(),
    orgId: z.string(),
    name: z.string(),
    fingerprint: z.string(),
    publicKey: z.string(),
    allowFrom: z.array(z.string()).nullable(),
    expiresAt: Time.nullable(),
    createdAt: Time,
  })
  .meta({ id: "SshKey" });

export function sshRoutes(
  routes: Routes,
  services: SessionServices & UrlServices & Pick<Services, "ssh" | "sshKeys" | "settings">,
): void {
  routes.tenant(
    {
      id: "getSshServer",
      scope: "any",
      method: "get",
      path: "/v1/ssh",
      summary: "Read where SSH is served, and its host key",
      description: "Every gateway has the same host key, and it lasts through restarts.",
      status: 200,
      answer: SshServer,
    },
    async (_caller, { http }) => ({
      ...(sshAddress(services, http.env.incoming) ?? { host: null, port: null }),
      hostKey: (await services.ssh()).publicKey,
    }),
  );

  routes.tenant(
    {
      id: "createSshToken",
      method: "post",
      path: "/v1/sandboxes/{id}/ssh",
      summary: "Sign a user name that opens SSH to this sandbox",
      body: UrlRequest,
      idempotent: true,
      status: 201,
      answer: SshAccess,
    },
    async (caller, { param, body, http }) => ({
      ...(await createSshToken(services, http.env.incoming, { services, caller, sandboxId: param("id") }, body)),
      hostKey: (await services.ssh()).publicKey,
    }),
  );

  routes.inside(
    {
      id: "sshSocket",
      method: "get",
      path: "/ssh/socket",
      summary: "SSH by WebSocket, already signed in",
      status: 101,
    },
    async (session, { call, http }) => {
      await requireReachable(session);
      requireUpgrade(http);
      const server = await services.ssh();
      const socket = acceptWebSocket(http);
      if (!socket || !call.actor) return RESPONSE_ALREADY_SENT;
      const actor = { ...call.actor, orgId: session.caller.org.id, sandboxId: session.sandboxId };
      const stream = createWebSocketStream(socket).on("error", () => {});
      server.accept(stream, call.address, (name) => ({ actor, user: name === USUAL_USER ? undefined : name }));
      // Awaited, so that the end of the key or the control URL still cuts it.
      await once(socket, "close").catch(() => {});
      stream.destroy();
      return RESPONSE_ALREADY_SENT;
    },
  );

  const [scope, path] = ["keys:write", "/v1/ssh-keys"] as const;

  routes.tenant(
    {
      id: "addSshKey",
      scope,
      method: "post",
      path,
      summary: "Let a public key's holder into all the organization's sandboxes",
      body: AddSshKey,
      idempotent: true,
      status: 201,
      answer: SshKey,
    },
    (caller, { body }) => services.sshKeys.add(caller, body),
  );

  routes.tenant(
    {
      id: "listSshKeys",
      scope,
      method: "get",
      path,
      summary: "List SSH keys",
      query: z.strictObject(PageQuery),
      status: 200,
      answer: page(SshKey),
    },
    async ({ org }, { query: { cursor = "", limit } }) =>
      pageFrom(await services.sshKeys.records.list(org.id, cursor, limit + 1), limit, ({ id }) => id),
  );

  routes.tenant(
    {
      id: "deleteSshKey",
      scope,
      method: "delete",
      path: `${path}/{keyId}`,
      summary: "Delete an SSH key, and cut its connections",
      status: 204,
    },
    async ({ org }, { param }) => {
      if (await services.sshKeys.records.delete(org.id, param("keyId"))) return;
      throw new ServiceError(
        "not_found",
        "The organization has no SSH key with that id. List them to see which there are.",
      );
    },
  );
}
