import type { RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Accounts } from "@kilnbox/core/accounts";
import { BufferLimits } from "@kilnbox/core/buffer-limits";
import { CreateQueues } from "@kilnbox/core/create-queues";
import { RecentEntries } from "@kilnbox/core/recent";
import { secretsForNode } from "@kilnbox/core/secrets";
import {
  BOOTSTRAP_KEY,
  ConsoleSessions,
  E2bTokenVersions,
  Keys,
  SecretStore,
  SshKeys,
  TcpAddresses,
  UrlRecords,
} from "@kilnbox/database";
import { answerCatalogue, BuildQueue, type Fleet, type FleetConfig, openFleet } from "@kilnbox/fleet";
import { type AuditBatch, derivedId, HOUR_MS } from "@kilnbox/model";
import { openStore } from "@kilnbox/object-store";
import { type Logger, repeat } from "@kilnbox/telemetry";
import type { Bus } from "@kilnbox/transport";
import pMemoize from "p-memoize";
import { addOidc } from "./api/console/oidc.ts";
import { addConsolePages } from "./api/console/pages.ts";
import { Previews } from "./api/preview/previews.ts";
import type { Services, Settings } from "./api/services.ts";
import { loadHostKey } from "./api/ssh/host-key.ts";
import { SshServer } from "./api/ssh/server.ts";
import { TcpForwarder } from "./api/tcp/forwarder.ts";
import { Listeners } from "./api/tcp/listeners.ts";
import { createApp } from "./app.ts";
import { AuditTrail } from "./auth/audit-trail.ts";
import { Authenticator } from "./auth/authenticator.ts";
import { Authorizer } from "./auth/authorizer.ts";
import { E2bTokens } from "./auth/e2b-tokens.ts";
import { expireRevocations } from "./auth/expiry.ts";
import { KeylessLimits } from "./auth/keyless-limits.ts";
import { SignedUrls } from "./auth/signed-urls.ts";
import { SshKeyring } from "./auth/ssh-keys.ts";
import { type OriginSettings, Origins } from "./http/origins.ts";
import { serveHttp, serveHttps, type TlsFiles } from "./http/servers.ts";

export interface GatewayConfig extends FleetConfig, OriginSettings, Settings {
  listen: { host: string; port: number };
  /** With this, `listen` serves HTTPS. */
  tls: TlsFiles | undefined;
  /** Also serve plain HTTP, on loopback. */
  plainPort: number | undefined;
  /** The trusted proxies start each connection to an SSH or raw TCP port with a PROXY header. */
  proxyProtocol?: boolean | undefined;
  adminKey: string;
  /** These work too, while one admin key replaces another. */
  otherAdminKeys?: string[];
  /** If given, there is an organization `default`, and this is a key of it. */
  bootstrapKey: string | undefined;
}

export async function openServices(
  fleet: Fleet,
  config: GatewayConfig,
  toMeter: (batch: AuditBatch) => Promise<void>,
  announceBuild: (buildId: string) => void,
): Promise<Services> {
  const { db, directory, ledger, log } = fleet;
  const [accounts, keys, origins] = [new Accounts(db, directory), new Keys(db), new Origins(config)];
  if (config.bootstrapKey) {
    // Looked for first, since a full disk refuses even an insert that would change nothing.
    if (!(await accounts.organizations.get(BOOTSTRAP_KEY.orgId)))
      await accounts.organizations.add({ id: BOOTSTRAP_KEY.orgId, name: "default", currency: "USD" });
    const key = { ...BOOTSTRAP_KEY, id: derivedId("k", config.bootstrapKey), scopes: null, expiresAt: null };
    // The gateway must start however many keys the organization has.
    await keys.add(key, config.bootstrapKey, Number.POSITIVE_INFINITY);
  }
  const services = {
    ...fleet,
    settings: config,
    accounts,
    keys,
    announceBuild,
    authenticator: new Authenticator(
      keys,
      [config.adminKey, ...(config.otherAdminKeys ?? [])],
      accounts.requireActive,
      new ConsoleSessions(db),
    ),
    audit: new AuditTrail(ledger.audit, directory, toMeter, log),
    origins,
    keyless: new KeylessLimits(),
    buffers: new BufferLimits(),
    createQueues: new CreateQueues(fleet.directory),
    secrets: new SecretStore(db, fleet.sealer),
    store: openStore(config.storeUrl),
    recent: new RecentEntries(),
    signedUrls: await SignedUrls.open(new UrlRecords(db), accounts.requireActive, log),
    e2bTokens: new E2bTokens(new E2bTokenVersions(db), config.secretKey, accounts.requireActive),
    sshKeys: new SshKeyring(new SshKeys(db), accounts.requireActive),
    tcpAddresses: new TcpAddresses(db),
  };
  const ssh = pMemoize(async () => new SshServer(services, await loadHostKey(db, fleet.sealer)));
  return { ...services, ssh, authorizer: new Authorizer(services) };
}

