import type { FleetConfig } from "@kilnbox/fleet";
import type { GatewayConfig } from "@kilnbox/gateway";
import type { WorkerConfig } from "@kilnbox/worker";
import type { Command, Option } from "commander";
import { type ControllerFlags, controllerConfig, controllerOptions } from "../controller-flags.ts";
import { commaSeparated, listed, portNumber, setting, wholeNumber } from "../flags.ts";
import { type GatewayFlags, gatewayOptions, requireProxies, tlsFiles } from "../gateway-flags.ts";
import { CONSOLE_DIR } from "../installation.ts";
import { type MeterFlags, meterOptions, stripeConfig } from "../meter-flags.ts";
import { type NodeFlags, outboundOptions } from "../node-flags.ts";
import { oidcSettings } from "../oidc-flags.ts";
import { print } from "../terminal.ts";
import { runsNode } from "./serve-node.ts";
import { outbound, portOption, redisOption, required, runsService } from "./service.ts";

type FleetFlags = Omit<FleetConfig, "natsUrls" | "sealingKeys"> & { natsUrl: string[]; sealingKeys?: string };
type WorkerFlags = FleetFlags & { store: string; maxBuilds: number };

const secretKey = (): Option =>
  required("--secret-key <key>", "the fleet's one secret, which seals what SQL keeps and signs for NATS");
const store = (): Option => required("--store <url>", "file:///FOLDER, or s3://KEY:SECRET@HOST/BUCKET");
const fleetOptions = (): Option[] => [
  required("--database-url <url>", "sqlite:PATH, or postgres://USER:PASSWORD@HOST/NAME"),
  redisOption(),
  required("--nats-url <url>", "nats://HOST:PORT or tls://HOST:PORT, for each server").argParser(
    commaSeparated(listed),
  ),
  secretKey(),
  setting("--sealing-keys <keys>", "keys that seal in its place, with spaces between: the first seals, and any opens"),
];

const maxBuilds = (): Option =>
  setting("--max-builds <n>", "how many builds a worker runs at once").argParser(wholeNumber(1, 1000)).default(64);

// Secrets have no parser, because commander would print a value that one refused.

function checkedSecret(text: string): string {
  if (/^[!-~]{32,}$/.test(text)) return text;
  throw new Error(
    "A secret key or a sealing key must have 32 characters or more. Make one with `openssl rand -hex 24`.",
  );
}

function checkKeys(keys: (string | undefined)[]): void {
  if (keys.some((key) => key !== undefined && !/^kb_[0-9a-f]{32,128}$/.test(key)))
    throw new Error("A key is kb_ and 32 to 128 hex digits. Make one with `echo kb_$(openssl rand -hex 24)`.");
}

const fleetIn = <Flags extends FleetFlags>({
  sealingKeys,
  ...flags
}: Flags): Omit<Flags, "sealingKeys"> & FleetConfig => ({
  ...flags,
  natsUrls: flags.natsUrl,
  secretKey: checkedSecret(flags.secretKey),
  sealingKeys: sealingKeys?.match(/\S+/g)?.map(checkedSecret),
});

const workerConfig = (flags: WorkerFlags): WorkerConfig => ({
  ...fleetIn(flags),
  storeUrl: flags.store,
  maxBuilds: flags.maxBuilds,
});

export function addServeCommands(program: Command): void {
  const serve = program
    .command("serve")
    .description("run one service; give secrets by their variables, since `ps` shows flags");
  const command = (name: string): Command => serve.command(name).description(`run a ${name}`);

  const forGateway = [
    setting("--listen <address>", "the address to listen on").default("127.0.0.1"),
    portOption(7410),
    setting("--plain-port <n>", "also serve plain HTTP here, on loopback").argParser(portNumber),
    ...gatewayOptions(),
    setting("--ssh-listen <address>", "the address for --ssh-port, if not the API's"),
    ...fleetOptions(),
    store(),
    required("--admin-key <key>", "the key for /v1/admin, or two with a space between while one replaces the other"),
    setting("--bootstrap-key <key>", "make the organization `default`, with this as a key"),
    setting("--worker <where>", "embedded runs a worker in this process; separate leaves builds to `serve worker`")
      .choices(["embedded", "separate"])
      .default("embedded"),
    maxBuilds(),
  ];
  type Own = Pick<GatewayConfig, "adminKey" | "bootstrapKey" | "plainPort" | "sshListen"> & {
    listen: string;
    port: number;
    store: string;
    worker: "embedded" | "separate";
    maxBuilds: number;
  };
  runsService<GatewayFlags & FleetFlags & Own>(command("gateway"), "gateway", forGateway, async (flags, log) => {
    const [adminKey = "", ...otherAdminKeys] = flags.adminKey.trim().split(/\s+/);
    checkKeys([adminKey, ...otherAdminKeys, flags.bootstrapKey]);
    requireProxies(flags);
    const { startGateway } = await import("@kilnbox/gateway");
    const {
      publicUrl,
      previewDomain = "localhost",
      trustedProxy: trustedProxies = [],
      operatorName = "Kilnbox",
      e2bIsolation = "dedicated",
      e2bPorts = "public",
    } = flags;
    const own = { listen: { host: flags.listen, port: flags.port }, storeUrl: flags.store, tls: tlsFiles(flags) };
    const gateway = await startGateway(
      {
        ...fleetIn(flags),
        ...own,
        adminKey,
        otherAdminKeys,
        consoleDir: CONSOLE_DIR,
        oidc: oidcSettings(flags),
        publicUrl,
        previewDomain,
        trustedProxies,
        operatorName,
        e2bIsolation,
        e2bPorts,
      },
      log,
    );
    if (flags.worker === "separate") return gateway;
    const { startWorkerOn } = await import("@kilnbox/worker");
    const worker = startWorkerOn(gateway.fleet, workerConfig(flags));
    return { close: () => worker.close().finally(gateway.close) };
  });

  runsService<WorkerFlags>(
    command("worker"),
    "worker",
    [...fleetOptions(), store(), maxBuilds()],
    async (flags, log) => {
      const { startWorker } = await import("@kilnbox/worker");
      return startWorker(workerConfig(flags), log);
    },
  );

  const forController = [...fleetOptions(), store(), ...controllerOptions()];
  runsService<ControllerFlags & FleetFlags & { store: string }>(
    command("controller"),
    "controller",
    forController,
    async (flags, log) => {
      const { startController } = await import("@kilnbox/controller");
      return startController({ ...fleetIn(flags), ...controllerConfig(flags), storeUrl: flags.store }, log);
    },
  );

  const forMeter = [...fleetOptions(), ...outboundOptions(), ...meterOptions()];
  runsService<MeterFlags & NodeFlags & FleetFlags>(command("meter"), "meter", forMeter, async (flags, log) => {
    const { startMeter } = await import("@kilnbox/meter");
    return startMeter(
      { ...fleetIn(flags), ...outbound(flags), stripe: stripeConfig(flags), keepUsageMs: flags.keepUsage },
      log,
    );
  });

  runsNode(command("node"));

  serve
    .command("nats-config")
    .description("print the lines that make nats-server admit this fleet, and each node to its own subjects alone")
    .addOption(secretKey())
    .action(async (flags: { secretKey: string }) =>
      print((await (await import("@kilnbox/fleet")).natsConfig(checkedSecret(flags.secretKey))).trimEnd()),
    );
}
