import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer, isIPv6 } from "node:net";
import { messageOf } from "@kilnbox/errors";
import type { Assets } from "@kilnbox/node-agent/host";
import { gatewayArguments } from "../gateway-flags.ts";
import { SELF } from "../installation.ts";
import { meterVariables } from "../meter-flags.ts";
import { nodeArguments } from "../node-flags.ts";
import type { ChildSpec } from "./child.ts";
import type { Config, LocalCluster } from "./local-cluster.ts";

const DEFAULT_PORT = 7410;
const LOOPBACK = "127.0.0.1";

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

/** The services of a local cluster, which are those of a fleet, all on loopback but the gateway. */
export async function planServices(
  cluster: LocalCluster,
  config: Config,
  assets: Assets,
): Promise<{ urls: { url: string; publicUrl: string }; port: number; children: ChildSpec[] }> {
  const { flags, secrets } = config;
  const port = await freePort(flags.listen, flags.port === undefined ? [config.port ?? DEFAULT_PORT, 0] : [flags.port]);
  const anyPort = (): Promise<number> => freePort(LOOPBACK, [0]);
  const [redisPort, natsPort, plainPort] = await Promise.all([anyPort(), anyPort(), anyPort()]);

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
  const natsLines = [
    `listen: "${LOOPBACK}:${natsPort}"`,
    `authorization { token: "${secrets.natsToken}" }`,
    "max_payload: 8MB",
  ];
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
  const token = { KILNBOX_NODE_TOKEN: secrets.nodeToken };
  const redis = { KILNBOX_REDIS_URL: `redis://:${secrets.redisPassword}@${LOOPBACK}:${redisPort}` };
  const nats = { KILNBOX_NATS_URL: `nats://${LOOPBACK}:${natsPort}`, KILNBOX_NATS_TOKEN: secrets.natsToken };
  const sql = {
    KILNBOX_DATABASE_URL: flags.databaseUrl ?? `sqlite:${cluster.path("database/kilnbox.db")}`,
    KILNBOX_SECRET_KEY: secrets.secretKey,
  };
  const keys = { KILNBOX_ADMIN_KEY: secrets.adminKey, KILNBOX_BOOTSTRAP_KEY: secrets.apiKey };
  const serve = (name: string, place: number): string[] => [
    ...SELF,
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
    ...gatewayArguments({ ...flags, ...local, ...(secure && { publicUrl }) }),
    ...(secure ? [`--plain-port=${plainPort}`] : []),
  ];
  const node = (number: number): ChildSpec =>
    child(
      `node-${number}`,
      [
        ...serve("node", 2 + number),
        `--data-dir=${cluster.path("nodes", String(number))}`,
        ...nodeArguments(flags),
        ...(flags.multiTenant ? [] : ["--org=default"]),
      ],
      { ...token, ...nats, KILNBOX_CACHE_DIR: assets.dirs.cacheDir },
    );

  return {
    urls: { url: secure ? `http://${LOOPBACK}:${plainPort}` : own, publicUrl },
    port,
    children: [
      child("redis", assets.tool("redis-server", redisConf)),
      child(
        "nats",
        assets.tool("nats-server", "--config", natsConf, "--jetstream", "--store_dir", cluster.path("nats")),
      ),
      child("gateway", [...serve("gateway", 0), ...gateway], { ...token, ...redis, ...nats, ...sql, ...keys }),
      child("controller", serve("controller", 1), { ...token, ...redis, ...nats }),
      child("meter", [...serve("meter", 2), ...outbound], {
        ...token,
        ...redis,
        ...nats,
        ...sql,
        ...meterVariables(flags),
      }),
      ...Array.from({ length: flags.nodes }, (_, index) => node(index + 1)),
    ],
  };
}
