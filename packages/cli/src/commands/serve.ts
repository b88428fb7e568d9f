import { getServers } from "node:dns";
import { isIP } from "node:net";
import type { GatewayConfig } from "@kilnbox/gateway";
import { VERSION } from "@kilnbox/model/limits";
import type { Logger } from "@kilnbox/telemetry";
import { type Command, InvalidArgumentError, type Option } from "commander";
import { dataDirOption, poolList, portNumber, wantsContainers, wholeNumber } from "../flags.ts";
import { type GatewayFlags, gatewayOptions, tlsFiles } from "../gateway-flags.ts";
import { type MeterFlags, meterOptions, stripeConfig } from "../meter-flags.ts";
import { DEFAULT_OVERCOMMIT, type NodeFlags, nodeOptions, outboundOptions, setting } from "../node-flags.ts";

interface Flags {
  logLevel: string;
  listen: string;
  port: number;
  redisUrl: string;
  natsUrl: string;
  natsToken: string;
  nodeToken: string;
  metricsListen: string;
  metricsPort?: number;
}

/** These have no parser, because commander would print a value that one refused. */
function checkSecrets({
  nodeToken,
  secretKey,
  adminKey,
  bootstrapKey,
}: {
  nodeToken: string;
  secretKey?: string;
  adminKey?: string;
  bootstrapKey?: string;
}): void {
  if ([nodeToken, secretKey].some((text) => text !== undefined && !/^[!-~]{32,}$/.test(text)))
    throw new Error(
      "The node token and the secret key must have 32 characters or more. Make one with `openssl rand -hex 24`.",
    );
  if ([adminKey, bootstrapKey].some((key) => key !== undefined && !/^kb_[0-9a-f]{32,128}$/.test(key))) {
    throw new Error("A key is kb_ and 32 to 128 hex digits. Make one with `echo kb_$(openssl rand -hex 24)`.");
  }
}

function orgId(text: string): string {
  if (/^[a-z0-9]{1,40}$/.test(text)) return text;
  throw new InvalidArgumentError("Give the organization's id, as `kilnbox org ls` shows it.");
}

const required = (flags: string, description: string): Option => setting(flags, description).makeOptionMandatory();
const redis = (): Option => required("--redis-url <url>", "redis://:PASSWORD@HOST:PORT");
const nats = (): Option[] => [
  required("--nats-url <url>", "nats://HOST:PORT"),
  required("--nats-token <token>", "NATS's token"),
];
const sql = (): Option[] => [
  required("--database-url <url>", "sqlite:PATH, or postgres://USER:PASSWORD@HOST/NAME"),
  required("--secret-key <key>", "what organizations' secrets are encrypted under, and webhooks' are derived from"),
];
const outbound = (
  flags: Pick<NodeFlags, "allowPrivate" | "nameserver">,
): { allowPrivate: string[]; nameservers: string[] } => ({
  allowPrivate: flags.allowPrivate ?? [],
  nameservers: flags.nameserver ?? getServers().filter((server) => isIP(server)),
});
const listen = (description: string, port: number): Option[] => [
  setting("--listen <address>", description).default("127.0.0.1"),
  setting("--port <n>", "the port to listen on").argParser(wholeNumber(0, 65_535)).default(port),
];

function service<Own>(
  serve: Command,
  name: string,
  options: Option[],
  start: (flags: Flags & Own, log: Logger) => Promise<{ close(): Promise<void> }>,
): void {
  const command = serve.command(name).description(`run a ${name}`);
  const common = [
    required("--node-token <token>", "the secret that nodes demand of the other services"),
    setting("--log-level <level>", "the least level to log")
      .choices(["debug", "info", "warn", "error"])
      .default("info"),
    setting("--metrics-port <n>", "serve Prometheus metrics here, at /metrics").argParser(portNumber),
    setting("--metrics-listen <address>", "and on this address").default("127.0.0.1"),
  ];
  for (const option of [...options, ...common]) command.addOption(option);
  command.action(async (flags: Flags & Own) => {
    checkSecrets(flags);
    const { createLogger, serveMetrics, startTracing } = await import("@kilnbox/telemetry");
    const log = createLogger(name, flags.logLevel);
    const flushSpans = await startTracing(name, VERSION, log);
    const metrics = flags.metricsPort ? await serveMetrics(flags.metricsListen, flags.metricsPort) : undefined;
    const running = await start(flags, log);
    await new Promise((stop) => process.once("SIGTERM", stop).once("SIGINT", stop));
    metrics?.close();
    await running.close();
    await flushSpans();
  });
}

