import { getServers } from "node:dns";
import { isIP } from "node:net";
import type { GatewayConfig } from "@kilnbox/gateway";
import type { Logger } from "@kilnbox/telemetry";
import { type Command, InvalidArgumentError, type Option } from "commander";
import { dataDirOption, poolList, portNumber, wantsContainers, wholeNumber } from "../flags.ts";
import { type GatewayFlags, gatewayOptions, tlsFiles } from "../gateway-flags.ts";
import { DEFAULT_OVERCOMMIT, type NodeFlags, nodeOptions, setting } from "../node-flags.ts";

interface Flags {
  logLevel: string;
  listen: string;
  port: number;
  redisUrl: string;
  natsUrl: string;
  natsToken: string;
  nodeToken: string;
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
    required("--node-token <token>", "the secret that nodes demand of gateways and controllers"),
    setting("--log-level <level>", "the least level to log")
      .choices(["debug", "info", "warn", "error"])
      .default("info"),
  ];
  for (const option of [...options, ...common]) command.addOption(option);
  command.action(async (flags: Flags & Own) => {
    checkSecrets(flags);
    const { createLogger } = await import("@kilnbox/telemetry");
    const running = await start(flags, createLogger(name, flags.logLevel));
    await new Promise((stop) => process.once("SIGTERM", stop).once("SIGINT", stop));
    await running.close();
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
    required("--database-url <url>", "sqlite:PATH"),
    required("--admin-key <key>", "the key for /v1/admin"),
    required("--secret-key <key>", "what organizations' secrets are encrypted under"),
    setting("--bootstrap-key <key>", "make the organization `default`, with this as a key"),
  ];
  type Own = GatewayFlags &
    Pick<GatewayConfig, "databaseUrl" | "adminKey" | "secretKey" | "bootstrapKey" | "plainPort">;
  service<Own>(serve, "gateway", forGateway, async (flags, log) => {
    const { startGateway } = await import("@kilnbox/gateway");
    const { publicUrl, previewDomain = "localhost", trustedProxy: trustedProxies = [] } = flags;
    const where = {
      listen: { host: flags.listen, port: flags.port },
      bus: { url: flags.natsUrl, token: flags.natsToken },
    };
    return startGateway({ ...flags, ...where, publicUrl, previewDomain, trustedProxies, tls: tlsFiles(flags) }, log);
  });

  service(serve, "controller", [redis(), ...nats()], async ({ redisUrl, natsUrl, natsToken, nodeToken }, log) => {
    const { startController } = await import("@kilnbox/controller");
    return startController({ redisUrl, nodeToken, bus: { url: natsUrl, token: natsToken } }, log);
  });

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
      allowPrivate: flags.allowPrivate ?? [],
      nameservers: flags.nameserver ?? getServers().filter((server) => isIP(server)),
    };
    return startNode(config, log);
  });
}
