import { once } from "node:events";
import { lstat, mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { createServer, isIPv6 } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf } from "@kilnbox/errors";
import { natsConfig, newJoinToken } from "@kilnbox/fleet";
import { DAY_MS } from "@kilnbox/model";
import type { Assets } from "@kilnbox/node-agent/host";
import { controllerArguments } from "../controller-flags.ts";
import { gatewayArguments } from "../gateway-flags.ts";
import { SELF, SELF_IN_HUGE_PAGES, SELF_IN_LITTLE_MEMORY } from "../installation.ts";
import { meterVariables } from "../meter-flags.ts";
import { nodeArguments } from "../node-flags.ts";
import { oidcVariables } from "../oidc-flags.ts";
import type { ChildSpec } from "./child.ts";
import type { Config, LocalCluster } from "./local-cluster.ts";

const DEFAULT_PORT = 7410;
const DEFAULT_SSH_PORT = 7422;
const LOOPBACK = "127.0.0.1";
const LAUNCHERS: Record<string, string[]> = {
  gateway: SELF_IN_HUGE_PAGES,
  node: SELF_IN_HUGE_PAGES,
  worker: SELF_IN_LITTLE_MEMORY,
};

/** The first of these that can be listened on. 0 stands for any. */
async function freePort(host: string, choices: number[]): Promise<number> {
  const [port = 0, ...others] = choices;
  const server = createServer();
  try {
    await once(server.listen(port, host), "listening");
    const address = server.address();
    return typeof address === "object" && address ? address.port : port;
  } catch (error) {
    if (others.length > 0) return await freePort(host, others);
    throw new Error(`The API can't listen there (${messageOf(error)}). Choose another --port or --listen.`);
  } finally {
    await new Promise((closed) => server.close(closed));
  }
}

/** Images and templates are the same for every cluster on the host, so their part of the store is in the cache, and is packed once. */
async function ownStore(cluster: LocalCluster, assets: Assets): Promise<string> {
  const [link, shared] = [cluster.path("store/assets-1"), join(assets.dirs.cacheDir, "stored")];
  await Promise.all([cluster.path("store"), shared].map((dir) => mkdir(dir, { recursive: true, mode: 0o700 })));
  // One that was restored from a backup is a real folder.
  if (!(await lstat(link).catch(() => undefined))?.isDirectory()) {
    await rm(link, { force: true });
    await symlink(shared, link);
  }
  return pathToFileURL(cluster.path("store")).href;
}

