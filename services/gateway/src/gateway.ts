import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Accounts, openDatabase, UrlRecords } from "@kilnbox/database";
import { Directory } from "@kilnbox/directory";
import { derivedId } from "@kilnbox/model";
import type { Logger } from "@kilnbox/telemetry";
import { NodeClients } from "@kilnbox/transport";
import { createApp } from "./app.ts";
import { ControlUrls } from "./control-urls.ts";
import { Authenticator } from "./http/authenticator.ts";
import { routeUpgrades } from "./http/upgrade.ts";

/** Longer than proxies and clients keep an idle connection, so that it is never we who close one that they are reusing. */
const KEEP_ALIVE_MS = 125_000;

export interface GatewayConfig {
  listen: { host: string; port: number };
  redisUrl: string;
  databaseUrl: string;
  nodeToken: string;
  adminKey: string;
  /** The start of signed URLs. By default it is the address that each request came to. */
  publicUrl: string | undefined;
  /** If given, there is an organization `default`, and this is a key of it. */
  bootstrapKey: string | undefined;
}

export async function startGateway(config: GatewayConfig, log: Logger): Promise<{ close(): Promise<void> }> {
  const db = await openDatabase(config.databaseUrl);
  const accounts = new Accounts(db);
  if (config.bootstrapKey) {
    await accounts.addOrganization({ id: "default", name: "default", maxSandboxes: null });
    await accounts.addKey(
      { id: derivedId("k", config.bootstrapKey), orgId: "default", name: "bootstrap" },
      config.bootstrapKey,
    );
  }
  const directory = new Directory(config.redisUrl, log);
  const nodes = new NodeClients(config.nodeToken);
  const controlUrls = await ControlUrls.open(new UrlRecords(db), log);
  const app = createApp({
    controlUrls,
    publicUrl: config.publicUrl,
    accounts,
    directory,
    nodes,
    log,
    authenticator: new Authenticator(accounts, config.adminKey),
  });

  // An upload may take as long as it needs. Headers may not, and TCP keep-alive finds peers that have vanished.
  const options = {
    requestTimeout: 0,
    headersTimeout: 60_000,
    keepAliveTimeout: KEEP_ALIVE_MS,
    keepAlive: true,
    keepAliveInitialDelay: 30_000,
  };
  const server = createServer(options, getRequestListener(app.fetch));
  routeUpgrades(server);
  await once(server.listen(config.listen.port, config.listen.host), "listening");
  log.info(config.listen, "gateway started");

  return {
    async close() {
      server.close();
      server.closeAllConnections();
      controlUrls.close();
      nodes.close();
      directory.close();
      await db.destroy();
    },
  };
}