export function addServeCommands(program: Command): void {
  const serve = program
    .command("serve")
    .description("run one service; give secrets by their variables, since `ps` shows flags");

  const forGateway = [
    ...listen("the address to listen on", 7410),
    setting("--plain-port <n>", "also serve plain HTTP here, on loopback").argParser(portNumber),
    ...gatewayOptions(),
    redis(),
    ...nats(),
    ...sql(),
    required("--admin-key <key>", "the key for /v1/admin"),
    setting("--bootstrap-key <key>", "make the organization `default`, with this as a key"),
  ];
  type Own = GatewayFlags &
    Pick<GatewayConfig, "databaseUrl" | "adminKey" | "secretKey" | "bootstrapKey" | "plainPort">;
  service<Own>(serve, "gateway", forGateway, async (flags, log) => {
    const { startGateway } = await import("@kilnbox/gateway");
    const {
      publicUrl,
      previewDomain = "localhost",
      trustedProxy: trustedProxies = [],
      operatorName = "Kilnbox",
    } = flags;
    const where = {
      listen: { host: flags.listen, port: flags.port },
      bus: { url: flags.natsUrl, token: flags.natsToken },
    };
    return startGateway(
      { ...flags, ...where, publicUrl, previewDomain, trustedProxies, operatorName, tls: tlsFiles(flags) },
      log,
    );
  });

  service(serve, "controller", [redis(), ...nats()], async ({ redisUrl, natsUrl, natsToken, nodeToken }, log) => {
    const { startController } = await import("@kilnbox/controller");
    return startController({ redisUrl, nodeToken, bus: { url: natsUrl, token: natsToken } }, log);
  });

  const forMeter = [redis(), ...nats(), ...sql(), ...outboundOptions(), ...meterOptions()];
  service<MeterFlags & NodeFlags & Pick<Own, "databaseUrl" | "secretKey">>(
    serve,
    "meter",
    forMeter,
    async (flags, log) => {
      const { startMeter } = await import("@kilnbox/meter");
      return startMeter(
        {
          ...flags,
          ...outbound(flags),
          bus: { url: flags.natsUrl, token: flags.natsToken },
          stripe: stripeConfig(flags),
        },
        log,
      );
    },
  );

  const ownOptions = [
    ...listen("the address at which gateways reach it", 0),
    ...nats(),
    dataDirOption().default("/var/lib/kilnbox-node"),
    setting("--org <id>", "serve this organization only, and run its shared tier").argParser(orgId),
    ...nodeOptions("kvm"),
  ];
  service<NodeFlags & { dataDir: string; org?: string }>(serve, "node", ownOptions, async (flags, log) => {
    if (wantsContainers(flags.pool) && !flags.org)
      throw new Error("A node that serves every organization runs no containers. Drop the shared pool, or give --org.");
    const [{ startNode }, { provideAssets, provideCodeInterpreter }] = await Promise.all([
      import("@kilnbox/node-agent"),
      import("../setup.ts"),
    ]);
    const { cpu, memory, disk } = { ...DEFAULT_OVERCOMMIT, ...flags.overcommit };
    const assets = await provideAssets();
    const config = {
      dataDir: flags.dataDir,
      assets,
      images: new Map([
        ["base", async () => assets.dirs.baseImageDir],
        ["code-interpreter", provideCodeInterpreter],
      ]),
      bus: { url: flags.natsUrl, token: flags.natsToken },
      token: flags.nodeToken,
      listen: { host: flags.listen, port: flags.port },
      orgId: flags.org,
      region: flags.region,
      labels: flags.label ?? {},
      acceleration: flags.acceleration,
      pools: poolList(flags.pool),
      overcommit: { cpu, memoryMb: memory, diskGb: disk },
      ...outbound(flags),
    };
    return startNode(config, log);
  });
}