async function serveTcp(services: Services, config: GatewayConfig): Promise<Listeners> {
  const [{ sshPort, sshListen, tcpPorts }, { host }] = [config, config.listen];
  const listeners = new Listeners(config.proxyProtocol ? config.trustedProxies : []);
  if (sshPort)
    await listeners.add({ host: sshListen ?? host, port: sshPort, flag: "--ssh-port" }, async (socket, client) => {
      const server = await services.ssh();
      if (!socket.destroyed) server.accept(socket, client);
    });
  const forwarder = new TcpForwarder(services);
  for (let port = tcpPorts?.first ?? 0; tcpPorts && port <= tcpPorts.last; port++)
    await listeners.add({ host, port, flag: "--tcp-ports" }, (socket, client) => forwarder.carry(socket, port, client));
  return listeners;
}

/** Serves the API and previews, until it is closed along with the services. */
export async function serveGateway(services: Services, config: GatewayConfig): Promise<{ close(): Promise<void> }> {
  const app = createApp(services);
  addOidc(app, services);
  addConsolePages(app, services);
  const api: RequestListener = getRequestListener(app.fetch);
  const previews = new Previews(services);
  const listener: RequestListener = (request, response) =>
    void (previews.take(request, response) || api(request, response));
  const [{ listen, tls, plainPort }, { log }] = [config, services];
  const servers: { close(): void }[] = [
    await serveTcp(services, config),
    await (tls ? serveHttps(listen, tls, listener, log) : serveHttp(listen, listener)),
  ];
  if (plainPort !== undefined) servers.push(await serveHttp({ host: "127.0.0.1", port: plainPort }, listener));
  const stop = new AbortController();
  const expiry = repeat("expiry", HOUR_MS, { signal: stop.signal, log }, () => expireRevocations(services, Date.now()));
  log.info({ ...listen, tls: tls !== undefined }, "gateway started");

  return {
    async close() {
      stop.abort();
      for (const each of [...servers, previews, services.signedUrls, services.authenticator]) each.close();
      await Promise.all([services.audit.close(), expiry]);
    },
  };
}

/** Also gives its connections, which a worker in the same process shares. */
export async function startGateway(
  config: GatewayConfig,
  log: Logger,
): Promise<{ fleet: Fleet; close(): Promise<void> }> {
  const fleet = await openFleet(config, log);
  // No request needs NATS of the gateway, so they are served while it is away.
  let bus: Bus | undefined;
  async function toMeter(batch: AuditBatch): Promise<void> {
    if (!bus?.connected) throw new Error("NATS is away");
    await bus.ledger.sendAudit(batch);
  }
  function announceBuild(buildId: string): void {
    if (!bus?.connected) return;
    new BuildQueue(bus.connection, config.natsUrls.length)
      .add(buildId)
      .catch((err: unknown) => log.warn({ err, buildId }, "a build is left for a worker to find in SQL"));
  }
  const services = await openServices(fleet, config, toMeter, announceBuild);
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

  const serving = await serveGateway(services, config);
  return {
    fleet,
    async close() {
      await serving.close();
      await bus?.close();
      await fleet.close();
    },
  };
}