/** The services of a local cluster, which are those of a fleet, all on loopback but the gateway. */
export async function planServices(
  cluster: LocalCluster,
  config: Config,
  assets: Assets,
): Promise<{ urls: { url: string; publicUrl: string }; port: number; children: ChildSpec[]; worker: ChildSpec }> {
  const { flags, secrets } = config;
  const port = await freePort(flags.listen, flags.port === undefined ? [config.port ?? DEFAULT_PORT, 0] : [flags.port]);
  const anyPort = (): Promise<number> => freePort(LOOPBACK, [0]);
  const [redisPort, natsPort, plainPort] = await Promise.all([anyPort(), anyPort(), anyPort()]);
  const sshPort = await freePort(LOOPBACK, port === DEFAULT_PORT ? [DEFAULT_SSH_PORT, 0] : [0]);

  const [redisConf, natsConf] = [cluster.path("run/redis.conf"), cluster.path("run/nats.conf")];
  // Redis saves nothing, since the controller rebuilds it from the nodes.
  const redisLines = [
    `bind ${LOOPBACK}`,
    `port ${redisPort}`,
    `requirepass ${secrets.redisPassword}`,
    'save ""',
    "locale-collate C",
  ];
  await writeFile(redisConf, `${redisLines.join("\n")}\n`, { mode: 0o600 });
  const natsLines = [`listen: "${LOOPBACK}:${natsPort}"`, await natsConfig(secrets.secretKey)];
  await writeFile(natsConf, `${natsLines.join("\n")}\n`, { mode: 0o600 });

  // Each service gets only its own secrets, and none of the variables that stood for `up`'s flags.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !name.startsWith("KILNBOX_") || name === "KILNBOX_LOG_LEVEL",
  );
  const child = (name: string, argv: string[], env: NodeJS.ProcessEnv = {}): ChildSpec => ({
    name,
    argv,
    env: { ...Object.fromEntries(inherited), KILNBOX_SERVICE: name, ...env },
    logFile: cluster.path("logs", `${name}.log`),
    pidFile: cluster.path("run", `${name}.pid`),
  });
  const store = { KILNBOX_STORE: flags.store ?? (await ownStore(cluster, assets)) };
  const fleet = {
    KILNBOX_REDIS_URL: `redis://:${secrets.redisPassword}@${LOOPBACK}:${redisPort}`,
    KILNBOX_NATS_URL: `nats://${LOOPBACK}:${natsPort}`,
    KILNBOX_DATABASE_URL: flags.databaseUrl ?? `sqlite:${cluster.path("database/kilnbox.db")}`,
    KILNBOX_SECRET_KEY: secrets.secretKey,
  };
  const keys = { KILNBOX_ADMIN_KEY: secrets.adminKey, KILNBOX_BOOTSTRAP_KEY: secrets.apiKey };
  const serve = (name: string, place: number): string[] => [
    ...(LAUNCHERS[name] ?? SELF),
    "serve",
    name,
    ...(flags.metricsPort ? [`--metrics-port=${flags.metricsPort + place}`] : []),
  ];
  const outbound = [
    ...(flags.allowPrivate ?? []).map((range) => `--allow-private=${range}`),
    ...(flags.nameserver ?? []).map((address) => `--nameserver=${address}`),
  ];
  const host = { "0.0.0.0": LOOPBACK, "::": "::1" }[flags.listen] ?? flags.listen;
  const secure = flags.tls || flags.tlsCert !== undefined;
  const own = `${secure ? "https" : "http"}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const publicUrl = (secure && flags.publicUrl) || own;
  const names = [
    "localhost",
    LOOPBACK,
    "::1",
    host,
    new URL(publicUrl).hostname.replace(/[[\]]/g, ""),
    `*.${flags.previewDomain}`,
  ];
  const local = flags.tls && (await (await import("./local-ca.ts")).issueLocally(cluster, names));
  const gateway = [
    `--listen=${flags.listen}`,
    `--port=${port}`,
    "--worker=separate",
    ...gatewayArguments({ ...flags, ...local, ...(secure && { publicUrl }) }),
    ...(flags.sshPort ? [] : [`--ssh-listen=${LOOPBACK}`, `--ssh-port=${sshPort}`]),
    ...(secure ? [`--plain-port=${plainPort}`] : []),
  ];
  const url = secure ? `http://${LOOPBACK}:${plainPort}` : own;
  // A new token each time, so that the nodes join again and learn this run's ports.
  const joinVariables = {
    KILNBOX_JOIN_URL: url,
    KILNBOX_JOIN_TOKEN: newJoinToken(secrets.secretKey, Date.now() + DAY_MS),
  };
  const node = (number: number): ChildSpec =>
    child(
      `node-${number}`,
      [
        ...serve("node", 2 + number),
        `--data-dir=${cluster.path("nodes", String(number))}`,
        ...nodeArguments(flags),
        ...(flags.multiTenant ? [] : ["--org=default"]),
      ],
      { ...joinVariables, KILNBOX_CACHE_DIR: assets.dirs.cacheDir },
    );

  return {
    urls: { url, publicUrl },
    port,
    children: [
      child("redis", assets.tool("redis-server", redisConf)),
      child(
        "nats",
        assets.tool("nats-server", "--config", natsConf, "--jetstream", "--store_dir", cluster.path("nats")),
      ),
      child("gateway", [...serve("gateway", 0), ...gateway], { ...fleet, ...store, ...keys, ...oidcVariables(flags) }),
      child("controller", [...serve("controller", 1), ...controllerArguments(flags)], { ...fleet, ...store }),
      child("meter", [...serve("meter", 2), ...outbound], {
        ...fleet,
        ...meterVariables(flags),
      }),
      ...Array.from({ length: flags.nodes }, (_, index) => node(index + 1)),
    ],
    worker: child("worker", serve("worker", 3 + flags.nodes), { ...fleet, ...store }),
  };
}
