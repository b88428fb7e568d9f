import type { RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Keys, openDatabase, SecretStore, UrlRecords } from "@kilnbox/database";
import { Directory } from "@kilnbox/directory";
import { ledgerIn, webhookSecret } from "@kilnbox/ledger";
import { type AuditBatch, derivedId } from "@kilnbox/model";
import type { Logger } from "@kilnbox/telemetry";
import { Bus, type BusOptions, NodeClients } from "@kilnbox/transport";
import { createApp } from "./app.ts";
import { type OriginSettings, Origins } from "./http/origins.ts";
import { serveHttp, serveHttps, type TlsFiles } from "./http/servers.ts";
import { Previews } from "./preview/previews.ts";
import type { Services } from "./services.ts";
import { SignedUrls } from "./signed-urls.ts";
import { Accounts } from "./tenants/accounts.ts";
import { AuditTrail } from "./tenants/audit-trail.ts";
import { Authenticator } from "./tenants/authenticator.ts";
import { secretsForNode } from "./use-cases/secrets.ts";

export interface GatewayConfig extends OriginSettings {
  listen: { host: string; port: number };
  /** With this, `listen` serves HTTPS. */
  tls: TlsFiles | undefined;
  /** Also serve plain HTTP, on loopback. */
  plainPort: number | undefined;
  redisUrl: string;
  bus: BusOptions;
  databaseUrl: string;
  nodeToken: string;
  adminKey: string;
  /** What organizations' secrets are encrypted under. */
  secretKey: string;
  /** Who issues the invoices, in a FOCUS export. */
  operatorName: string;
  /** If given, there is an organization `default`, and this is a key of it. */
  bootstrapKey: string | undefined;
}

export async function startGateway(config: GatewayConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const db = await openDatabase(config.databaseUrl);
  const directory = new Directory(config.redisUrl, log);
  const [accounts, keys, ledger] = [new Accounts(db, directory), new Keys(db), ledgerIn(db)];
  if (config.bootstrapKey) {
    await accounts.organizations.add({ id: "default", name: "default", currency: "USD" });
    const id = derivedId("k", config.bootstrapKey);
    await keys.add({ id, orgId: "default", name: "bootstrap", scopes: null, expiresAt: null }, config.bootstrapKey);
  }
  // Only secrets need NATS, so all else is served while it is away.
  let bus: Bus | undefined;
  const toMeter = async (batch: AuditBatch): Promise<void> => {
    if (!bus?.connected) throw new Error("NATS is away");
    await bus.ledger.sendAudit(batch);
  };
  const services: Services = {
    accounts,
    keys,
    ledger,
    directory,
    authenticator: new Authenticator(keys, config.adminKey),
    audit: new AuditTrail(ledger.audit, toMeter, log),
    operatorName: config.operatorName,
    webhookSecret: (id) => webhookSecret(config.secretKey, id),
    nodes: new NodeClients(config.nodeToken),
    origins: new Origins(config),
    secrets: new SecretStore(db, config.secretKey),
    signedUrls: await SignedUrls.open(new UrlRecords(db), log),
    log,
  };
  Bus.connect(config.bus, log).then(
    (connected) => {
      bus = connected;
      bus.answerSecrets((nodeId, sandbox) => secretsForNode(services, nodeId, sandbox));
    },
    (err: unknown) => log.error({ err }, "NATS refused the gateway, so sandboxes get no secrets"),
  );

  const api = getRequestListener(createApp(services).fetch);
  const previews = new Previews(services);
  const listener: RequestListener = (request, response) =>
    void (previews.take(request, response) || api(request, response));
  const { listen, tls, plainPort } = config;
  const servers = [await (tls ? serveHttps(listen, tls, listener, log) : serveHttp(listen, listener))];
  if (plainPort !== undefined) servers.push(await serveHttp({ host: "127.0.0.1", port: plainPort }, listener));
  log.info({ ...listen, tls: tls !== undefined }, "gateway started");

  return {
    async close() {
      for (const each of [...servers, previews, services.signedUrls, services.authenticator, services.nodes, directory])
        each.close();
      await services.audit.close();
      await bus?.close();
      await db.destroy();
    },
  };
}
