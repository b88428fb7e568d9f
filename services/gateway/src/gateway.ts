import type { RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Keys, SecretStore, UrlRecords } from "@kilnbox/database";
import { answerCatalogue, type FleetConfig, openFleet } from "@kilnbox/fleet";
import { type AuditBatch, derivedId } from "@kilnbox/model";
import { openStore } from "@kilnbox/object-store";
import type { Logger } from "@kilnbox/telemetry";
import type { Bus } from "@kilnbox/transport";
import { createApp } from "./app.ts";
import { type OriginSettings, Origins } from "./http/origins.ts";
import { OwnApi } from "./http/own-api.ts";
import { serveHttp, serveHttps, type TlsFiles } from "./http/servers.ts";
import { Previews } from "./preview/previews.ts";
import type { Services, Settings } from "./services.ts";
import { SignedUrls } from "./signed-urls.ts";
import { Accounts } from "./tenants/accounts.ts";
import { AuditTrail } from "./tenants/audit-trail.ts";
import { Authenticator } from "./tenants/authenticator.ts";
import { RecentEntries } from "./use-cases/recent.ts";
import { secretsForNode } from "./use-cases/secrets.ts";

export interface GatewayConfig extends FleetConfig, OriginSettings, Settings {
  listen: { host: string; port: number };
  /** With this, `listen` serves HTTPS. */
  tls: TlsFiles | undefined;
  /** Also serve plain HTTP, on loopback. */
  plainPort: number | undefined;
  adminKey: string;
  /** If given, there is an organization `default`, and this is a key of it. */
  bootstrapKey: string | undefined;
}

export async function startGateway(config: GatewayConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const store = openStore(config.storeUrl);
  const fleet = await openFleet(config, log);
  const { db, directory, ledger } = fleet;
  const [accounts, keys] = [new Accounts(db, directory), new Keys(db)];
  if (config.bootstrapKey) {
    await accounts.organizations.add({ id: "default", name: "default", currency: "USD" });
    const id = derivedId("k", config.bootstrapKey);
    await keys.add({ id, orgId: "default", name: "bootstrap", scopes: null, expiresAt: null }, config.bootstrapKey);
  }
  // No request needs NATS of the gateway, so they are served while it is away.
  let bus: Bus | undefined;
  const toMeter = async (batch: AuditBatch): Promise<void> => {
    if (!bus?.connected) throw new Error("NATS is away");
    await bus.ledger.sendAudit(batch);
  };
  const services: Services = {
    ...fleet,
    settings: config,
    accounts,
    keys,
    authenticator: new Authenticator(keys, config.adminKey),
    audit: new AuditTrail(ledger.audit, toMeter, log),
    origins: new Origins(config),
    secrets: new SecretStore(db, config.secretKey),
    store,
    ownApi: new OwnApi(() => api),
    recent: new RecentEntries(),
    signedUrls: await SignedUrls.open(new UrlRecords(db), log),
  };
  fleet.connectBus().then(
    (connected) => {
      bus = connected;
      answerCatalogue(fleet, bus);
      bus.answer("secrets", async (nodeId, { sandbox }) => {
        const secrets =
          sandbox &&
          (await secretsForNode(services, nodeId, sandbox).catch((err: unknown) =>
            log.error({ err }, "secrets could not be read"),
          ));
        return { secrets: secrets ?? [], failed: !secrets };
      });
    },
    (err: unknown) => log.error({ err }, "NATS refused the gateway, so sandboxes get no secrets"),
  );

  const api: RequestListener = getRequestListener(createApp(services).fetch);
  const previews = new Previews(services);
  const listener: RequestListener = (request, response) =>
    void (previews.take(request, response) || api(request, response));
  const { listen, tls, plainPort } = config;
  const servers = [await (tls ? serveHttps(listen, tls, listener, log) : serveHttp(listen, listener))];
  if (plainPort !== undefined) servers.push(await serveHttp({ host: "127.0.0.1", port: plainPort }, listener));
  log.info({ ...listen, tls: tls !== undefined }, "gateway started");

  return {
    async close() {
      for (const each of [...servers, previews, services.ownApi, services.signedUrls, services.authenticator])
        each.close();
      await services.audit.close();
      await bus?.close();
      await fleet.close();
    },
  };
}
